"""The command search."""

import json
import os
import pty
import signal
import subprocess
import unittest

from jsonschema import Draft202012Validator
from program import PROGRAM, ROOT, TEACHING, ProgramTest

MLP = [TEACHING, "docs/examples/unmapped_mlp.yaml"]
SLOW = ["configs/arch/edge_npu.yaml", "configs/networks/vgg_front.yaml"]


class Search(ProgramTest):
    def test_the_report_is_that_of_the_written_file(self):
        winner = self.folder / "best.yaml"
        report = self.report("search", *MLP, "--objective=edp", "--pareto", "-o", winner)
        schema = json.loads((ROOT / "schema/evaluate.schema.json").read_text())
        self.assertEqual([error.message for error in Draft202012Validator(schema).iter_errors(report)], [])
        found = report.pop("search")
        self.assertEqual(report, self.report("evaluate", *MLP, winner))
        self.assertEqual((found["proven"], found["mapping"]), (True, winner.read_text()))
        self.assertIn(found["mapping"], [point["mapping"] for point in found["front"]])

    def test_text(self):
        self.assertRegex(self.polyfuse("search", *MLP).stdout, r"(?s)^mapping:.*\nEnergy .*\nProven best")
        self.assertRegex(self.polyfuse("search", *MLP, "--pareto", "traffic,buffer").stdout, "least energy")
        self.assertRegex(self.polyfuse("search", *MLP, "-o", "-").stdout, r"(?s)^# Found.*!Compute [^\n]*\n$")

    def test_no_file_is_written_without_a_mapping(self):
        winner = self.folder / "best.yaml"
        self.polyfuse("search", "docs/examples/too_tight.yaml", MLP[1], "-o", winner, status=1)
        self.assertFalse(winner.exists())

    def test_wrong_requests(self):
        for arguments, words in [
            ([*MLP, "--objective=enrgy"], "did you mean 'energy'"),
            ([*MLP, "--pareto=energy"], "unknown front"),
            ([*MLP, "--max-fused-loops=-1"], "0 or more"),
            ([*MLP, "--time-limit=nan"], "time limit"),
            (MLP[1:], "no architecture"),
            ([self.unpriced_architecture(), MLP[1]], "needs the energies"),
        ]:
            self.assertIn(words, self.polyfuse("search", *arguments, status=2).stderr)

    def test_more_fused_loops_than_it_tries_earn_a_warning(self):
        self.assertIn("at most 4 fused loops", self.polyfuse("search", *MLP, "--max-fused-loops=5").stderr)

    def test_a_mapper_section_earns_a_warning(self):
        section = self.write("mapper.yaml", "mapper: {max_fused_loops: 0}")
        self.assertIn("mapper.yaml:1: warning", self.polyfuse("search", *MLP, section).stderr)

    def test_ctrl_c_after_the_first_progress_gives_the_best_so_far(self):
        terminal, child_end = pty.openpty()
        self.addCleanup(os.close, terminal)
        command = [PROGRAM, "search", *SLOW, "--json", "--time-limit=600"]
        with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, stderr=child_end) as process:
            os.close(child_end)
            self.assertIn(b"einsum", os.read(terminal, 200))
            process.send_signal(signal.SIGINT)
            report = json.load(process.stdout)
        self.assertEqual((process.returncode, report["fits"]), (0, True))
        self.assertEqual(report["search"]["doubt"], "it was interrupted")

    def test_vgg_goes_depth_first_in_a_small_buffer(self):
        machine = self.write(
            "machine.yaml",
            """arch:
  nodes:
  - !Memory {name: Dram, size: inf, component_class: Dummy,
             actions: [{name: read, energy: 1}, {name: write, energy: 1}]}
  - !Memory {name: Sram, size: 8 * 2**20, component_class: Dummy, tensors: {keep: All}}
  - !Compute {name: Mac, component_class: Dummy}
""",
        )
        workload = self.write("vgg.yaml", (ROOT / SLOW[1]).read_text().split("\nmapping:")[0])
        weights = 9 * (3 * 64 + 64 * 64 + 64 * 128 + 128 * 128 + 128 * 256)
        report = self.report("search", machine, workload, "--max-fused-loops=1")
        self.assertEqual(report["energy"], 8 * (224 * 224 * 3 + weights + 56 * 56 * 256))

    def test_uneven_tiles_keep_the_rules_of_a_gpu(self):
        report = self.report(
            "search", "configs/gpu/arch/a100.yaml", "docs/tutorial/mlp.yaml", "--set=BITS=32"
        )
        self.assertLessEqual(report["memories"]["Registers"]["usage"], 0.5)
        self.assertEqual([one["used"] for one in report["fanouts"] if one["name"] == "Lanes"], [32])

    def test_gpu_winners_verify(self):
        for name in ["matmul", "fused_mlp", "attention"]:
            winner = self.folder / f"{name}.yaml"
            options = ["--set=GPU=h100", "--objective=latency", "--max-fused-loops=2", "-o", winner]
            self.polyfuse("search", f"configs/gpu/{name}.yaml", *options)
            self.assertIn("Verified", self.polyfuse("verify", winner).stdout)


if __name__ == "__main__":
    unittest.main()
