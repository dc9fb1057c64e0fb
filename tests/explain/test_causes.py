"""The loop that explain blames for each refetch, against running small nests."""

import itertools
import random
import sys
import unittest
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "apps"))

from program import TEACHING, ProgramTest

EXTENTS = {"k": 4, "p": 7, "r": 3}
INDICES = {"In": lambda k, p, r: p + r, "W": lambda k, p, r: (k, r), "Out": lambda k, p, r: (k, p)}
HEAD = """\
workload:
  iteration_space_shape: {k: 0 <= k < 4, p: 0 <= p < 7, r: 0 <= r < 3}
  bits_per_value: {All: 8}
  einsums:
  - "Out[k, p] = In[X: p + r] * W[k, r]"
mapping:
  nodes:
  - !Storage {component: Dram, tensors: [In, W, Out]}
"""
FIRST_LINE = HEAD.count("\n") + 1


def visits(loops, ranges):
    """In order of time, the iteration of each loop and the ranges that they leave."""
    if not loops:
        yield (), ranges
        return
    (variable, tile), *inner = loops
    for number, start in enumerate(range(0, len(ranges[variable]), tile)):
        for time, left in visits(inner, ranges | {variable: ranges[variable][start : start + tile]}):
            yield (number, *time), left


def causes(loops, tensor, retains):
    """By line, the elements that come again when that loop is the outermost to have moved on."""
    blamed, fetched_at, held = Counter(), {}, set()
    for time, ranges in visits(loops, {name: range(extent) for name, extent in EXTENTS.items()}):
        tile = {INDICES[tensor](*point) for point in itertools.product(*ranges.values())}
        for element in tile - held:
            if element in fetched_at:
                moved = [then != now for then, now in zip(fetched_at[element], time, strict=True)]
                blamed[FIRST_LINE + moved.index(True)] += 1
            fetched_at[element] = time
        held = tile if retains else set()
    return blamed


class Causes(ProgramTest):
    def test_seeded_nests(self):
        rng = random.Random(8)
        several = 0
        for _ in range(60):
            loops = [
                (rng.choice("kpr"), rng.randint(1, 4 - depth // 2)) for depth in range(rng.randint(2, 5))
            ]
            retains = rng.random() < 0.5
            nodes = [f"!Temporal {{rank_variable: {name}, tile_shape: {tile}}}" for name, tile in loops]
            nodes.append(f"!Storage {{component: Buffer, tensors: [In, W], retain: {retains}}}")
            nodes.append("!Storage {component: Buffer, tensors: [Out]}")
            nodes.append("!Compute {einsum: Out, component: Mac}")
            design = self.write("nest.yaml", HEAD + "".join(f"  - {node}\n" for node in nodes))
            found = {tensor: {} for tensor in INDICES}
            for refetch in self.report("explain", TEACHING, design)["refetches"]:
                if refetch["component"] == "Dram":
                    found[refetch["tensor"]] = {
                        one["loop"]["at"]["line"]: one["count"] for one in refetch["repeats"]
                    }
            wanted = {tensor: causes(loops, tensor, retains and tensor != "Out") for tensor in INDICES}
            self.assertEqual(found, wanted, nodes)
            several += any(len(lines) > 1 for lines in wanted.values())
        self.assertGreater(several, 20)


if __name__ == "__main__":
    unittest.main()
