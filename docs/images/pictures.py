"""Takes the pictures of the pages that the manual shows, or those with a given prefix."""

import contextlib
import shutil
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from playwright.sync_api import Browser, sync_playwright

import pir
from pir.flow.harness.registry import find_app


class Picture(NamedTuple):
    name: str
    app: str
    page: str
    height: int = 700
    scheme: str = "light"
    click: str = ""


PICTURES = [
    Picture("gsim", "GEMM_0", "pir/out/dot/gsim.html", 760),
    Picture("loops", "GEMM_0", "info/controller_tree.html", 770),
    Picture("stages", "DotProduct_0", "info/stages.html", 440, click=".row:has-text('+=') i"),
    Picture("floorplan", "Kmeans_9", "info/floorplan.html", scheme="dark"),
    *(
        Picture(f"debug_{name.lower()}", f"Teach{name}_0", "pir/out/dot/gsim.html", 780)
        for name in ("Deadlock", "Dram", "Retiming", "Imbalanced", "Recurrence", "Network")
    ),
]


def take(picture: Picture, browser: Browser, root: Path) -> None:
    folder = root / picture.name
    case = find_app(picture.app).case()
    config = pir.Config(gendir=folder, dot=True)
    with contextlib.suppress(pir.Deadlock):
        pir.simulate(case.kernel, *case.args, config=config, **case.params)
    page = browser.new_page(viewport={"width": 1360, "height": picture.height})
    page.emulate_media(color_scheme="dark" if picture.scheme == "dark" else "light")
    page.goto((folder / picture.page).as_uri())
    if picture.click:
        page.locator(picture.click).first.click()
    page.screenshot(path=Path(__file__).with_name(f"{picture.name}.png"))


def take_sweep(browser: Browser, root: Path) -> None:
    grid = {"lanes": [8, 16], "pcu.stages": [4, 6], "sram.bytes": ["64KiB", "256KiB"]}
    apps = ["MatMul_0", "Softmax_0", "Heat_0"]
    pir.sweep(apps, grid | {"dram.tech": ["DDR4", "HBM2"]}, root / "chips.csv")
    page = browser.new_page()
    page.goto((root / "chips.html").as_uri())
    page.locator("#plot svg").screenshot(path=Path(__file__).with_name("sweep.png"))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for each in PICTURES:
            if each.name.startswith(tuple(sys.argv[1:]) or ""):
                take(each, chromium, Path(scratch))
        if "sweep".startswith(tuple(sys.argv[1:]) or ""):
            take_sweep(chromium, Path(scratch))
