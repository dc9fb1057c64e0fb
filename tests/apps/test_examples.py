"""The files in configs/ do what their comments say, and the manual shows what the program prints."""

import re
import shlex
import unittest

from program import ROOT, ProgramTest, all_example_commands, example_commands


def holder(report, component, tensor):
    (found,) = [h for h in report["holders"] if (h["component"], h["tensor"]) == (component, tensor)]
    return found


class Examples(ProgramTest):
    def reports(self, name):
        return [self.report(*command) for command in example_commands(ROOT / f"configs/examples/{name}.yaml")]

    def test_every_file_is_in_some_command(self):
        named = {word for command in all_example_commands() for word in command if word.endswith(".yaml")}
        self.assertEqual(named, {str(path.relative_to(ROOT)) for path in ROOT.glob("configs/**/*.yaml")})

    def test_all_engines_give_one_report_without_warnings(self):
        for command in all_example_commands():
            with self.subTest(command):
                report = self.report(*command)
                self.assertEqual(report["warnings"], [])
                self.assertEqual(self.report(*command, "--engine", "isl"), report)
                self.assertEqual(self.report(*command, "--engine", "simulate"), report)

    def test_tables_are_narrow_enough(self):
        for command in all_example_commands():
            for verb in ("evaluate", "describe"):
                lines = self.polyfuse(verb, *command[1:]).stdout.splitlines()
                self.assertLessEqual(max(map(len, lines)), 100, command)

    def test_matmul(self):
        even, ragged = self.reports("matmul")
        self.assertEqual(holder(even, "Buffer", "B")["fills"], 4 * 512)
        self.assertEqual(holder(ragged, "Buffer", "B")["fills"], 3 * 512)
        # A, B and C cross to or from Dram. The eight lanes share each value of A.
        dram = 1024 + 4 * 512 + 512
        computes = 32 * 32 * 16
        buffer = dram + computes // 8 + computes + (2 * computes - 512)
        self.assertAlmostEqual(even["energy"] * 1e12, 100 * dram + 2 * buffer + computes)
        self.assertAlmostEqual(even["latency"] * 1e9, dram)

    def test_fused_mlp(self):
        fused, unfused = self.reports("fused_mlp")
        self.assertEqual(holder(fused, "Buffer", "Hidden")["tile"], 4 * 64)
        self.assertNotIn("Hidden", fused["einsums"]["Hidden"]["actions"]["Dram"])
        self.assertEqual(unfused["einsums"]["Hidden"]["actions"]["Dram"]["Hidden"]["write"], 2048)
        self.assertEqual(unfused["einsums"]["Out"]["actions"]["Dram"]["Hidden"]["read"], 2048)

    def test_attention(self):
        causal, square = self.reports("attention")
        self.assertEqual(causal["einsums"]["Probs"]["computes"], 528)
        self.assertEqual(square["einsums"]["Probs"]["computes"], 1024)
        self.assertEqual(holder(causal, "Buffer", "K")["fills"], 10 * 8 * 8)
        self.assertEqual(holder(square, "Buffer", "K")["fills"], 16 * 8 * 8)

    def test_shared_qkv(self):
        (report,) = self.reports("shared_qkv")
        shared = holder(report, "Shared", "X")
        self.assertEqual((shared["einsums"], shared["fills"]), (["Q", "K", "V"], 512))

    def test_fused_convolutions(self):
        kept, recomputed = self.reports("fused_convolutions")
        row = 4 * 14 * 3 * 3
        self.assertEqual(kept["einsums"]["Mid"]["computes"], (6 + 4 + 4) * row)
        self.assertEqual(kept["einsums"]["Mid"]["recomputes"], 0)
        self.assertEqual(recomputed["einsums"]["Mid"]["computes"], (6 + 6 + 6) * row)
        self.assertEqual(recomputed["einsums"]["Mid"]["recomputes"], 2016)

    def test_the_benchmark_chain_keeps_its_intermediates_out_of_dram(self):
        report = self.report("evaluate", "configs/arch/teaching.yaml", "bench/chain.yaml", "--set=LENGTH=320")
        self.assertEqual(len(report["einsums"]), 320)
        self.assertEqual(list(report["einsums"]["T160"]["actions"]["Dram"]), ["W159"])


class Manual(ProgramTest):
    def test_console_blocks_are_real_output(self):
        for page in ("README.md", "docs/command-line.md"):
            pattern = r"^```console\n\$ build/bin/polyfuse (.*?)\n(.*?)^```"
            blocks = re.findall(pattern, (ROOT / page).read_text(), re.M | re.S)
            self.assertNotEqual(blocks, [], page)
            for command, shown in blocks:
                with self.subTest(command):
                    if command.endswith(" >/dev/null"):
                        printed = self.polyfuse(*shlex.split(command)[:-1], status=1).stderr
                    else:
                        printed = self.polyfuse(*shlex.split(command)).stdout
                    self.assertEqual(printed, shown)


if __name__ == "__main__":
    unittest.main()
