"""From the diagnosis to the hardware, and a run over time, in a browser."""

from dataclasses import replace

import numpy as np
import pytest

import pir
from pir.flow.harness.registry import builtin_apps
from pir.views.diagrams.link_graph import lay_out
from pir.views.layout import arrange
from pir.views.site import gsim_pages
from pir.views.subject import Subject
from tests.pir.views.conftest import Generated

TEACHING = [name for name in builtin_apps() if name.startswith("Teach")]
MARKED_IN_VIEW = """() => {
  const canvas = document.querySelector("#canvas").getBoundingClientRect();
  const boxes = all(".node.selected").map((x) => x.getBoundingClientRect());
  return boxes.length > 0 && boxes.every((box) => box.width > 0 && box.left >= canvas.left
    && box.right <= canvas.right && box.top >= canvas.top && box.bottom <= canvas.bottom);
}"""


@pytest.fixture(scope="module")
def generate(tmp_path_factory):
    made = {}

    def generated(name):
        if name not in made:
            folder, case = tmp_path_factory.mktemp(name), builtin_apps()[name].case()
            try:
                config = pir.Config(gendir=folder, dot=True)
                run = pir.simulate(case.kernel, *case.args, config=config, **case.params)
            except pir.Deadlock as stuck:
                run = stuck.run
            made[name] = Generated(run, folder)
        return made[name]

    return generated


def click_blamed_lines(page):
    rows = page.locator(".row.blamed").all()
    assert rows
    for row in rows:
        page.keyboard.press("Escape")
        page.evaluate("viewport().zoom(50, 300, 300)")
        row.locator("i").click()
        assert page.evaluate(MARKED_IN_VIEW), row.inner_text()


def drag_window(page, start, end):
    box = page.locator(".track.busy").bounding_box()
    page.mouse.move(box["x"] + start * box["width"], box["y"] + 5)
    page.mouse.down()
    page.mouse.move(box["x"] + end * box["width"], box["y"] + 5)
    page.mouse.up()


@pytest.mark.parametrize("name", TEACHING)
def test_every_blamed_line_marks_a_unit_in_view(visit, generate, name):
    click_blamed_lines(visit(generate(name).graph("gsim.html")))


def test_so_it_does_in_a_folded_graph(visit, generate, tmp_path, monkeypatch):
    run = generate("TeachImbalanced_0").run
    monkeypatch.setattr(arrange, "MOST_PLACED_NODES", 1)
    monkeypatch.setattr(arrange, "MOST_ROUTED_ARROWS", 1)
    subject = Subject(run.blueprint, state=run.state, report=run.report)
    subject = replace(subject, layout=lay_out(run.blueprint))
    assert subject.layout.folds
    (tmp_path / "gsim.html").write_text(gsim_pages(subject)["pir/out/dot/gsim.html"], "utf-8")
    click_blamed_lines(visit(tmp_path / "gsim.html"))


def test_a_design_with_sections_opens_on_an_overview(visit, tmp_path):
    @pir.kernel
    def layers(x):
        for shift in (1, 2, 3, 4):
            x = np.tanh(x @ x + shift)
        return x

    config = pir.Config(arch="tiny", gendir=tmp_path, dot=True)
    run = pir.simulate(layers, np.eye(16, dtype=np.float32), config=config)
    page = visit(tmp_path / "pir/out/dot/gsim.html")
    assert page.locator(".spans b").count() == len(run.state["sections"]) > 1
    assert page.locator("#roofline circle").count() == 1
    for number in range(len(run.state["sections"])):
        page.click(f"#sections a:text-is('section {number}')")
        click_blamed_lines(page)
        page.click("#format [value=cycle]")
        assert page.locator(f"#go{number * 100_000} tspan").first.text_content().startswith("[")
        drag_window(page, 0.3, 0.6)
        page.click("a:text-is('Overview')")


def test_a_window_shows_each_links_own_figures(visit, generate):
    stuck = generate("TeachDeadlock_0")
    windows, page = stuck.run.state["windows"], visit(stuck.graph("gsim.html"))
    whole = page.locator("#go6 tspan").all_text_contents()
    drag_window(page, 0.6, 0.9)
    assert page.locator("#go6 tspan").all_text_contents() == ["a:0%", "!v:0%", "!r:100%"]
    assert sum(windows["active"][6]) == 9
    drag_window(page, 0.5, 0.5)
    assert page.locator("#go6 tspan").all_text_contents() == whole
    page.click("#stops summary a")
    first = page.locator(".edge.current").get_attribute("id")
    idle = {name: each["cont_inactive"] for name, each in stuck.run.state["modules"].items()}
    assert idle[first] >= idle["go6"]


def test_a_deadlock_shows_in_the_graph_and_the_loops(visit, generate):
    stuck = generate("TeachDeadlock_0")
    assert "bypass" in visit(stuck.graph("gsim.html")).locator("#go6 .label").text_content()
    page = visit(stuck.info("controller_tree.html"))
    put = stuck.run.state["modules"]["go5"]["sent"]
    assert "deadlocked" in page.locator(".stopped").inner_text()
    assert page.locator("summary > span:nth-child(4)").nth(1).inner_text() == str(put)


def test_the_stages_of_a_loop_are_those_of_all_inside_it(visit, generate):
    page = visit(generate("TeachImbalanced_0").info("stages.html"))
    page.click('#source .row[data-at="0:19"]')
    counts = page.locator(".pane:not(#source, #difference) output").all_text_contents()
    assert counts and not any(count.startswith("0 of") for count in counts)


def test_back_undoes_a_step_within_a_page(visit, small):
    page = visit(small.info("stages.html"))
    page.select_option("#passes", "3")
    page.click("nav >> text=Loops")
    page.go_back()
    assert page.locator("#difference").is_visible()
    page.go_back()
    assert not page.locator("#difference").is_visible()
    page = visit(small.info("Top.html"))
    page.locator(".source .row", has_text="total +=").click()
    assert page.locator("#trail a").count() > 1
    page.go_back()
    assert page.url.endswith("Top.html")
    assert page.locator("#trail a").count() == 1


@pytest.mark.thorough
def test_a_full_chip_can_be_searched(visit, full_chip):
    for page in map(visit, (full_chip.graph("gsim.html"), full_chip.info("floorplan.html"))):
        page.fill("#search", "pcu1")
        assert page.locator(".current").get_attribute("data-name") == "pcu1"
        inner = next(link.id for link in full_chip.netlist.links if not link.route)
        page.fill("#search", str(inner))
        assert page.locator(".current").get_attribute("id") == f"go{inner}"
        page.fill("#search", "99999")
        assert page.locator("#found").text_content() == "0/0"
        page.click("#busiest summary small")
        page.locator("#busiest th a").nth(2).click()
        assert page.evaluate(MARKED_IN_VIEW)
    assert visit(full_chip.info("controller_tree.html")).locator(".store").count() < 10
