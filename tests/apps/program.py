"""Runs the program that the environment variable POLYFUSE names, from the top of the repository."""

import json
import os
import re
import shlex
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = Path(os.environ.get("POLYFUSE", ROOT / "build/bin/polyfuse")).resolve()
TEACHING = "configs/arch/teaching.yaml"
MATMUL = [TEACHING, "configs/examples/matmul.yaml"]


def example_commands(example):
    """The arguments of each command that an example's comment tells its reader to run."""
    return [shlex.split(line) for line in re.findall(r"^# +polyfuse (.*)$", example.read_text(), re.M)]


def all_example_commands():
    examples = sorted(ROOT.glob("configs/examples/*.yaml"))
    return [command for example in examples for command in example_commands(example)]


class ProgramTest(unittest.TestCase):
    maxDiff = None

    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def polyfuse(self, *arguments, status=0, stdout=subprocess.PIPE, **options):
        done = subprocess.run(
            [PROGRAM, *arguments],
            cwd=ROOT,
            stdout=stdout,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            **options,
        )
        self.assertEqual(done.returncode, status, done.stderr)
        return done

    def report(self, *arguments, status=0):
        return json.loads(self.polyfuse(*arguments, "--json", status=status).stdout)

    def write(self, name, text):
        path = self.folder / name
        path.write_text(text)
        return str(path)

    def edited(self, original, old, new):
        """A copy of a file of the repository, with the first `old` replaced."""
        text = (ROOT / original).read_text()
        self.assertIn(old, text)
        return self.write(Path(original).name, text.replace(old, new, 1))

    def unpriced_architecture(self):
        return self.edited(
            TEACHING,
            "actions: [{name: compute, energy: 1e-12,",
            "component_class: IntMAC\n    actions: [{name: compute,",
        )
