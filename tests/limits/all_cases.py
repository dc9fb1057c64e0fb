"""Every case, for test_limits.py and bench/limits.py."""

import counting_cases
import design_cases
import kernel_cases
import sweep_cases
import text_cases

# Variants that a wrong price of steps would only make slow, which a test with a generous cap cannot see.
ONLY_MEASURED = {
    "steps of calls",
    "steps of rounding",
    "steps of sorting",
    "steps of sorting characters",
    "steps of splitting",
    "steps of printing numbers",
    "steps of characters",
    "steps of unpacking",
    "steps of skipping",
    "a large map",
    "many anchors",
    "a long scalar",
    "a long flow list",
    "many formatted values",
    "containers of many einsums",
    "dimensions of many einsums",
    "loops above many einsums",
    "very many loops",
}

CASES = [
    *text_cases.CASES,
    *design_cases.CASES,
    *sweep_cases.CASES,
    *counting_cases.CASES,
    *kernel_cases.CASES,
]
