#!/usr/bin/env python3
"""Times whole `polyfuse sweep` processes beside a warm AccelForge, on one core and on two.

Exit status: 0 every target is met, 1 one is missed, 2 something could not be measured.
"""

import argparse
import csv
import math
import os
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from measuring import BENCH, ROOT, Case, Failure, Scoreboard, exit_status, new_parser, run
from peer import add_peer_option, evaluate_warm, find_peer

SPEEDUP = 2000
TWO_CORES = 1.7
HALO_RATE = 1000
MOST_MEGABYTES = 100
TOLERANCE = 1e-5  # AccelForge keeps some of its results in single precision.

MATMULS = [str(ROOT / "configs/arch/teaching.yaml"), str(BENCH / "two_matmuls.yaml")]
CONVOLUTIONS = [str(ROOT / "configs/arch/eyeriss_like.yaml"), str(BENCH / "two_convolutions.yaml")]
TILES = ["ROWS=1..100", "HIDDEN=1..100"]
# The buffer is the default one, since AccelForge's caller can only set template variables.
PEER_POINTS = [{"ROWS": 4, "HIDDEN": 12}, {"ROWS": 16, "HIDDEN": 8}, {"ROWS": 8, "HIDDEN": 16}]
PEER_BUFFER = 4096


@dataclass(frozen=True)
class Timing:
    rate: float  # Points a second.
    megabytes: float


class Sweeper:
    def __init__(self, programs: Path, output: Path) -> None:
        self.programs = programs
        self.output = output

    def time(self, files: list[str], axes: list[str], cores: int) -> Timing:
        """All threads of the process, also the one that writes the rows, are held to so many cores."""
        allowed = sorted(os.sched_getaffinity(0))
        if len(allowed) < cores:
            raise Failure(f"this needs {cores} cores")
        options = [*(f"--vary={axis}" for axis in axes), f"--jobs={cores}", f"--output={self.output}"]
        os.sched_setaffinity(0, allowed[:cores])
        try:
            printed = run(
                [self.programs / "measure_process", self.programs / "polyfuse", "sweep", *files, *options]
            )
        finally:
            os.sched_setaffinity(0, allowed)
        seconds, peak_bytes = printed.split()
        with self.output.open() as file:
            evaluated = [row["energy"] != "" for row in csv.DictReader(file)]
        if not all(evaluated):
            raise Failure(f"some points of {' '.join(axes)} were not evaluated")
        return Timing(len(evaluated) / float(seconds), int(peak_bytes) / 1e6)

    def row(self, values: dict[str, int]) -> dict[str, str]:
        """Of the last sweep."""
        with self.output.open() as file:
            rows = csv.DictReader(file)
            return next(row for row in rows if all(int(row[name]) == values[name] for name in values))


def compare(options: argparse.Namespace) -> bool:
    python = find_peer(options.build, options.peer_python)
    with tempfile.TemporaryDirectory() as folder:
        sweeper = Sweeper(options.build / "bin", Path(folder) / "rows.csv")
        axes = [*TILES, "buffer_bytes=1024..10240+1024"]
        one, two, peer_seconds, agrees = [], [], [], True
        for turn in range(options.repeats):  # They take turns, to share any drift.
            one.append(sweeper.time(MATMULS, axes, 1).rate)
            two.append(sweeper.time(MATMULS, axes, 2).rate)
            point = PEER_POINTS[turn % len(PEER_POINTS)]
            peer = evaluate_warm(python, Case(MATMULS, point, {}), 5)
            peer_seconds.append(peer.seconds)
            row = sweeper.row({**point, "buffer_bytes": PEER_BUFFER})
            for ours, theirs in ((row["energy"], peer.energy), (row["latency"], peer.latency)):
                agrees &= math.isclose(float(ours), theirs, rel_tol=TOLERANCE)
        halos = sweeper.time(CONVOLUTIONS, ["ROWS=1..56", "COLUMNS=1..56", "KEEP=True,False"], 1)
        buffers = sweeper.time(MATMULS, ["buffer_bytes=1..50000"], 1)
        million = sweeper.time(MATMULS, [*TILES, "buffer_bytes=1024..102400+1024"], 2)

    board = Scoreboard(52, 10, 10)
    board.row("", "Points/s", "Ratio", "Target")
    board.row(f"Two matmuls, {peer.name}", f"{1 / median(peer_seconds):,.1f}")
    speedup, scaling = median(one) * median(peer_seconds), median(two) / median(one)
    cells = ("Two matmuls, one core", f"{median(one):,.0f}", f"{speedup:,.0f}x")
    board.judge(cells, f"at least {SPEEDUP:,}x", speedup >= SPEEDUP)
    cells = ("Two matmuls, two cores", f"{median(two):,.0f}", f"{scaling:.2f}x")
    board.judge(cells, f"at least {TWO_CORES}x one core", scaling >= TWO_CORES)
    board.row("Two matmuls, no buffer size twice, one core", f"{buffers.rate:,.0f}")
    cells = ("Two convolutions with halos, one core", f"{halos.rate:,.0f}", "")
    board.judge(cells, f"at least {HALO_RATE:,}", halos.rate >= HALO_RATE)
    cells = (f"A million points, two cores, in {million.megabytes:.1f} MB", f"{million.rate:,.0f}", "")
    board.judge(cells, f"under {MOST_MEGABYTES} MB", million.megabytes < MOST_MEGABYTES)
    board.judge(("Energy and latency of AccelForge's points", "", ""), "equal", agrees)
    return board.all_met


def main() -> int:
    parser = new_parser(__doc__)
    add_peer_option(parser)
    return exit_status(compare, parser.parse_args())


if __name__ == "__main__":
    sys.exit(main())
