#!/usr/bin/env python3
"""Times polyfuse beside AccelForge on one case, and on fused chains of 32 and 320 matmuls.

Exit status: 0 every target is met, 1 one is missed, 2 something could not be measured.
"""

import argparse
import json
import math
import sys
from dataclasses import dataclass
from pathlib import Path
from statistics import median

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
    read_case,
    run,
    time_processes,
)
from peer import add_peer_option, evaluate_warm, find_peer, peer_command

PROCESS_SPEEDUP = 100
EVALUATION_SPEEDUP = 2000
MOST_MEGABYTES = 50
MOST_CHAIN_RATIO = 12
TOLERANCE = 1e-5  # AccelForge keeps some of its results in single precision.


@dataclass(frozen=True)
class Measurement:
    """Of one tool on the case. None stands for what is not known."""

    name: str
    process_seconds: float
    evaluation_seconds: float
    megabytes: float | None
    energy: float | None
    latency: float | None


def chain(length: int) -> Case:
    files = [ROOT / "configs/arch/teaching.yaml", BENCH / "chain.yaml"]
    return Case([str(file) for file in files], {"LENGTH": length}, {})


def time_evaluations(programs: Path, case: Case, repeats: int) -> dict[str, float]:
    """Median seconds from a parsed spec to its evaluation, for 'design', 'chain32' and 'chain320'."""
    flags = [
        "filter=/evaluate",
        "format=json",
        f"repetitions={10 * repeats}",
        "enable_random_interleaving=true",
    ]
    command = [*(f"--benchmark_{flag}" for flag in flags), *case.files, *case.assignments()]
    samples: dict[str, list[float]] = {}
    for row in json.loads(run([programs / "evaluate_bench", *command]))["benchmarks"]:
        if row["run_type"] == "iteration":
            samples.setdefault(row["name"].split("/")[0], []).append(row["real_time"] / 1e6)
    return {name: median(seconds) for name, seconds in samples.items()}


def measure_peer(programs: Path, python: Path, case: Case, repeats: int) -> Measurement:
    warm = evaluate_warm(python, case, repeats)
    (process,) = time_processes(programs, [peer_command(python, case, 0)], repeats)
    return Measurement(
        name=warm.name,
        process_seconds=process.seconds,
        evaluation_seconds=warm.seconds,
        megabytes=process.megabytes,
        energy=warm.energy,
        latency=warm.latency,
    )


def recorded_peer(case: Case) -> Measurement:
    if "peer_seconds" not in case.recorded:
        raise Failure("the case has no 'peer_seconds' to use instead")
    print("Using the case's peer_seconds, which were not measured here and leave out starting Python.\n")
    seconds = case.recorded["peer_seconds"]
    expected = case.recorded.get("expect", {})
    return Measurement(
        name="AccelForge (recorded)",
        process_seconds=seconds,
        evaluation_seconds=case.recorded.get("peer_evaluate_seconds", seconds),
        megabytes=None,
        energy=expected.get("energy"),
        latency=expected.get("latency"),
    )


def judge_agreement(board: Scoreboard, title: str, ours: float | None, theirs: float | None) -> None:
    cells = (title, *("unknown" if value is None else f"{value:.8g}" for value in (ours, theirs)), "")
    if theirs is None:
        board.row(*cells, "not compared")
    else:
        board.judge(cells, "equal", ours is not None and math.isclose(ours, theirs, rel_tol=TOLERANCE))


def compare(options: argparse.Namespace) -> bool:
    programs = options.build / "bin"
    case = read_case(options.case, options.root)
    commands = [polyfuse_command(programs, design) for design in (case, chain(32), chain(320))]
    ours, short, long = time_processes(programs, commands, RUNS_PER_REPEAT * options.repeats)
    evaluations = time_evaluations(programs, case, options.repeats)
    try:
        python = find_peer(options.build, options.peer_python)
        peer = measure_peer(programs, python, case, options.repeats)
    except Failure as failure:
        print(f"AccelForge could not be run on this case: {failure}")
        peer = recorded_peer(case)

    board = Scoreboard(24, 16, 24, 10)
    board.row("", "polyfuse", peer.name, "Ratio", "Target")
    board.ratio("Whole process", ours.seconds, peer.process_seconds, least=PROCESS_SPEEDUP)
    board.ratio("Parsed spec to report", evaluations["design"], peer.evaluation_seconds, EVALUATION_SPEEDUP)
    theirs = "unknown" if peer.megabytes is None else f"{peer.megabytes:.1f} MB"
    memory = ("Peak memory", f"{ours.megabytes:.1f} MB", theirs, "")
    board.judge(memory, f"under {MOST_MEGABYTES} MB", ours.megabytes < MOST_MEGABYTES)
    report = json.loads(ours.output)
    judge_agreement(board, "Energy (J)", report["energy"], peer.energy)
    judge_agreement(board, "Latency (s)", report["latency"], peer.latency)
    print()
    board.row("Fused chain, polyfuse", "32 matmuls", "320 matmuls", "Ratio", "Target")
    board.ratio("Whole process", short.seconds, long.seconds, most=MOST_CHAIN_RATIO)
    board.ratio(
        "Parsed spec to report", evaluations["chain32"], evaluations["chain320"], most=MOST_CHAIN_RATIO
    )
    return board.all_met


def main() -> int:
    parser = new_parser(__doc__)
    parser.add_argument("case", type=Path, help="a folder with a case.json")
    add_peer_option(parser)
    return exit_status(compare, parser.parse_args())


if __name__ == "__main__":
    sys.exit(main())
