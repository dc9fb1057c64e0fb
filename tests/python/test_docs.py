"""The Python in the docs runs, and prints what they show."""

import contextlib
import doctest
import inspect
import io
import os
import re
import runpy
import unittest
from unittest import mock

import polyfuse
from program import ROOT
from support import PackageTest, skip_without


class Docs(PackageTest):
    def test_the_sessions_of_the_python_page(self):
        page = ROOT / "docs/python.md"
        text = page.read_text().replace("```", "")
        self.addCleanup(os.chdir, os.getcwd())
        os.chdir(self.folder)
        examples = doctest.DocTestParser().get_doctest(text, {}, page.name, str(page), 0)
        failed, attempted = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE).run(examples)
        self.assertEqual(failed, 0)
        self.assertGreater(attempted, 10)

    def test_the_python_page_has_every_name_and_argument(self):
        names = set(polyfuse.__all__)
        for function in filter(inspect.isfunction, vars(polyfuse).values()):
            names |= inspect.signature(function).parameters.keys() - {"design"}
        shown = re.findall(r"`(?:polyfuse\.)?(\w+)[`(]", (ROOT / "docs/python.md").read_text())
        self.assertEqual(names - set(shown), set())

    def test_the_script_beside_accelforges(self):
        blocks = re.findall(
            r"```python\n(import polyfuse\n.*?)```", (ROOT / "docs/python.md").read_text(), re.S
        )
        self.addCleanup(os.chdir, os.getcwd())
        os.chdir(ROOT)
        names = {}
        exec(blocks[0], names)
        # What the script beside it gave with AccelForge 1.0.467.
        for energy, theirs in zip(
            names["table"]["energy"], [636.928, 856.064, 1075.2, 1294.336], strict=True
        ):
            self.assertAlmostEqual(energy * 1e9, theirs, places=3)

    def test_the_studies_give_their_tables_and_pictures(self):
        page = (ROOT / "docs/studies.md").read_text()
        for name in "attention", "halos":
            picture = self.folder / f"{name}.png"
            with (
                mock.patch("sys.argv", [name, str(picture)]),
                mock.patch.dict(os.environ, MPLBACKEND="Agg"),
                contextlib.redirect_stdout(io.StringIO()) as printed,
            ):
                runpy.run_path(str(ROOT / f"docs/studies/{name}.py"))
            self.assertIn(f"docs/studies/{name}.py\n{printed.getvalue()}```", page)
            self.assertTrue(picture.read_bytes().startswith(b"\x89PNG"))


if __name__ == "__main__":
    skip_without("matplotlib")
    unittest.main()
