"""explain gives what the program gives, and its suggestions can be evaluated."""

import pickle
import unittest

import polyfuse
from program import ROOT
from support import TEACHING, PackageTest

MATMUL = [TEACHING, ROOT / "configs/examples/matmul.yaml"]
WORKLOAD = "workload: {rank_sizes: {M: 32, N: 96}, bits_per_value: 8, einsums: ['O[m] = I[m, n] * W[n]']}"
NODES = [
    {"!Storage": {"component": "Dram", "tensors": ["I", "W", "O"]}},
    {"!Temporal": {"rank_variable": "m", "tile_shape": 1}},
    {"!Storage": {"component": "Buffer", "tensors": ["W", "O"]}},
    {"!Compute": {"einsum": "O", "component": "Mac"}},
]
WEIGHTS = [TEACHING, WORKLOAD, {"mapping": {"nodes": NODES}}]


class Explain(PackageTest):
    def test_the_explanation_is_the_programs(self):
        for names in {}, {"tensor": "B"}, {"einsum": "C", "component": "Buffer"}:
            flags = [f"--{kind}={name}" for kind, name in names.items()]
            with self.subTest(flags=flags):
                explanation = polyfuse.explain(MATMUL, **names)
                self.assertEqual(dict(explanation), self.report("explain", *MATMUL, *flags))
                self.assertEqual(f"{explanation}\n", self.polyfuse("explain", *MATMUL, *flags).stdout)
                self.assertEqual(repr(explanation.report), repr(polyfuse.evaluate(MATMUL)))

    def test_the_cause_of_a_refetch_is_a_row(self):
        causes = polyfuse.explain(WEIGHTS, component="Dram").causes
        self.assertEqual(causes[["tensor", "loop", "values"]].to_numpy().tolist(), [["W", "m", 31 * 96]])
        none = polyfuse.explain(WEIGHTS, tensor="I").causes
        self.assertEqual((len(none), list(none)), (0, list(causes)))

    def test_a_suggestion_gives_its_figures(self):
        suggestions = polyfuse.explain(WEIGHTS).suggestions
        self.assertEqual({one.kind for one in suggestions}, {"move_holder", "retain"})
        for one in suggestions:
            changed = polyfuse.evaluate(TEACHING, WORKLOAD, one.mapping)
            self.assertEqual((changed.energy, changed.latency), (one.energy, one.latency))

    def test_a_loop_of_a_dict_goes_by_its_keys(self):
        explanation = polyfuse.explain(WEIGHTS)
        loop = "the loop over m (<dict 3>['mapping']['nodes'][1]"
        self.assertIn(loop, repr(explanation))
        self.assertTrue(any(loop in one.description for one in explanation.suggestions))
        self.assertIn("&lt;dict 3&gt;", explanation._repr_html_())

    def test_a_mapping_that_does_not_fit_says_why(self):
        explanation = polyfuse.explain(MATMUL, settings={"buffer_bytes": 200})
        self.assertFalse(explanation.report.fits)
        self.assertIn(explanation.report.reason, repr(explanation))
        self.assertEqual(pickle.loads(pickle.dumps(explanation)).suggestions, explanation.suggestions)

    def test_an_unknown_name(self):
        with self.assertRaisesRegex(polyfuse.InputError, "did you mean 'Buffer'"):
            polyfuse.explain(MATMUL, component="Bufer")


if __name__ == "__main__":
    unittest.main()
