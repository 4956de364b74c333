"""The pages about the program, the chip and a notebook's values, in a real browser."""

import random
import re
import runpy
from itertools import pairwise

import numpy as np
import pygraphviz
import pytest

import pir
from tests.pir.views.kernels import dot, line_of


def pages_in(folder):
    return sorted(folder.rglob("*.html"))


def test_pages_link_to_each_other_in_light_and_dark(visit, small):
    paths = pages_in(small.folder)
    assert len(paths) == 8
    for path in paths:
        assert not re.search(r"https?:|@import|\bsrc=", path.read_text(encoding="utf-8"))
        page = visit(path)
        links = page.eval_on_selector_all("header nav a", "all => all.map(link => link.href)")
        assert sorted(links) == sorted(each.as_uri() for each in paths)
        for scheme, bright in (("dark", False), ("light", True)):
            page.emulate_media(color_scheme=scheme)
            ground = page.evaluate("getComputedStyle(document.body).backgroundColor")
            assert (int(re.search(r"\d+", ground)[0]) > 128) == bright
    page.click("#theme")
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") != ground
    page.evaluate("localStorage.clear()")


def test_from_a_source_line_to_its_device_code_and_back(visit, small):
    page = visit(small.info("stages.html"))
    page.click("#source .row:has-text('total += ta[j]')")
    for _ in range(page.locator(".collapsed").count()):
        page.locator(".collapsed .collapse").first.click()
    for pane in ("contexts", "units", "device"):
        assert page.locator(f"#{pane} .selected:has-text('fmul')").count() > 0
    assert "ta[j]" in page.locator("#program .selected").first.inner_text()
    page.locator("#device .row:has-text('stream ')").first.click(position={"x": 60, "y": 9})
    assert "[i : i + m]" in page.inner_text("#source .selected")


def test_panes_fold_collapse_resize_and_search(visit, small):
    page = visit(small.info("stages.html"))
    page.locator("#program [data-fold]").first.click()
    assert page.locator("#program .row").count() == 1
    page.fill("#search", "next total")
    assert "next total" in page.inner_text("#program .current")

    def width(pane):
        return page.locator(f"#{pane}").bounding_box()["width"]

    before, splitter = width("source"), page.locator(".splitter").first.bounding_box()
    page.mouse.move(splitter["x"] + 3, 400)
    page.mouse.down()
    page.mouse.move(splitter["x"] + 103, 400)
    page.mouse.up()
    assert width("source") == pytest.approx(before + 100, abs=3)
    page.click("#source .collapse")
    page.click("#contexts .collapse")
    assert width("contexts") < 40
    assert width("program") > page.viewport_size["width"] - 4 * 40


def test_a_pass_shows_what_it_changed(visit, small):
    page = visit(small.info("stages.html"))
    passes = small.run.design.blueprint.passes
    number = [each.name for each in passes].index("Parallelize")
    page.select_option("#passes", str(number))
    assert page.locator(".removed:has-text('for i')").count() == 1
    assert page.locator(".added:has-text('for i')").count() == 2
    assert page.locator(".added:has-text('def dot'), .removed:has-text('def dot')").count() == 0
    assert passes[number].purpose in page.inner_text("#difference")
    assert page.locator("#difference li").all_inner_texts() == passes[number].decisions


def test_common_lines_are_equal_and_in_order(visit, small):
    page, draw = visit(small.info("stages.html")), random.Random(0)
    for size in (0, 1, 5, 50, 5000):
        before = [draw.choice([n, n, -1, -2]) for n in range(size)]
        after = [line if draw.random() < 0.9 else "new" for line in before if draw.random() < 0.9]
        pairs = page.evaluate(
            "([a, b]) => commonLines(a, b, 0, a.length, 0, b.length, [])", [before, after]
        )
        assert all(before[i] == after[j] for i, j in pairs)
        assert all(a[0] < b[0] and a[1] < b[1] for a, b in pairwise(pairs))
        assert len(pairs) >= 0.9 * sum(line != "new" for line in after)


def test_a_red_oval_opens_its_block(visit, small):
    page = visit(small.info("Top.html"))
    for index in "ij":
        oval = page.locator(".node:visible", has_text=f"for {index} in").locator("ellipse")
        assert oval.evaluate("it => getComputedStyle(it).fill") == "rgb(220, 53, 69)"
        oval.locator("..").click()
        page.mouse.move(0, 0)
        page.wait_for_selector(f"#trail a:has-text('for {index} in')")
    assert "ta[j]" in page.locator(".node.memory:visible").first.text_content()
    page.go_back()
    page.wait_for_selector(".node:visible:has-text('ta = sram')")
    page.click("#trail a >> nth=0")
    page.wait_for_selector(".node:visible:has-text('return')")


