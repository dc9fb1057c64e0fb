#!/usr/bin/env python3
"""Times polyfuse on irregular designs at their own extents and at ten times those.

The designs are the networks in configs/, the given cases, and halos and masks under one to four tiling loops.
Exit status: 0 every target is met, 1 one is missed, 2 something could not be measured.
"""

import argparse
import re
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from measuring import (
    BENCH,
    ROOT,
    RUNS_PER_REPEAT,
    Case,
    Failure,
    Scoreboard,
    exit_status,
    new_parser,
    polyfuse_command,
    positive,
    read_case,
    run,
    time_processes,
)

GROWTH = 10
MOST_SECONDS = 1
MOST_MEGABYTES = 200
MOST_RATIO = 1.5
MOST_LOOPS_WITH_A_TARGET = 2
MOST_REPEATS_WITHOUT_A_TARGET = 3
NOISY_SECONDS = 0.1  # A shorter process needs more runs for a steady ratio.
# A design may outgrow its memories at ten times its extents. It is counted and reported all the same.
REPORTED = (0, 1)

UPPER_BOUND = re.compile(r"(<=?\s*)(\d+)\b")
LEAST_EXTENT = 1000  # Smaller bounds are filters and channels.
WIDEST_HALO = 64

# Outermost first. No awkward size has a factor in common with another, or with an extent.
HALO_TILES = {"dividing": [512, 64, 16, 4], "awkward": [509, 61, 13, 3]}
MASK_TILES = {"dividing": [8192, 1024, 128, 16], "awkward": [8191, 1021, 127, 13]}


@dataclass(frozen=True)
class Design:
    name: str
    original: Case
    grown: Case
    has_target: bool = True


def templated(
    name: str, files: list[Path], settings: dict[str, Any], extent: tuple[str, int], has_target: bool = True
) -> Design:
    variable, size = extent
    original, grown = (
        Case([str(file) for file in files], {**settings, variable: size * factor}, {})
        for factor in (1, GROWTH)
    )
    return Design(name, original, grown, has_target)


def networks() -> list[Design]:
    def network(name: str, arch: str, file: str, extent: tuple[str, int], **settings: Any) -> Design:
        files = [ROOT / f"configs/arch/{arch}.yaml", ROOT / f"configs/networks/{file}.yaml"]
        return templated(name, files, settings, extent)

    return [
        network("Causal attention", "tpu_like", "long_attention", ("TOKENS", 131072)),
        network("Sliding-window attention", "tpu_like", "long_attention", ("TOKENS", 131072), WINDOW=4096),
        network("ResNet bottleneck", "edge_npu", "resnet_bottleneck", ("SIZE", 56)),
        network("MobileNet block", "edge_npu", "mobilenet_block", ("SIZE", 112)),
        network("VGG, line buffers", "edge_npu", "vgg_front", ("SIZE", 224)),
        network("VGG, recomputed", "edge_npu", "vgg_front", ("SIZE", 224), RECOMPUTE=True),
        network("Dilated convolution", "edge_npu", "dilated_convolution", ("SIZE", 129)),
    ]


def nests() -> list[Design]:
    shapes: list[tuple[str, str, dict[str, Any], tuple[str, int], dict[str, list[int]]]] = [
        ("Halo", "nested_halo", {}, ("SIZE", 4096), HALO_TILES),
        ("Causal", "nested_mask", {}, ("TOKENS", 131072), MASK_TILES),
        ("Window", "nested_mask", {"WINDOW": 4096}, ("TOKENS", 131072), MASK_TILES),
    ]
    return [
        templated(
            f"{shape}, {kind} tiles, depth {loops}",
            [BENCH / "levels.yaml", BENCH / f"{file}.yaml"],
            {**settings, "TILES": sizes[-loops:]},
            extent,
            has_target=loops <= MOST_LOOPS_WITH_A_TARGET,
        )
        for shape, file, settings, extent, tiles in shapes
        for kind, sizes in tiles.items()
        for loops in range(1, len(sizes) + 1)
    ]


