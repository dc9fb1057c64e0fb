#!/usr/bin/env python3
"""Measures how long the program takes to refuse each input of tests/limits, and how much memory."""

import argparse
import re
import sys
from pathlib import Path

from measuring import ROOT, Failure, Scoreboard, exit_status, positive

sys.path.append(str(ROOT / "tests/limits"))

from all_cases import CASES
from case import MOST_MEGABYTES, run

MOST_SECONDS = 2
# These only keep a case that misses its target from taking the machine.
CAP_SECONDS = 10
CAP_MEGABYTES = 1500


def benchmark(options: argparse.Namespace) -> bool:
    program = [options.build.resolve() / "bin" / name for name in ("measure_process", "polyfuse")]
    if not all(path.exists() for path in program):
        raise Failure(f"build measure_process and polyfuse in {options.build} first")
    board = Scoreboard(56, 10, 10)
    board.row("Input", "CPU", "Memory")
    for case in CASES:
        if not re.search(options.only, case.name):
            continue
        outcomes = [run(case, program, CAP_SECONDS, CAP_MEGABYTES) for _ in range(options.repeats)]
        outcome = sorted(outcomes, key=lambda each: each.cpu_seconds)[len(outcomes) // 2]
        megabytes = int(outcome.last_line.split()[1]) / 1e6
        cells = (case.name, f"{outcome.cpu_seconds:.2f} s", f"{megabytes:.0f} MB")
        if fault := outcome.fault(case):
            board.judge(cells, fault, False)
        elif case.limit:
            is_met = outcome.cpu_seconds <= MOST_SECONDS and megabytes <= MOST_MEGABYTES
            board.judge(cells, f"refused within {MOST_SECONDS} s and {MOST_MEGABYTES} MB", is_met)
        else:
            board.row(*cells, "within the limits")
    return board.all_met


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=ROOT / "build", help="the build folder")
    parser.add_argument("--repeats", type=positive, default=3, help="measurements per median (default 3)")
    parser.add_argument("--only", default="", metavar="PATTERN", help="run the cases whose names match")
    sys.exit(exit_status(benchmark, parser.parse_args()))
