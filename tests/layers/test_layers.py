"""The includes of the whole repository run one way."""

import graphlib
import posixpath
import re
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SOURCES = {".h", ".cpp", ".cu", ".cuh"}
PUBLIC = "include/polyfuse/"
FRONT_ENDS = ("apps", "python")
# The simulator is a judge of the analysis, so it may share only the type of the result.
RESULT_TYPE = PUBLIC + "analysis/counts.h"


def read_layers():
    return re.search(r"set\(POLYFUSE_LAYERS ([^)]*)\)", (ROOT / "CMakeLists.txt").read_text())[1].split()


def read_sources():
    return {
        path.relative_to(ROOT).as_posix(): path.read_text()
        for top in ("include", "src", *FRONT_ENDS)
        for path in (ROOT / top).rglob("*")
        if path.suffix in SOURCES
    }


def folder_of(file):
    """A layer or a subfolder of one. Public headers count as part of their layer's own folder."""
    return posixpath.dirname(file.removeprefix(PUBLIC).removeprefix("src/"))


def layer_of(file):
    return folder_of(file).split("/")[0]


def includes_of(sources):
    """For each file, what it includes: a path among `sources`, or else the name as written."""
    found = {}
    for file, text in sorted(sources.items()):
        found[file] = []
        for name in re.findall(r'^\s*#\s*include\s*["<]([^">]+)', text, re.MULTILINE):
            paths = (
                posixpath.normpath(f"{top}/{name}") for top in (posixpath.dirname(file), "include", "src")
            )
            found[file].append(next((path for path in paths if path in sources), name))
    return found


def own_includes(includes):
    return [(file, other) for file, others in includes.items() for other in others if other in includes]


def against_the_layers(includes, layers):
    for file, other in own_includes(includes):
        ours, theirs = layer_of(file), layer_of(other)
        if ours in FRONT_ENDS:
            allowed = theirs == ours or other.startswith(PUBLIC)
        elif (ours, theirs) == ("simulate", "analysis"):
            allowed = other == RESULT_TYPE
        else:
            allowed = theirs in layers[: layers.index(ours) + 1] and (ours, theirs) != ("simulate", "poly")
        if not allowed:
            yield f"{file} includes {other}"


def leaks(includes):
    """A public header may include its like and the standard library, whose names have no dot or slash."""
    for file, others in includes.items():
        for other in others:
            if file.startswith(PUBLIC) and not other.startswith(PUBLIC) and not re.fullmatch(r"\w+", other):
                yield f"{file} includes {other}"


def cycle(edges, group):
    """The includes that make a cycle among the groups of files, if there is one."""
    examples = {(group(file), group(other)): f"{file} includes {other}" for file, other in edges}
    sorter = graphlib.TopologicalSorter()
    for ours, theirs in examples:
        if ours != theirs:
            sorter.add(theirs, ours)
    try:
        sorter.prepare()
    except graphlib.CycleError as error:
        groups = error.args[1]
        return sorted(examples[step] for step in zip(groups, groups[1:], strict=False))
    return []


def header_cycle(includes):
    return cycle(own_includes(includes), lambda file: file)


def is_entry_point(file, includes):
    """A source file in a layer's own folder that has no private header. It implements a public one."""
    return (
        file.endswith(".cpp")
        and "/" not in folder_of(file)
        and file.removesuffix("cpp") + "h" not in includes
    )


def folder_cycle(includes):
    """Entry points stand above all folders of their layer, and public headers below."""
    edges = own_includes(includes)
    return cycle(
        [(a, b) for a, b in edges if not is_entry_point(a, includes) and not b.startswith(PUBLIC)], folder_of
    )


class Repository(unittest.TestCase):
    maxDiff = None
    includes = includes_of(read_sources())

    def test_every_folder_is_a_layer_or_a_front_end(self):
        self.assertEqual({layer_of(file) for file in self.includes}, {*read_layers(), *FRONT_ENDS})

    def test_a_layer_includes_only_from_earlier_ones(self):
        self.assertEqual(list(against_the_layers(self.includes, read_layers())), [])

    def test_public_headers_include_no_library_and_nothing_private(self):
        self.assertEqual(list(leaks(self.includes)), [])

    def test_headers_make_no_cycle(self):
        self.assertEqual(header_cycle(self.includes), [])

    def test_folders_make_no_cycle(self):
        self.assertEqual(folder_cycle(self.includes), [])


def tree(*edges):
    """The includes of made-up files, from pairs of a file and the one name that it includes."""
    return includes_of({file: f'#include "{name}"' for file, name in edges})


class Checks(unittest.TestCase):
    def test_a_later_layer_is_found(self):
        includes = tree(("src/spec/a.cpp", "cost/b.h"), ("src/cost/b.h", "vector"))
        self.assertEqual(
            list(against_the_layers(includes, read_layers())), ["src/spec/a.cpp includes src/cost/b.h"]
        )

    def test_the_simulator_gets_only_the_result_type(self):
        includes = tree(
            ("src/simulate/a.cpp", "polyfuse/analysis/counts.h"),
            ("src/simulate/b.cpp", "analysis/tree.h"),
            (RESULT_TYPE, "vector"),
            ("src/analysis/tree.h", "vector"),
        )
        self.assertEqual(
            list(against_the_layers(includes, read_layers())),
            ["src/simulate/b.cpp includes src/analysis/tree.h"],
        )

    def test_leaks_are_found(self):
        header = PUBLIC + "spec/a.h"
        for name in ("isl/set.h", "yaml-cpp/yaml.h", "nlohmann/json.hpp", "CLI/CLI.hpp", "spec/private.h"):
            self.assertEqual(
                len(list(leaks(tree((header, name), ("src/spec/private.h", "vector"))))), 1, name
            )

    def test_cycles_are_found(self):
        self.assertEqual(len(header_cycle(tree(("src/cost/a.h", "b.h"), ("src/cost/b.h", "cost/a.h")))), 2)
        folders = tree(
            ("src/cost/c.cpp", "cost/x/b.h"), ("src/cost/x/b.h", "cost/c.h"), ("src/cost/c.h", "vector")
        )
        self.assertEqual((len(header_cycle(folders)), len(folder_cycle(folders))), (0, 2))


if __name__ == "__main__":
    unittest.main()
