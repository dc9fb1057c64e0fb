"""An input past a limit, and how to run the program on it."""

import os
import re
import resource
import subprocess
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TEACHING = str(ROOT / "configs/arch/teaching.yaml")
MOST_MEGABYTES = 500

# A function stands for a large text, which is made only when its case runs.
Text = str | Callable[[], str]


@dataclass(frozen=True)
class Case:
    """`polyfuse *arguments` runs in a folder that has `design` as d.yaml, and the other `files`."""

    name: str
    limit: str  # A part of the message. Empty for an input that is just within the limits.
    design: Text
    arguments: Sequence[str] = ("describe", "d.yaml")
    files: Mapping[str, Text] = field(default_factory=dict)
    place: str = r"d\.yaml:\d+"  # A pattern for what stands before the message, if anything does.


@dataclass(frozen=True)
class Outcome:
    status: int  # Minus the number of a signal, if one ended it.
    message: str
    last_line: str  # Of standard output.
    cpu_seconds: float

    def fault(self, case: Case) -> str:
        """Empty if this is what the case should give."""
        if not case.limit:
            is_right = self.status in (0, 1)
        else:
            is_placed = not case.place or re.match(f"(?:{case.place}): ", self.message) is not None
            is_right = self.status == 2 and is_placed and case.limit in self.message
        return "" if is_right else f"status {self.status}: {self.message[:300].strip()}"


def run(case: Case, program: Sequence[str | Path], most_seconds: int, most_megabytes: int | None) -> Outcome:
    """The caps are on processor time and on address space."""

    def set_caps() -> None:
        resource.setrlimit(resource.RLIMIT_CPU, (most_seconds, most_seconds))
        if most_megabytes is not None:
            resource.setrlimit(resource.RLIMIT_AS, (most_megabytes * 10**6,) * 2)

    with (
        tempfile.TemporaryDirectory() as folder,
        tempfile.TemporaryFile() as output,
        tempfile.TemporaryFile() as errors,
    ):
        for name, text in {"d.yaml": case.design, **case.files}.items():
            path = Path(folder, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text if isinstance(text, str) else text(), encoding="utf-8")
        with subprocess.Popen(
            [*program, *case.arguments],
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=errors,
            preexec_fn=set_caps,
        ) as process:
            _, status, usage = os.wait4(process.pid, 0)
            process.returncode = os.waitstatus_to_exitcode(status)
        errors.seek(0)
        output.seek(max(0, output.seek(0, os.SEEK_END) - 100))
        return Outcome(
            process.returncode,
            errors.read(10_000).decode(),
            output.read().decode(errors="replace").rstrip().rpartition("\n")[2],
            usage.ru_utime + usage.ru_stime,
        )
