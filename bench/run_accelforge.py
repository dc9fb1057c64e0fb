"""The AccelForge side of peer.py, which runs it in AccelForge's own environment.

usage: run_accelforge.py REPEATS SETTINGS_AS_JSON FILE...
Evaluates the design once, then REPEATS more times against the clock, and prints one line of JSON.
"""

import json
import sys
import time
from importlib.metadata import version

import accelforge  # type: ignore[import-not-found]


def main(repeats: int, settings: dict[str, object], files: list[str]) -> None:
    accelforge.set_n_parallel_jobs(1)
    seconds = []
    for _ in range(1 + repeats):
        spec = accelforge.Spec.from_yaml(*files, jinja_parse_data=dict(settings))
        start = time.perf_counter()
        result = spec.evaluate_mapping()
        seconds.append(time.perf_counter() - start)
    answer = {"energy": float(result.energy()), "latency": float(result.latency())}
    print(json.dumps({**answer, "seconds": seconds[1:], "version": version("accelforge")}))


if __name__ == "__main__":
    main(int(sys.argv[1]), json.loads(sys.argv[2]), sys.argv[3:])
