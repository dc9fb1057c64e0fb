#!/usr/bin/env python3
"""Times polyfuse beside AccelForge on one case, and on fused chains of 32 and 320 matmuls.

Exit status: 0 every target is met, 1 one is missed, 2 something could not be measured.
"""

import argparse
import json
import math
import shutil
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

BENCH = Path(__file__).resolve().parent
PROCESS_SPEEDUP = 100
EVALUATION_SPEEDUP = 2000
MOST_MEGABYTES = 50
MOST_CHAIN_RATIO = 12
TOLERANCE = 1e-5  # AccelForge keeps some of its results in single precision.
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


@dataclass(frozen=True)
class Measurement:
    """Of one tool on the case. None stands for what is not known."""

    name: str
    process_seconds: float
    evaluation_seconds: float
    megabytes: float | None
    energy: float | None
    latency: float | None


def run(command: Sequence[str | Path]) -> str:
    try:
        done = subprocess.run(command, capture_output=True, text=True, check=False)
    except OSError as error:
        raise Failure(f"cannot run {command[0]}: {error.strerror}") from error
    if done.returncode != 0:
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


def chain(length: int) -> Case:
    files = [BENCH.parent / "configs/arch/teaching.yaml", BENCH / "chain.yaml"]
    return Case([str(file) for file in files], {"LENGTH": length}, {})


def time_processes(programs: Path, commands: list[list[str]], runs: int) -> list[Process]:
    """Median time and greatest memory, after a run to warm up. Commands take turns, to share any drift."""
    samples: list[list[Process]] = [[] for _ in commands]
    for _ in range(1 + runs):
        for command, results in zip(commands, samples, strict=True):
            output, figures = run([programs / "measure_process", *command]).rstrip().rsplit("\n", 1)
            seconds, peak_bytes = figures.split()
            results.append(Process(float(seconds), int(peak_bytes) / 1e6, output))
    return [
        Process(median(r.seconds for r in results[1:]), max(r.megabytes for r in results), results[0].output)
        for results in samples
    ]


def time_evaluations(programs: Path, case: Case, repeats: int) -> dict[str, float]:
    """Median seconds from a parsed spec to its evaluation, for 'design', 'chain32' and 'chain320'."""
    flags = ["filter=/evaluate", "format=json", f"repetitions={repeats}", "enable_random_interleaving=true"]
    command = [*(f"--benchmark_{flag}" for flag in flags), *case.files, *case.assignments()]
    samples: dict[str, list[float]] = {}
    for row in json.loads(run([programs / "evaluate_bench", *command]))["benchmarks"]:
        if row["run_type"] == "iteration":
            samples.setdefault(row["name"].split("/")[0], []).append(row["real_time"] / 1e6)
    return {name: median(seconds) for name, seconds in samples.items()}


def polyfuse_command(programs: Path, case: Case) -> list[str]:
    settings = [f"--set={assignment}" for assignment in case.assignments()]
    return [str(programs / "polyfuse"), "evaluate", "--json", *case.files, *settings]


def create_environment(folder: Path) -> None:
    makers: list[list[str | Path]] = [
        ["python3.12", "-m", "venv", folder],
        ["uv", "venv", "--seed", "--python", "3.12", folder],
        ["micromamba", "create", "--yes", "--prefix", folder, "-c", "conda-forge", "python=3.12", "pip"],
    ]
    reasons = []
    for maker in makers:
        try:
            run(maker)
        except Failure as failure:
            reasons.append(str(failure))
            shutil.rmtree(folder, ignore_errors=True)
        else:
            return
    raise Failure("no Python 3.12 environment could be made; give --peer-python\n" + "\n".join(reasons))


def find_peer(folder: Path, given: Path | None) -> Path:
    """A Python that has AccelForge. Nothing is installed outside the folder."""

    def has_accelforge(python: Path) -> bool:
        probe = "import importlib.util; print(importlib.util.find_spec('accelforge') is not None)"
        return run([python, "-c", probe]).strip() == "True"

    if given is not None and has_accelforge(given):
        return given
    python = folder / "bin/python"
    if not python.exists():
        if given is None:
            create_environment(folder)
        else:
            run([given, "-m", "venv", folder])
    if not has_accelforge(python):
        print(f"Installing accelforge into {folder}", file=sys.stderr)
        run([python, "-m", "pip", "install", "accelforge"])
    return python


