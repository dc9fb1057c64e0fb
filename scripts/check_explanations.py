#!/usr/bin/env python3
"""Checks `polyfuse explain` against `polyfuse evaluate` on folders of cases.

    scripts/check_explanations.py build/bin/polyfuse FOLDER...

A case is a file case.json, at any depth: {"files": [paths from its folder], "set": {NAME: VALUE}}.
The terms of each explanation must add up to the report, and each suggestion must give its stated figures.
"""

import json
import math
import os
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

Json = dict[str, Any]


def run(*command: str) -> str:
    done = subprocess.run(command, capture_output=True, encoding="utf-8", check=False)
    if done.returncode not in (0, 1):
        raise RuntimeError(f"{command[1]} ended with status {done.returncode}: {done.stderr.strip()}")
    return done.stdout


def differ(what: str, found: float | None, wanted: float | None) -> Iterator[str]:
    """Whole numbers must be equal, and others agree to rounding."""
    if isinstance(found, float) or isinstance(wanted, float):
        if found is not None and wanted is not None and math.isclose(found, wanted, rel_tol=1e-9):
            return
    elif found == wanted:
        return
    yield f"{what}: {found} against {wanted}"


def values_of(transfer: Json) -> Any:
    return sum(term["sign"] * term["values"] for term in transfer["terms"])


def repeated(entry: Json) -> Any:
    return sum(repeat["count"] for repeat in entry["repeats"])


def key_of(entry: Json) -> tuple[str, ...]:
    return entry["einsum"], entry["component"], entry["tensor"], entry["action"]


def check_accounts(explanation: Json, report: Json) -> Iterator[str]:
    actions: dict[tuple[str, ...], float] = {}
    moved: Counter[tuple[int, str]] = Counter()
    served = set()
    for account in explanation["accounts"]:
        total = 0
        for transfer in account["transfers"]:
            values = values_of(transfer) * account["n_instances"]
            total += values
            moved[transfer["holder"], transfer["role"]] += values
            served.add((key_of(account), transfer["holder"], values))
        ratio = account["actions_per_value"]
        actions[key_of(account)] = total if ratio == 1 else total * ratio
    for einsum, entry in report["einsums"].items():
        for component, tensors in entry["actions"].items():
            for tensor, counts in tensors.items():
                for action, count in counts.items():
                    key = (einsum, component, tensor, action)
                    yield from differ(f"actions {key}", actions.pop(key, 0), count)
    for unreported in actions:
        yield f"the report has no actions {unreported}"
    for number, holder in enumerate(report["holders"]):
        yield from differ(f"fills of holder {number}", moved[number, "fill"], holder["fills"])
        yield from differ(f"drains of holder {number}", moved[number, "drain"], holder["drains"])
    for refetch in explanation["refetches"]:
        what = f"refetch {key_of(refetch)}"
        yield from differ(what, refetch["minimum"] + repeated(refetch), refetch["moved"])
        if (key_of(refetch), refetch["holder"], refetch["moved"]) not in served:
            yield f"{what} is no transfer of its account"


def check_story(explanation: Json, report: Json) -> Iterator[str]:
    work = {entry["einsum"]: entry for entry in explanation["computes"]}
    for einsum, entry in report["einsums"].items():
        terms = work.get(einsum, {"distinct": 0, "repeats": []})
        yield from differ(f"computes of {einsum}", terms["distinct"] + repeated(terms), entry["computes"])
        yield from differ(f"recomputes of {einsum}", repeated(terms), entry["recomputes"])
    for component, entry in report["components"].items():
        shares = [share["energy"] for share in explanation["energy"] if share["component"] == component]
        yield from differ(f"energy of {component}", None if None in shares else sum(shares), entry["energy"])
    for row in explanation["compulsory"]:
        if row["minimum"] > row["moved"]:
            yield f"{row['tensor']} moves less than its compulsory minimum"
    for tiles in explanation["tiles"]:
        largest = report["holders"][tiles["holder"]]["tile"]
        for visit in tiles["first"]:
            box = math.prod(last - first + 1 for first, last in visit["ranges"])
            if not 0 < visit["values"] <= min(box, largest) or largest > math.prod(tiles["shape"]):
                yield f"a tile of holder {tiles['holder']} is outside its ranges or its shape"


def check_figures(figures: Json, report: Json) -> Iterator[str]:
    for name in ("energy", "latency"):
        yield from differ(name, figures[name], report[name])
    transfers = sum(holder["fills"] + holder["drains"] for holder in report["holders"])
    yield from differ("transfers", figures["transfers"], transfers)
    for name, memory in report["memories"].items():
        yield from differ(f"peak of {name}", figures["peak_bits"][name], memory["peak_bits"])


def is_better(after: Json, before: Json) -> bool:
    ratios = [after[name] / before[name] for name in ("energy", "latency") if before[name]]
    return bool(math.prod(ratios) < 1 if ratios else after["transfers"] < before["transfers"])


def check_suggestions(program: str, design: list[str], explanation: Json, report: Json) -> Iterator[str]:
    if not explanation["suggestions"]:
        return
    written = run(program, "describe", *design, "-o", "-")
    unmapped = written[: written.rindex("\nmapping:") + 1]
    for suggestion in explanation["suggestions"]:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "changed.yaml")
            path.write_text(unmapped + suggestion["mapping"], encoding="utf-8")
            changed = json.loads(run(program, "evaluate", str(path), "--json"))
        faults = list(check_figures(suggestion["figures"], changed))
        if not changed["fits"]:
            faults.append("does not fit")
        if len(changed["constraint_violations"]) > len(report["constraint_violations"]):
            faults.append("breaks a constraint")
        if report["fits"] and not is_better(suggestion["figures"], explanation["figures"]):
            faults.append("gains nothing")
        yield from (f"{suggestion['description']}: {fault}" for fault in faults)


def check(program: str, design: list[str], explanation: Json) -> list[str]:
    """What is wrong with the unfiltered explanation of a design, given as arguments of the program."""
    report = json.loads(run(program, "evaluate", *design, "--json"))
    return [
        *([] if explanation["report"] == report else ["its report is not that of evaluate"]),
        *check_accounts(explanation, report),
        *check_story(explanation, report),
        *check_figures(explanation["figures"], report),
        *check_suggestions(program, design, explanation, report),
    ]


def check_case(program: str, path: Path) -> tuple[Json, list[str]]:
    case = json.loads(path.read_text(encoding="utf-8"))
    design = [str(path.parent / name) for name in case["files"]]
    design += [f"--set={name}={value}" for name, value in case.get("set", {}).items()]
    try:
        explanation = json.loads(run(program, "explain", *design, "--json"))
        return explanation, check(program, design, explanation)
    except RuntimeError as error:
        return {}, [str(error)]


def main(arguments: list[str]) -> int:
    cases = [path for folder in arguments[1:] for path in sorted(Path(folder).rglob("case.json"))]
    if not cases:
        print(f"no case was found\n\n{__doc__}", file=sys.stderr)
        return 2
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        results = list(pool.map(lambda path: check_case(arguments[0], path), cases))
    for path, (_, faults) in zip(cases, results, strict=True):
        for fault in faults:
            print(f"{path.parent}: {fault}")
    passed = sum(not faults for _, faults in results)
    accounts, refetches, suggestions = (
        sum(len(explanation.get(key, [])) for explanation, _ in results)
        for key in ("accounts", "refetches", "suggestions")
    )
    print(
        f"explanations: {passed} of {len(cases)} cases pass, with {accounts} counts of actions, "
        f"{refetches} refetches and {suggestions} suggestions"
    )
    return 0 if passed == len(cases) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
