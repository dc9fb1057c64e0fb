"""The command explain, against counts made by hand and against evaluate."""

import copy
import json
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

    def test_a_change_that_breaks_a_constraint_is_not_suggested(self):
        mapping = self.write(
            "no_row.yaml", WEIGHTS.replace("  - !Storage {component: Buffer, tensors: [I]}\n", "")
        )
        for limit, moves in ((64, 1), (8, 0)):
            rule = f'tensors: {{tile_shape: [{{expression: n, operator: "<=", value: {limit}}}]}}'
            design = [self.edited(TEACHING, "name: Buffer\n", f"name: Buffer\n    {rule}\n"), mapping]
            self.assertEqual(self.report("evaluate", *design)["constraint_violations"], [])
            self.assertEqual(len(self.moves_of_weights(*design)), moves)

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
        self.assertIn("does not use tensor 'Image' for einsum 'Out'", unused.stderr)


if __name__ == "__main__":
    unittest.main()