def measure_peer(programs: Path, python: Path, case: Case, repeats: int) -> Measurement:
    def command(timed: int) -> list[str]:
        script = BENCH / "run_accelforge.py"
        return [str(python), str(script), str(timed), json.dumps(case.settings), *case.files]

    warm = json.loads(run(command(repeats)).splitlines()[-1])
    (process,) = time_processes(programs, [command(0)], repeats)
    return Measurement(
        name=f"AccelForge {warm['version']}",
        process_seconds=process.seconds,
        evaluation_seconds=median(warm["seconds"]),
        megabytes=process.megabytes,
        energy=warm["energy"],
        latency=warm["latency"],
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


class Scoreboard:
    def __init__(self) -> None:
        self.all_met = True

    def row(self, *cells: str) -> None:
        print("{:<24}{:>16}{:>24}{:>10}  {}".format(*cells).rstrip())

    def judge(self, cells: Sequence[str], target: str, is_met: bool) -> None:
        self.all_met &= is_met
        self.row(*cells, f"{target}: {'met' if is_met else 'MISSED'}")

    def ratio(self, title: str, short: float, long: float, least: float = 0, most: float = math.inf) -> None:
        cells = (title, f"{short * 1e3:,.3f} ms", f"{long * 1e3:,.3f} ms", f"{long / short:,.1f}x")
        target = f"at least {least:,}x" if least else f"at most {most}x"
        self.judge(cells, target, least <= long / short <= most)

    def agreement(self, title: str, ours: float | None, theirs: float | None) -> None:
        cells = (title, *("unknown" if value is None else f"{value:.8g}" for value in (ours, theirs)), "")
        if theirs is None:
            self.row(*cells, "not compared")
        else:
            self.judge(cells, "equal", ours is not None and math.isclose(ours, theirs, rel_tol=TOLERANCE))


def compare(options: argparse.Namespace) -> bool:
    programs = options.build / "bin"
    case = read_case(options.case, options.root)
    commands = [polyfuse_command(programs, design) for design in (case, chain(32), chain(320))]
    ours, short, long = time_processes(programs, commands, RUNS_PER_REPEAT * options.repeats)
    evaluations = time_evaluations(programs, case, options.repeats)
    try:
        python = find_peer(options.build.resolve() / "accelforge-env", options.peer_python)
        peer = measure_peer(programs, python, case, options.repeats)
    except Failure as failure:
        print(f"AccelForge could not be run on this case: {failure}")
        peer = recorded_peer(case)

    board = Scoreboard()
    board.row("", "polyfuse", peer.name, "Ratio", "Target")
    board.ratio("Whole process", ours.seconds, peer.process_seconds, least=PROCESS_SPEEDUP)
    board.ratio("Parsed spec to report", evaluations["design"], peer.evaluation_seconds, EVALUATION_SPEEDUP)
    theirs = "unknown" if peer.megabytes is None else f"{peer.megabytes:.1f} MB"
    memory = ("Peak memory", f"{ours.megabytes:.1f} MB", theirs, "")
    board.judge(memory, f"under {MOST_MEGABYTES} MB", ours.megabytes < MOST_MEGABYTES)
    report = json.loads(ours.output)
    board.agreement("Energy (J)", report["energy"], peer.energy)
    board.agreement("Latency (s)", report["latency"], peer.latency)
    print()
    board.row("Fused chain, polyfuse", "32 matmuls", "320 matmuls", "Ratio", "Target")
    board.ratio("Whole process", short.seconds, long.seconds, most=MOST_CHAIN_RATIO)
    board.ratio(
        "Parsed spec to report", evaluations["chain32"], evaluations["chain320"], most=MOST_CHAIN_RATIO
    )
    return board.all_met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("case", type=Path, help="a folder with a case.json")
    parser.add_argument("--root", type=Path, help="where to look for files that are not in the case's folder")
    parser.add_argument("--build", type=Path, default=BENCH.parent / "build", help="the build folder")
    parser.add_argument("--peer-python", type=Path, help="Python 3.12; used as it is if it has AccelForge")
    parser.add_argument("--repeats", type=int, default=7, help="measurements behind each median (default 7)")
    options = parser.parse_args()
    if options.repeats < 1:
        parser.error("--repeats must be at least 1")
    try:
        return 0 if compare(options) else 1
    except Failure as failure:
        print(failure, file=sys.stderr)
        return 2


if __name__ == "__main__":
    sys.exit(main())
