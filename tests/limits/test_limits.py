"""Past each limit the program names it and the place, under caps on processor time and memory."""

import os
import unittest
from pathlib import Path

from all_cases import CASES, ONLY_MEASURED
from case import MOST_MEGABYTES, ROOT, run

PROGRAM = Path(os.environ.get("POLYFUSE", ROOT / "build/bin/polyfuse")).resolve()
# The sanitizers reserve terabytes of address space, and are many times slower.
CAPS = (200, None) if os.environ.get("POLYFUSE_SANITIZE") == "1" else (10, MOST_MEGABYTES)


class Limits(unittest.TestCase):
    def test_each_case_is_refused(self):
        for case in CASES:
            if case.limit and case.name not in ONLY_MEASURED:
                with self.subTest(case.name):
                    self.assertEqual(run(case, [PROGRAM], *CAPS).fault(case), "")

    def test_the_most_einsums_fit_in_the_budget(self):
        (case,) = (case for case in CASES if case.name == "10,000 fused matmuls")
        self.assertEqual(run(case, [PROGRAM], *CAPS).fault(case), "")


if __name__ == "__main__":
    unittest.main()
