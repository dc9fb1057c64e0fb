"""The AccelForge side of search.py, which runs it in AccelForge's own environment.

usage: map_accelforge.py OBJECTIVE MAX_FUSED_LOOPS_AS_JSON SETTINGS_AS_JSON FILE...
Runs its mapper with one job, and prints one line of JSON. The time leaves out importing it.
"""

import json
import os
import sys
import tempfile
import time
from importlib.metadata import version

import accelforge  # type: ignore[import-not-found]


def main(objective: str, fused_loops: int | None, settings: dict[str, object], files: list[str]) -> None:
    accelforge.set_n_parallel_jobs(1)
    start = time.process_time()
    spec = accelforge.Spec.from_yaml(*files, jinja_parse_data=settings)
    metric = {"energy": "ENERGY", "latency": "LATENCY", "edp": "ENERGY_DELAY_PRODUCT"}[objective]
    spec.mapper.metrics = accelforge.Metrics[metric]
    if fused_loops is not None:
        spec.mapper.max_fused_loops = fused_loops
    with tempfile.TemporaryDirectory() as scratch:  # The mapper leaves a drawing where it runs.
        os.chdir(scratch)
        found = spec.map_workload_to_arch(print_progress=False)
        os.chdir(os.sep)
    seconds = time.process_time() - start
    costs = [(float(found[place].energy()), float(found[place].latency())) for place in range(len(found))]
    print(json.dumps({"costs": costs, "seconds": seconds, "version": version("accelforge")}))


if __name__ == "__main__":
    main(sys.argv[1], json.loads(sys.argv[2]), json.loads(sys.argv[3]), sys.argv[4:])