def grown_bounds(bounds: set[int]) -> dict[int, int]:
    """Bounds that differ by a halo keep their difference: 4096 and 4098 become 40960 and 40962."""
    grown = {}
    base = 0
    for bound in sorted(bound for bound in bounds if bound >= LEAST_EXTENT):
        if bound > base + WIDEST_HALO:
            base = bound
        grown[bound] = bound + (GROWTH - 1) * base
    return grown


def from_folder(folder: Path, root: Path | None, scratch: Path) -> Design:
    """A case whose extents are literal bounds in constraints. Its grown files are written into `scratch`."""
    case = read_case(folder, root)
    texts = [Path(file).read_text() for file in case.files]
    grown = grown_bounds({int(bound) for text in texts for _, bound in UPPER_BOUND.findall(text)})
    if not grown:
        raise Failure(
            f"{folder} has nothing to grow: no constraint has an upper bound of {LEAST_EXTENT} or more"
        )
    scratch.mkdir()
    files = [scratch / f"{position}.yaml" for position in range(len(texts))]
    for file, text in zip(files, texts, strict=True):
        file.write_text(UPPER_BOUND.sub(lambda m: f"{m[1]}{grown.get(int(m[2]), m[2])}", text))
    return Design(folder.resolve().name, case, Case([str(file) for file in files], case.settings, {}))


def measure(design: Design, board: Scoreboard, options: argparse.Namespace) -> None:
    programs = options.build / "bin"
    commands = [polyfuse_command(programs, case) for case in (design.original, design.grown)]
    runs = options.repeats if design.has_target else min(options.repeats, MOST_REPEATS_WITHOUT_A_TARGET)
    try:
        original, grown = time_processes(programs, commands, runs, REPORTED, options.limit)
        if original.seconds < NOISY_SECONDS:
            original, grown = time_processes(
                programs, commands, RUNS_PER_REPEAT * runs, REPORTED, options.limit
            )
    except Failure as failure:
        cells = [design.name, "-", "-", "-", "-", "-"]
        is_met = False
        print(f"{design.name}: {failure}", file=sys.stderr)
    else:
        ratio = grown.seconds / original.seconds
        cells = [design.name]
        for process in (original, grown):
            cells += [f"{process.seconds * 1e3:,.1f} ms", f"{process.megabytes:.1f} MB"]
        cells.append(f"{ratio:.2f}x")
        is_met = (
            original.seconds < MOST_SECONDS and original.megabytes < MOST_MEGABYTES and ratio <= MOST_RATIO
        )
    if design.has_target:
        board.judge(cells, f"{MOST_SECONDS} s, {MOST_MEGABYTES} MB, {MOST_RATIO}x", is_met)
    else:
        board.row(*cells, "none")


def scale(options: argparse.Namespace) -> bool:
    programs = options.build / "bin"
    run(
        [programs / "measure_process", programs / "polyfuse", "--help"]
    )  # A missing program misses no target.
    with tempfile.TemporaryDirectory() as scratch:
        cases = [
            from_folder(folder, options.root, Path(scratch) / str(position))
            for position, folder in enumerate(options.cases)
        ]
        designs = [design for design in networks() + cases + nests() if options.only in design.name]
        if not designs:
            raise Failure(f"no design has '{options.only}' in its name")
        board = Scoreboard(max(len(design.name) for design in designs), 13, 10, 13, 10, 8)
        board.row("", "Time", "Memory", f"Time at {GROWTH}x", "Memory", "Ratio", "Target")
        for design in designs:
            measure(design, board, options)
    return board.all_met


def main() -> int:
    parser = new_parser(__doc__)
    parser.add_argument("cases", type=Path, nargs="*", help="folders with a case.json")
    parser.add_argument("--only", default="", help="measure only the designs with this text in their name")
    parser.add_argument("--limit", type=positive, default=30, help="seconds for one process (default 30)")
    return exit_status(scale, parser.parse_args())


if __name__ == "__main__":
    sys.exit(main())
