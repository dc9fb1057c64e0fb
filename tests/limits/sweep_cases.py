"""Sweeps and files of points past their limits."""

from case import ROOT, TEACHING, Case, Text
from text_cases import STEPS, endlessly, with_variable

SWEEP = ["sweep", TEACHING, str(ROOT / "configs/examples/matmul.yaml"), "--jobs", "1"]
POINTS = "limit of 9007199254740992"


def varying(name: str, limit: str, *axes: str, place: str = "--vary ROWS") -> Case:
    return Case(name, limit, "", [*SWEEP, *(f"--vary={axis}" for axis in axes)], place=place)


def choosing(name: str, limit: str, text: Text) -> Case:
    return Case(name, limit, "", [*SWEEP, "--points", "p.csv"], {"p.csv": text}, place=r"p\.csv:\d+")


CASES = [
    varying("values of an axis", POINTS, "ROWS=1..1e17"),
    varying("points", POINTS, "ROWS=1..1e9", "buffer_bytes=1..1e9", place=""),
    varying("a range with a factor", "limit of 1000000 values", "ROWS=1..1e9*1.000001"),
    varying(
        "many ranges with a factor", "limit of 1000000 values", "ROWS=" + ",".join(["1..2*1.000001"] * 2)
    ),
    varying("divisors", "from 1 to 281474976710656", "ROWS=divisors(1e15)"),
    Case("endless points", "limit of 67108864 bytes", "", [*SWEEP, "--points", "/dev/zero"], place=""),
    choosing("many chosen values", "limit of 10000000 cells", lambda: "ROWS\n" + "1\n" * 10**7),
    choosing("many columns", "limit of 1000 names", ",".join(f"a{i}" for i in range(1001))),
    choosing("many empty columns", "limit of 16385 cells", "ROWS" + "," * 16_385),
    choosing("many formatted values", "limit of 10000000 cells", lambda: "a;b\n" + "0,5;1 024\n" * 5 * 10**6),
    choosing("a long cell", "limit of 65536 bytes", "ROWS\n" + "1" * 65_537),
    Case(
        "a sweep of a template past a limit",
        STEPS,
        endlessly("i + 1"),
        ["sweep", "d.yaml", "--vary", "a=1..1000", "-j1"],
    ),
    Case(
        "a sweep of a field past a limit",
        STEPS,
        with_variable("sum(sum(a * b for a in range(9999)) for b in range(9999))"),
        ["sweep", "d.yaml", "--vary", "x=1..1000", "-j1"],
    ),
]
