"""The figures of the LoopTree tutorial, from the folder that POLYFUSE_LOOPTREE_TUTORIAL names."""

import os
import sys
import unittest
from pathlib import Path

import test_writing

FOLDER = os.environ.get("POLYFUSE_LOOPTREE_TUTORIAL")
SKIPPED = 77


class Tutorial(test_writing.WritingTest):
    def check(self, mapping, reads, writes):
        names = ("two_fc.workload.yaml", "architecture.yaml", f"{mapping}.mapping.yaml")
        files = [Path(FOLDER).resolve() / name for name in names]
        einsums = self.report("evaluate", *files)["einsums"].values()
        traffic = [counts for einsum in einsums for counts in einsum["actions"]["MainMemory"].values()]
        self.assertEqual(sum(einsum["computes"] for einsum in einsums), 1_048_576)
        self.assertEqual(sum(counts["read"] for counts in traffic), reads)
        self.assertEqual(sum(counts["write"] for counts in traffic), writes)
        self.assert_round_trip(*files)

    def test_layer_by_layer(self):
        self.check("layer-by-layer", reads=24_576, writes=16_384)

    def test_fused(self):
        self.check("fused", reads=16_384, writes=8_192)


if __name__ == "__main__":
    if not FOLDER:
        print("Skipped: POLYFUSE_LOOPTREE_TUTORIAL is not set.")
        sys.exit(SKIPPED)
    unittest.main()
