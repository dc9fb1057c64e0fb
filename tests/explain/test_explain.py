"""The command explain, against counts made by hand and against evaluate."""

import copy
import json
import re
import sys
import unittest
from pathlib import Path

from jsonschema import Draft202012Validator

TOP = Path(__file__).resolve().parents[2]
sys.path[:0] = [str(TOP / "tests/apps"), str(TOP / "scripts")]

from check_explanations import check  # noqa: E402
from program import MATMUL, PROGRAM, TEACHING, ProgramTest, all_example_commands  # noqa: E402

# The loop on line 10 goes through all 8 x 96 weights for each of 32 rows.
WEIGHTS = """\
workload:
  rank_sizes: {M: 32, K: 12, N: 64}
  n_instances: {{ COPIES | default(1) }}
  bits_per_value: {All: 8}
  einsums:
  - O[m, n] = I[m, k] * W[k, n]
mapping:
  nodes:
  - !Storage {component: Dram, tensors: [I, W, O]}
  - !Temporal {rank_variable: m, tile_shape: 1}
  - !Storage {component: Buffer, tensors: [I]}
  - !Temporal {rank_variable: n, tile_shape: 8}
  - !Storage {component: Buffer, tensors: [W, O]}
  - !Compute {einsum: O, component: Mac}
"""
COPY_AND_TOLL = """\
workload:
  rank_sizes: {M: 4, N: 6}
  bits_per_value: {All: 8}
  einsums:
  - name: Load
    is_copy_operation: true
    tensor_accesses: [{name: Far, projection: [m]}, {name: Near, projection: [m], output: true}]
  - O[n] = Near[m] * W[m, n]
arch:
  nodes:
  - !Memory {name: Dram, size: inf, leak_power: 1, area: 0, bits_per_action: 32, actions: &both [
      {name: read, energy: 8, throughput: 1}, {name: write, energy: 8, throughput: 1}]}
  - !Toll {name: Link, direction: up_and_down, leak_power: 0, area: 0, actions: [
      {name: read, energy: 1, throughput: 1}]}
  - !Memory {name: Buffer, size: 512, leak_power: 0, area: 0, actions: *both}
  - !Compute {name: Mac, leak_power: 0, area: 0, actions: [{name: compute, energy: 1, throughput: 1}]}
mapping:
  nodes:
  - !Storage {component: Dram, tensors: [Far, W, O]}
  - !Toll {component: Link, tensors: [W, O]}
  - !Storage {component: Buffer, tensors: [Near]}
  - !Sequential
    nodes:
    - !Nested
      nodes:
      - !Compute {einsum: Load, component: Mac}
    - !Nested
      nodes:
      - !Temporal {rank_variable: m, tile_shape: 2}
      - !Storage {component: Buffer, tensors: [W, O]}
      - !Compute {einsum: O, component: Mac}
"""
# Both einsums read X, and the result leaves the buffer by a copy.
READ_TWICE = """\
workload:
  rank_sizes: {M: 8}
  bits_per_value: {All: 8}
  einsums:
  - P[m] = X[m]
  - Q[m] = X[m] * P[m]
  - name: Store
    is_copy_operation: true
    tensor_accesses: [{name: Q, projection: [m]}, {name: Far, projection: [m], output: true}]
mapping:
  nodes:
  - !Storage {component: Dram, tensors: [X, P, Far]}
  - !Storage {component: Buffer, tensors: [Q]}
  - !Sequential
    nodes:
    - !Nested {nodes: [!Compute {einsum: P, component: Mac}]}
    - !Nested {nodes: [!Compute {einsum: Q, component: Mac}]}
    - !Nested {nodes: [!Compute {einsum: Store, component: Mac}]}
"""
# Retaining A in Fragments would help most, but a kernel cannot retain the registers of a warp.
GPU_SUMS = """\
workload:
  rank_sizes: {M: 16, N: 64, K: 16}
  n_instances: {{ COPIES | default(1) }}
  element_types: {All: f16}
  einsums:
  - C[m, n] = A[m, k] * B[k, n]
mapping:
  nodes:
  - !Storage {component: Global, tensors: [A, B, C]}
  - !Storage {component: Shared, tensors: [A, B]}
  - !Temporal {rank_variable: n, tile_shape: 16}
  - !Storage {component: Fragments, tensors: [A, B, C]}
  - !Compute {einsum: C, component: TensorCore}
"""
CONVOLUTIONS = ["configs/arch/eyeriss_like.yaml", "configs/examples/fused_convolutions.yaml"]


