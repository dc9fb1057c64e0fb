"""Finds or installs AccelForge, and runs it on a case."""

import argparse
import json
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from measuring import BENCH, Case, Failure, run


@dataclass(frozen=True)
class WarmEvaluation:
    name: str  # With the version.
    seconds: float
    energy: float
    latency: float


def add_peer_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--peer-python", type=Path, help="Python 3.12; used as it is if it has AccelForge")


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


def find_peer(build: Path, given: Path | None) -> Path:
    """A Python that has AccelForge. Nothing is installed outside the build folder."""

    def has_accelforge(python: Path) -> bool:
        probe = "import importlib.util; print(importlib.util.find_spec('accelforge') is not None)"
        return run([python, "-c", probe]).strip() == "True"

    if given is not None and has_accelforge(given):
        return given
    folder = build.resolve() / "accelforge-env"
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


def peer_command(python: Path, case: Case, timed_repeats: int) -> list[str]:
    script = BENCH / "run_accelforge.py"
    return [str(python), str(script), str(timed_repeats), json.dumps(case.settings), *case.files]


def evaluate_warm(python: Path, case: Case, repeats: int) -> WarmEvaluation:
    """The median time of evaluate_mapping(), in a process that has already evaluated the case once."""
    answer = json.loads(run(peer_command(python, case, repeats)).splitlines()[-1])
    name = f"AccelForge {answer['version']}"
    return WarmEvaluation(name, median(answer["seconds"]), answer["energy"], answer["latency"])