def test_the_loop_tree_expands(visit, small):
    page = visit(small.info("controller_tree.html"))
    outer, inner = (page.locator("summary", has_text=f"for {index} in") for index in "ij")
    page.click("#collapse")
    assert not inner.is_visible()
    outer.click()
    assert re.search(r"par=2 copies\s+overlapped", outer.inner_text())
    assert re.search(r"par=16 lanes\s+pipelined", inner.inner_text())
    assert "sram f32[64]" in page.inner_text(".store:has-text('ta')")
    assert page.locator(".cycles").first.inner_text().strip() == f"{small.run.cycles:,}"
    assert 0 < int(inner.locator(".cycles").inner_text().replace(",", "")) <= small.run.cycles
    inner.locator("a").click()
    assert page.inner_text("#source .selected i") == str(line_of(dot, "for j"))


def test_the_floor_plan_shows_sites_routes_and_load(visit, small):
    page = visit(small.info("floorplan.html"))
    corners = page.eval_on_selector_all(".node", "all => all.map(it => it.getBoundingClientRect())")
    units = small.netlist.units
    tiles = [
        (unit.site, box) for unit, box in zip(units, corners, strict=True) if unit.kind != "host"
    ]
    assert sorted(tiles, key=lambda t: t[0]) == sorted(tiles, key=lambda t: (t[1]["x"], t[1]["y"]))
    busy = page.eval_on_selector_all(
        ".edge", "all => all.map(it => [it.id, Number(it.style.getPropertyValue('--busy'))])"
    )
    modules, links = small.run.state["modules"], small.netlist.links
    shares = {f"go{k.id}": modules[f"go{k.id}"]["active"] / small.run.cycles for k in links}
    assert dict(busy) == pytest.approx(shares, abs=0.001)


@pytest.mark.compiled
def test_a_full_chip_keeps_its_pages_light(visit, full_chip):
    for path in pages_in(full_chip.folder):
        page = visit(path)
        page.fill("#search", "result")
        drawn = "all => all.filter(it => getComputedStyle(it).display !== 'none').length"
        assert page.eval_on_selector_all("svg:not([hidden]) text, .row", drawn) < 2000
    page = visit(full_chip.info("stages.html"))
    last = full_chip.netlist.links[-1].id
    page.fill("#search", f"link go{last}:")
    page.press("#search", "Shift+Enter")
    assert f"link go{last}:" in page.inner_text("#device .current")


def test_a_notebook_shows_the_graph_and_a_summary(visit, small, tmp_path):
    for shown, summary in ((small.run.design, " PCU"), (small.run, f"{small.run.cycles:,} cycles")):
        (tmp_path / "cell.html").write_text(shown._repr_html_(), encoding="utf-8-sig")
        page = visit(tmp_path / "cell.html")
        assert summary in page.inner_text("p")
        frame = page.frame_locator("iframe")
        frame.locator(".node.dram").first.click()
        assert frame.locator(".node").count() == len(small.netlist.units)
        assert "[i : i + m]" in frame.locator(".row.selected").first.inner_text()


HOSTILE_TEXT = "</script><b id=injected>'\\\" &amp; {x} <!--<script> \\\\"
HOSTILE_KERNEL = f"""
import pir

@pir.kernel
def größe(graph, n):
    node = pir.trace("</title>")
    for edge in range(n):
        node.trace_string("{HOSTILE_TEXT}")
        graph[edge] += 1  # {HOSTILE_TEXT}
"""


def test_hostile_names_stay_text(visit, tmp_path):
    file = tmp_path / 'k:1 "a" <b>.py'
    file.write_text(HOSTILE_KERNEL, encoding="utf-8")
    config = pir.Config(gendir=tmp_path / "gen", dot=True, vdot=True)
    kernel = runpy.run_path(str(file))["größe"]
    run = pir.simulate(kernel, np.zeros(8, np.int32), 8, config=config)
    (tmp_path / "gen/cell.html").write_text(run._repr_html_(), encoding="utf-8-sig")
    for path in pages_in(tmp_path / "gen"):
        frame = visit(path).frames[-1]
        assert frame.locator("#injected").count() == 0
        assert frame.locator("script").count() == 1
        assert frame.inner_text("h1") == "größe"
        if path.name != "controller_tree.html":
            assert frame.inner_text(".file") == file.name
            assert frame.inner_text(".row:has-text('graph[edge] += 1')").endswith(HOSTILE_TEXT)
    paths = sorted((tmp_path / "gen").rglob("*.dot"))
    assert len(paths) == 4
    for path in paths:
        drawing = pygraphviz.AGraph(path).draw(format="svg", prog="dot").decode()
        assert "k:1 &quot;a&quot; &lt;b&gt;.py:9" in drawing
        assert "<b" not in drawing