def absolute(design):
    return [str(TOP / argument) if argument.endswith(".yaml") else argument for argument in design]


class Explain(ProgramTest):
    def setUp(self):
        super().setUp()
        self.weights = [TEACHING, self.write("weights.yaml", WEIGHTS)]

    def moves_of_weights(self, *design):
        suggestions = self.report("explain", *design, "--tensor", "W")["suggestions"]
        return [one for one in suggestions if "holder of W" in one["description"]]

    def assert_consistent(self, *design, status=0):
        explanation = self.report("explain", *absolute(design), status=status)
        self.assertEqual(check(str(PROGRAM), absolute(design), explanation), [], design)
        schema = json.loads((TOP / "schema/explain.schema.json").read_text())
        Draft202012Validator(schema).validate(explanation)
        return explanation

    def test_the_loop_that_revisits_the_weights_is_named(self):
        explanation = self.report("explain", *self.weights, "--tensor", "W", "--component", "Buffer")
        (tiles,) = explanation["tiles"]
        self.assertEqual((tiles["shape"], tiles["visits"]), ([12, 8], 32 * 8))
        self.assertEqual(
            [visit["ranges"] for visit in tiles["first"]], [[[0, 11], [n, n + 7]] for n in (0, 8, 16)]
        )
        refetch = explanation["refetches"][0]
        self.assertEqual(
            (refetch["component"], refetch["minimum"], refetch["moved"]), ("Dram", 768, 32 * 768)
        )
        (repeat,) = refetch["repeats"]
        self.assertEqual((repeat["loop"]["variable"], repeat["count"]), ("m", 31 * 768))
        text = self.polyfuse("explain", *self.weights).stdout
        self.assertIn(f"23,808  again for the loop over m ({self.weights[1]}:10)", text)

    def test_the_move_is_suggested_exactly_if_it_fits(self):
        # All weights, a row of the input and one tile of the output.
        (move,) = self.moves_of_weights(*self.weights, f"--set=buffer_bytes={768 + 12 + 8}")
        self.assertIn(f"above the loop over m ({self.weights[1]}:10)", move["description"])
        saved = self.report("evaluate", *self.weights)["energy"] - move["figures"]["energy"]
        self.assertAlmostEqual(saved / 102e-12, 31 * 768, places=3)
        self.assertEqual(self.moves_of_weights(*self.weights, f"--set=buffer_bytes={768 + 12 + 7}"), [])

    def test_each_count_is_visits_times_a_tile(self):
        text = self.polyfuse("explain", *self.weights, "--tensor", "W").stdout
        self.assertIn("Visits  256 = 32 for m x 8 for n;", text)
        self.assertIn(f"24,576  needed by Buffer ({self.weights[1]}:13): 256 visits x 96 values\n", text)
        # Tiles of 12, 12 and 8 rows, by 4 of k.
        ragged = self.polyfuse("explain", *MATMUL, "--set=ROWS=12", "--tensor", "A").stdout
        self.assertRegex(ragged, r"1,024  needed by Buffer .*: 12 visits of at most 96 values\n")

    def test_every_refetch_has_its_loops_in_the_story(self):
        text = self.polyfuse("explain", *CONVOLUTIONS).stdout
        refetches = self.report("explain", *CONVOLUTIONS)["refetches"]
        self.assertGreater(len(refetches), 10)
        told = re.split(r"\n +\w+ from \w+ to ", text.split("\n\nRefetches")[1].split("\n\n")[0])[1:]
        self.assertEqual(
            [[int(line) for line in re.findall(r"(?:yaml:|line )(\d+)", one)] for one in told],
            [[repeat["loop"]["at"]["line"] for repeat in one["repeats"]] for one in refetches],
        )

    def test_every_filter_compares_with_the_minimum(self):
        for option, tensors in [
            ("--einsum=Out", {"Second", "Out"}),
            ("--tensor=Image", {"Image"}),
            ("--component=WeightPad", {"First", "Second"}),
        ]:
            rows = self.report("explain", *CONVOLUTIONS, option)["compulsory"]
            self.assertEqual({row["tensor"] for row in rows}, tensors)

    def test_traffic_that_no_loop_repeats(self):
        design = [TEACHING, self.write("design.yaml", READ_TWICE)]
        self.assert_consistent(*design)
        text = self.polyfuse("explain", *design).stdout
        self.assertRegex(text, r"Dram +X +16 +8 +2x +8 in P \+ 8 in Q\n")
        self.assertRegex(text, r"Dram +P +16 +0 .*fusion could keep it out\n")
        self.assertRegex(text, r"Dram +Q +8 +8 +1x\n")

    def test_what_bounds_the_latency(self):
        self.assertIn(
            "Dram does 3,072 reads and 512 writes, 57.1% for B", self.polyfuse("explain", *MATMUL).stdout
        )
        # Without a spatial loop, one lane of eight works.
        serial = self.edited(MATMUL[1], "  - !Spatial", "  # !Spatial")
        text = self.polyfuse("explain", TEACHING, serial).stdout
        self.assertIn("Mac takes 16,384 steps with on average 12.5% of its 8 instances busy", text)

    def test_less_traffic_helps_where_the_costs_are_silent(self):
        fast = (TOP / TEACHING).read_text().replace("100e-12, throughput: 1e9", "0, throughput: 1e12")
        free = self.write("free.yaml", re.sub(r"energy: \S+e-12", "energy: 0", fast))
        text = self.polyfuse("explain", free, self.weights[1]).stdout
        self.assertIn("latency unchanged; fills and drains 27,008 -> 3,200", text)

    def test_a_change_that_breaks_a_constraint_is_not_suggested(self):
        mapping = self.write(
            "no_row.yaml", WEIGHTS.replace("  - !Storage {component: Buffer, tensors: [I]}\n", "")
        )
        for limit, moves in ((64, 1), (8, 0)):
            rule = f'tensors: {{tile_shape: [{{expression: n, operator: "<=", value: {limit}}}]}}'
            design = [self.edited(TEACHING, "name: Buffer\n", f"name: Buffer\n    {rule}\n"), mapping]
            self.assertEqual(self.report("evaluate", *design)["constraint_violations"], [])
            self.assertEqual(len(self.moves_of_weights(*design)), moves)

    def test_on_a_gpu_a_change_keeps_the_kernels(self):
        self.write("a100.yaml", (TOP / "configs/gpu/arch/a100.yaml").read_text())
        design = [str(self.folder / "a100.yaml"), self.write("kernel.yaml", GPU_SUMS)]
        explanation = self.assert_consistent(*design)
        self.assertTrue(explanation["keeps_kernels"])
        kept = [one["description"] for one in explanation["suggestions"]]
        self.assertNotEqual(kept, [])
        for one in explanation["suggestions"]:
            changed = self.write("changed.yaml", GPU_SUMS.split("mapping:")[0] + one["mapping"])
            self.polyfuse("emit", design[0], changed, "-o", self.folder / "kernels")
        # Two copies of the workload have no kernels anyway, so there the changes are listed with the reason.
        twice = self.report("explain", *design, "--set=COPIES=2")
        self.assertFalse(twice["keeps_kernels"])
        self.assertTrue(all(one["emit_refusal"] for one in twice["suggestions"]))
        self.assertNotIn(twice["suggestions"][0]["description"], kept)
        self.assertIn("     emit refuses it: ", self.polyfuse("explain", *design, "--set=COPIES=2").stdout)

    def test_a_mapping_that_does_not_fit_gets_a_change_that_does(self):
        explanation = self.assert_consistent(*MATMUL, "--set=buffer_bytes=200", status=1)
        self.assertNotEqual(explanation["suggestions"], [])

    def test_halos_are_recomputed_or_retained(self):
        (work,) = self.report("explain", *CONVOLUTIONS, "--set=KEEP=False", "--einsum", "Mid")["computes"]
        self.assertEqual([(one["loop"]["variable"], one["count"]) for one in work["repeats"]], [("p", 2016)])
        # Three tiles of 16 columns, each of which has two rows of the one before.
        retaining = self.edited(
            CONVOLUTIONS[1], "Global, tensors: [Image]", "Global, retain: true, tensors: [Image]"
        )
        text = self.polyfuse("explain", CONVOLUTIONS[0], retaining, "--tensor", "Image").stdout
        self.assertIn("64  retained from the visit before", text)
        self.assertIn("multicast", text)

    def test_the_terms_add_up_and_the_gains_are_real(self):
        for command in all_example_commands():
            self.assert_consistent(*command[1:])
        self.assert_consistent(*self.weights, "--set=COPIES=3")
        self.assert_consistent(self.unpriced_architecture(), MATMUL[1])
        self.assert_consistent("configs/gpu/matmul_w4a16.yaml")

    def test_copies_and_tolls(self):
        explanation = self.assert_consistent(self.write("design.yaml", COPY_AND_TOLL))
        roles = {transfer["role"] for account in explanation["accounts"] for transfer in account["transfers"]}
        self.assertLessEqual({"copy", "toll_down", "toll_up"}, roles)
        rows = {row["tensor"]: (row["moved"], row["minimum"]) for row in explanation["compulsory"]}
        # The result is written twice and read back once.
        self.assertEqual(rows, {"Far": (4, 4), "W": (24, 24), "O": (18, 6)})

    def test_the_checker_finds_a_wrong_term_and_a_wrong_gain(self):
        good = self.assert_consistent(*MATMUL)
        for spoil in (
            lambda one: one["accounts"][0]["transfers"][0]["terms"][0].update(values=1),
            lambda one: one["accounts"].pop(0),
            lambda one: one["refetches"][0]["repeats"][0].update(count=1),
            lambda one: one["refetches"].pop(0),
            lambda one: one["compulsory"][0].update(moved=4096),
            lambda one: one["tiles"][-1].update(visits=1),
            lambda one: one["accounts"][0]["transfers"][0].update(tile=1),
            lambda one: one["suggestions"][0].update(mapping=one["suggestions"][1]["mapping"]),
            lambda one: one["suggestions"][0]["figures"].update(energy=1e-9),
        ):
            bad = copy.deepcopy(good)
            spoil(bad)
            self.assertNotEqual(check(str(PROGRAM), absolute(MATMUL), bad), [])

    def test_wrong_filters(self):
        self.assertIn(
            "did you mean 'Buffer'", self.polyfuse("explain", *MATMUL, "--component=Bufer", status=2).stderr
        )
        unused = self.polyfuse("explain", *CONVOLUTIONS, "--einsum=Out", "--tensor=Image", status=2)
        self.assertIn(
            "is a container", self.polyfuse("explain", *MATMUL, "--component=Array", status=2).stderr
        )
        self.assertIn("does not use tensor 'Image' for einsum 'Out'", unused.stderr)


if __name__ == "__main__":
    unittest.main()
