"""The fuzzers' first inputs and their dictionary, made from the repository's own files."""

import re
import shlex
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
SYNTAX = [
    "{{",
    "}}",
    "{%",
    "%}",
    "{#",
    "#}",
    "{%-",
    "-%}",
    "<<: ",
    "<<<: ",
    "&a ",
    "*a",
    "!!set ",
    "---\\x0a",
]


def read(*patterns: str) -> Iterator[str]:
    return (path.read_text() for pattern in patterns for path in sorted(ROOT.glob(pattern)))


def found(pattern: str, *places: str) -> list[str]:
    return [match for text in read(*places) for match in re.findall(pattern, text, re.MULTILINE)]


def without_comments(path: Path) -> str:
    return re.sub(r"^\s*(#.*)?\n| +# .*", "", path.read_text(), flags=re.MULTILINE)


def shrunk(text: str) -> str:
    """With sizes so small that the simulator runs too."""
    return re.sub(r"(?<![\w.-])\d{2,}\b", lambda number: str(int(number[0]).bit_length()), text)


def bundles() -> Iterator[str]:
    """Each command in the comments of configs/, in the format of fuzz/bundle.h."""
    for command in found(r"^#\s+polyfuse (?:evaluate|verify) (.*)", "configs/**/*.yaml"):
        words = shlex.split(command)
        *others, design = (ROOT / word for word in words if word.endswith(".yaml"))
        text = without_comments(design)
        rest = "".join(f"#! set {word}\n" for word in words if "=" in word)
        rest += "".join(f"#! source {path.name}\n{without_comments(path)}" for path in others)
        for path in sorted(design.parent.glob("*/*.yaml")):
            if path.stem in text:
                rest += f"#! file {path.relative_to(design.parent)}\n{without_comments(path)}"
        yield text + rest
        yield shrunk(text) + rest


def strings_of_test(name: str) -> list[str]:
    place = f"tests/frontend/{name}_test.cpp"
    plain = found(r'"((?:[^"\\\n]|\\.)+)"', place)
    return found(r'R"\(((?s:.*?))\)"', place) + [
        text.replace("\\n", "\n").replace('\\"', '"') for text in plain
    ]


def seeds(target: str) -> list[str]:
    configs = "configs/**/*.yaml"
    if target == "template":
        return found(r"^.*\{[{%].*", configs) + list(bundles()) + strings_of_test("template")
    if target == "expression":
        fields = found(r"\w: +([^{\[\n][^:\n]*)$", configs)
        return (
            fields
            + found(r"\{\{(.*?)\}\}", configs)
            + strings_of_test("expression")
            + strings_of_test("template")
        )
    if target == "einsum":
        einsums = found(r"\w+\[[^]\n]*\] = [^\"\n]*", configs, "docs/*.md", "tests/frontend/*.cpp")
        constraints = [text for text in strings_of_test("workload") if "<" in text and "\n" not in text]
        return einsums + [f"C[i, j] = A[M: i, N: j]\n{text}" for text in constraints]
    return list(bundles()) + found(r"^```yaml\n([^`]*)", "docs/*.md") + list(read("docs/examples/*.yaml"))


def dictionary() -> str:
    """Every key, tag, function and operator that the readers spell out, in libFuzzer's format."""
    words = found(r'"(!?\w{2,}|[-+*/%<>=!&|]{2})"', "src/frontend/**/*.cpp")
    return "".join(f'"{word}"\n' for word in sorted({*words, *SYNTAX}))
