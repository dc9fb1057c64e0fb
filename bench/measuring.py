"""What the benchmark scripts share: cases, timing whole processes, and judging the results."""

import argparse
import json
import math
import resource
import signal
import subprocess
import sys
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

BENCH = Path(__file__).resolve().parent
ROOT = BENCH.parent
RUNS_PER_REPEAT = 10  # Of a polyfuse process, which is short enough for noise to matter.


class Failure(Exception):
    """Something that a measurement needs went wrong."""


@dataclass(frozen=True)
class Case:
    files: list[str]
    settings: dict[str, Any]
    recorded: dict[str, Any]  # The whole of case.json.

    def assignments(self) -> list[str]:
        return [f"{name}={json.dumps(value)}" for name, value in self.settings.items()]


@dataclass(frozen=True)
class Process:
    seconds: float
    megabytes: float
    output: str


def run(command: Sequence[str | Path], statuses: Collection[int] = (0,), most_seconds: int = 0) -> str:
    """Its output. `most_seconds`, unless 0, limits the processor time of each process that it starts."""

    def limit_time() -> None:
        resource.setrlimit(resource.RLIMIT_CPU, (most_seconds, most_seconds))

    try:
        done = subprocess.run(
            command,
            capture_output=True,
            text=True,
            check=False,
            preexec_fn=limit_time if most_seconds else None,
        )
    except OSError as error:
        raise Failure(f"cannot run {command[0]}: {error.strerror}") from error
    if most_seconds and done.returncode == 128 + signal.SIGKILL:
        raise Failure(f"killed: over {most_seconds} s, or out of memory")
    if done.returncode not in statuses:
        reason = "\n".join(done.stderr.strip().splitlines()[-3:])
        raise Failure(f"{Path(command[0]).name} ended with status {done.returncode}: {reason}")
    return done.stdout


def read_case(folder: Path, root: Path | None) -> Case:
    try:
        recorded = json.loads((folder / "case.json").read_text())
        names = recorded["files"]
    except (OSError, ValueError, KeyError) as error:
        raise Failure(f"{folder}/case.json must be JSON with a list 'files': {error}") from error
    files = [folder / name if root is None or (folder / name).exists() else root / name for name in names]
    for file in files:
        if not file.exists():
            raise Failure(f"{file} does not exist; --root gives a second folder to look in")
    return Case([str(file.resolve()) for file in files], recorded.get("set", {}), recorded)


def polyfuse_command(programs: Path, case: Case) -> list[str]:
    settings = [f"--set={assignment}" for assignment in case.assignments()]
    return [str(programs / "polyfuse"), "evaluate", "--json", *case.files, *settings]


def time_processes(
    programs: Path,
    commands: list[list[str]],
    runs: int,
    statuses: Collection[int] = (0,),
    most_seconds: int = 0,
) -> list[Process]:
    """Median time and greatest memory, after a run to warm up. Commands take turns, to share any drift."""
    samples: list[list[Process]] = [[] for _ in commands]
    for _ in range(1 + runs):
        for command, results in zip(commands, samples, strict=True):
            printed = run([programs / "measure_process", *command], statuses, most_seconds)
            output, figures = printed.rstrip().rsplit("\n", 1)
            seconds, peak_bytes = figures.split()
            results.append(Process(float(seconds), int(peak_bytes) / 1e6, output))
    return [
        Process(median(r.seconds for r in results[1:]), max(r.megabytes for r in results), results[0].output)
        for results in samples
    ]


def milliseconds(seconds: float) -> str:
    return f"{seconds * 1e3:,.3f} ms"


class Scoreboard:
    """Prints rows of a title, figures in columns of the given widths, and optionally a verdict."""

    def __init__(self, title_width: int, *figure_widths: int) -> None:
        self.widths = (title_width, *figure_widths)
        self.all_met = True

    def row(self, title: str, *cells: str) -> None:
        figures = "".join(cell.rjust(width) for cell, width in zip(cells, self.widths[1:], strict=False))
        verdict = "".join(cells[len(self.widths) - 1 :])
        print(f"{title.ljust(self.widths[0])}{figures}  {verdict}".rstrip(), flush=True)

    def judge(self, cells: Sequence[str], target: str, is_met: bool) -> None:
        self.all_met &= is_met
        self.row(*cells, f"{target}: {'met' if is_met else 'MISSED'}")

    def ratio(self, title: str, short: float, long: float, least: float = 0, most: float = math.inf) -> None:
        cells = (title, milliseconds(short), milliseconds(long), f"{long / short:,.1f}x")
        target = f"at least {least:,}x" if least else f"at most {most}x"
        self.judge(cells, target, least <= long / short <= most)


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def new_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--root", type=Path, help="where to look for files that are not in a case's folder")
    parser.add_argument("--build", type=Path, default=ROOT / "build", help="the build folder")
    parser.add_argument("--repeats", type=positive, default=7, help="measurements per median (default 7)")
    return parser


def exit_status(benchmark: Callable[[argparse.Namespace], bool], options: argparse.Namespace) -> int:
    """0 if every target is met, 1 if one is missed, 2 if something could not be measured."""
    try:
        return 0 if benchmark(options) else 1
    except Failure as failure:
        print(failure, file=sys.stderr)
        return 2
