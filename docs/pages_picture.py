"""Makes pages.png from the top of a page. usage: pages_picture.py POLYFUSE [PICTURE]"""

import io
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

ROOT = Path(__file__).resolve().parents[1]
DESIGN = ["configs/arch/eyeriss_like.yaml", "configs/examples/fused_convolutions.yaml"]
WIDTH = 1240


def screenshot(path: Path) -> Image.Image:
    """Down to the charts of energy and latency, at the second step."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": WIDTH, "height": 1400})
        page.goto(path.as_uri())
        slider = page.get_by_label("Step", exact=True)
        slider.fill("1")
        slider.blur()
        bottom = page.locator("#energy").evaluate("card => card.getBoundingClientRect().bottom")
        picture = page.screenshot(clip={"x": 0, "y": 0, "width": WIDTH, "height": bottom + 11})
    return Image.open(io.BytesIO(picture)).convert("RGB")


with tempfile.TemporaryDirectory() as folder:
    written = Path(folder) / "page.html"
    command = [str(Path(sys.argv[1]).resolve()), "evaluate", *DESIGN, "--html", str(written)]
    subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.DEVNULL)
    few_colours = screenshot(written).quantize(256, Image.Quantize.MEDIANCUT, dither=Image.Dither.NONE)
few_colours.save(sys.argv[2] if len(sys.argv) > 2 else ROOT / "docs/pages.png", optimize=True)
