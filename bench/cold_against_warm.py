#!/usr/bin/env python3
"""Times a whole polyfuse process against one evaluation in an AccelForge that is already warm.

Answers are not compared, since AccelForge's are approximate on halos.
Exit status: 0 every target is met, 1 one is missed, 2 something could not be measured.
"""

import argparse
import sys
from pathlib import Path

from measuring import (
    RUNS_PER_REPEAT,
    Scoreboard,
    exit_status,
    new_parser,
    polyfuse_command,
    read_case,
    time_processes,
)
from peer import add_peer_option, evaluate_warm, find_peer

SPEEDUP = 10


def compare(options: argparse.Namespace) -> bool:
    programs = options.build / "bin"
    cases = [(folder.resolve().name, read_case(folder, options.root)) for folder in options.cases]
    python = find_peer(options.build, options.peer_python)
    board = Scoreboard(max(len(name) for name, _ in cases), 19, 27, 10)
    for position, (name, case) in enumerate(cases):
        command = polyfuse_command(programs, case)
        (ours,) = time_processes(programs, [command], RUNS_PER_REPEAT * options.repeats)
        theirs = evaluate_warm(python, case, options.repeats)
        if position == 0:
            board.row("", "polyfuse, process", f"{theirs.name}, warm", "Ratio", "Target")
        board.ratio(name, ours.seconds, theirs.seconds, least=SPEEDUP)
    return board.all_met


def main() -> int:
    parser = new_parser(__doc__)
    parser.add_argument("cases", type=Path, nargs="+", help="folders with a case.json")
    add_peer_option(parser)
    return exit_status(compare, parser.parse_args())


if __name__ == "__main__":
    sys.exit(main())
