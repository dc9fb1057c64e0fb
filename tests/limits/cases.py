"""Every case, for test_limits.py and bench/limits.py."""

import counting_cases

CASES = [*counting_cases.CASES]
