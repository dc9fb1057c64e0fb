#!/usr/bin/env python3
"""Builds the fuzzers with Clang, runs them one after another, and prints their figures as a table."""

import argparse
import hashlib
import os
import re
import resource
import subprocess
import sys
from pathlib import Path

import fuzz_seeds
from fuzz_seeds import ROOT

BUILD = ROOT / "build-fuzz"
MOST_BYTES = {"template": 2048, "expression": 256, "einsum": 384, "evaluate": 6144}
# Wall time, so it leaves room for the sanitizers and for a busy machine.
HANG_SECONDS = 120
# These double the speed. Run a fuzzer on one input, without them, to see where memory was allocated.
SANITIZERS = {
    "ASAN_OPTIONS": "malloc_context_size=2:max_uar_stack_size_log=17:quarantine_size_mb=16",
    "UBSAN_OPTIONS": "print_stacktrace=1",
}


def build(targets: list[str]) -> None:
    subprocess.run([ROOT / "scripts/install-packages.sh", "clang-22", "libclang-rt-22-dev"], check=True)
    subprocess.run(["cmake", "--preset", "fuzz", "--log-level=WARNING"], cwd=ROOT, check=True)
    programs = [f"fuzz_{target}" for target in targets]
    subprocess.run(["cmake", "--build", "--preset", "fuzz", "--target", *programs], cwd=ROOT, check=True)


def prepare(target: str, folder: Path) -> list[str]:
    """Writes the seeds and the dictionary, and returns the command."""
    for part in ("corpus", "seeds"):
        (folder / part).mkdir(parents=True, exist_ok=True)
    for seed in fuzz_seeds.seeds(target):
        (folder / "seeds" / hashlib.sha1(seed.encode()).hexdigest()).write_text(seed)
    (folder / "dictionary").write_text(fuzz_seeds.dictionary())
    return [
        f"{BUILD}/bin/fuzz_{target}",
        f"{folder}/corpus",
        f"{folder}/seeds",
        f"{ROOT}/tests/fuzz/inputs/{target}",
        f"-dict={folder}/dictionary",
        f"-artifact_prefix={folder}/",
        f"-max_len={MOST_BYTES[target]}",
        f"-timeout={HANG_SECONDS}",
        "-mutate_depth=3",
        "-entropic_scale_per_exec_time=1",
        "-print_final_stats=1",
    ]


def fuzz(target: str, seconds: int) -> bool:
    """Prints a row of the table, and returns whether the run was clean."""
    folder = BUILD / "runs" / target
    command = prepare(target, folder)
    with (folder / "log").open("w") as log:
        process = subprocess.Popen(command, stdout=log, stderr=log, env=SANITIZERS | os.environ)
        resource.prlimit(
            process.pid, resource.RLIMIT_CPU, (seconds, resource.getrlimit(resource.RLIMIT_CPU)[1])
        )
        _, status, usage = os.wait4(process.pid, 0)
    text = (folder / "log").read_text(errors="replace")

    def last(pattern: str) -> int:
        return int([0, *re.findall(pattern, text)][-1])

    counts = [last(rf"{label}: (\d+)") for label in ("number_of_executed_units", "accepted", " cov")]
    cells = " | ".join(f"{count:,}" for count in counts)
    result = "clean" if status == 0 else f"FAULT: see {folder}/log"
    print(f"| `{target}` | {usage.ru_utime + usage.ru_stime:.0f} s | {cells} | {result} |", flush=True)
    return status == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--target", action="append", choices=MOST_BYTES, help="may be repeated (default: all)"
    )
    parser.add_argument("--seconds", type=int, default=600, help="CPU time for each target (default: 600)")
    arguments = parser.parse_args()
    targets = arguments.target or list(MOST_BYTES)
    build(targets)
    print(
        "| Target | CPU time | Executions | Accepted | Edges | Result |\n|---|---|---|---|---|---|",
        flush=True,
    )
    results = [fuzz(target, arguments.seconds) for target in targets]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
