"""The example of docs/constraints.md prints what the page shows."""

import re
import unittest

from program import ROOT, ProgramTest


class ConstraintsPage(ProgramTest):
    def test_the_example(self):
        page = (ROOT / "docs/constraints.md").read_text()
        ((command, warnings, ending),) = re.findall(
            r"\$ build/bin/polyfuse (.*?)\n(.*?)\.\.\.\n(.*?)```", page, re.S
        )
        done = self.polyfuse(*command.split())
        self.assertEqual(done.stderr, warnings)
        self.assertEqual(done.stdout[-len(ending) :], ending)
        self.assertEqual(self.report(*command.split())["constraint_violations"], ending.splitlines()[1:])


if __name__ == "__main__":
    unittest.main()
