"""The unit graph, as a browser shows it and as Graphviz reads its dot file."""

import colorsys
import re

import numpy as np
import pygraphviz
import pytest

import pir
from pir.views.diagrams.annotations import annotate
from pir.views.diagrams.link_graph import lay_out
from pir.views.layout import arrange as layouts
from pir.views.site import Subject, gsim_pages
from tests.pir.views.kernels import crossed, dot, line_of

DESIGNS = ["small", pytest.param("full_chip", marks=pytest.mark.compiled)]
HUES = {"red": 0, "yellow": 52, "green": 130, "cyan": 182, "blue": 216}
EDGES = """edges => Object.fromEntries(edges.map(edge => [edge.id, {
    label: edge.querySelector(".label").textContent,
    notes: edge.querySelector(".notes").textContent.trim(),
    width: parseFloat(getComputedStyle(edge.querySelector(".line")).strokeWidth),
    colour: getComputedStyle(edge.querySelector(".line")).stroke,
}]))"""


def colour_name(css):
    hue, lightness, saturation = colorsys.rgb_to_hls(
        *(int(n) / 255 for n in re.findall(r"\d+", css))
    )
    if lightness == 1 or saturation < 0.3:
        return "white" if lightness == 1 else "grey"
    return min(HUES, key=lambda name: abs(HUES[name] - 360 * hue))


def unit_colour(unit):
    computes = any(context.ops for context in unit.contexts)
    fixed = {"pmu": "green", "mc": "cyan", "host": "white"}
    return fixed.get(unit.kind, "blue" if computes else "yellow")


def edges_of(page):
    return page.eval_on_selector_all(".edge", EDGES)


def counters_of(design):
    return {
        f"go{link.id}": design.run.state["modules"][f"go{link.id}"] for link in design.netlist.links
    }


def view_of(page):
    return [float(n) for n in page.get_attribute(".drawing", "viewBox").split()]


@pytest.mark.parametrize("name", DESIGNS)
def test_colours_names_and_bold_edges(visit, request, name):
    design = request.getfixturevalue(name)
    page = visit(design.graph("global.html"))
    nodes = page.eval_on_selector_all(
        ".node > rect",
        "all => all.map(it => [getComputedStyle(it).fill, it.parentNode.textContent])",
    )
    for unit, (fill, text) in zip(design.netlist.units, nodes, strict=True):
        assert colour_name(fill) == unit_colour(unit)
        assert all(variable in text for variable in unit.variables)
    edges = edges_of(page)
    assert {name: edge["label"] for name, edge in edges.items()} == {
        f"go{link.id}": str(link.id) for link in design.netlist.links
    }
    widths = {True: set(), False: set()}
    for link in design.netlist.links:
        widths[link.kind == "vector"].add(edges[f"go{link.id}"]["width"])
    assert min(widths[True]) >= 2 * max(widths[False])


@pytest.mark.parametrize("name", DESIGNS)
def test_search_then_hover_shows_the_line_and_count(visit, request, name):
    design = request.getfixturevalue(name)
    page = visit(design.graph("global.html"))
    link = [link for link in design.netlist.links if link.kind == "vector"][-1]
    source = design.run.design.blueprint.sources[link.file].splitlines()[link.line - 1].strip()
    count = f"count={counters_of(design)[f'go{link.id}']['active']}"
    page.fill("#search", f"go{link.id}")
    page.locator(f"#go{link.id} .label").first.hover()
    assert f":{link.line}  {source}" in page.inner_text("#tooltip")
    assert count in page.inner_text("#tooltip")
    node = page.locator(f'[data-node="{link.source}"] text').first
    node.hover()
    assert f"go{link.id}: {count}" in page.inner_text("#tooltip")
    assert f".py:{design.netlist.units[link.source].line} " in page.inner_text("#tooltip")


@pytest.mark.parametrize("name", DESIGNS)
def test_both_formats_after_success(visit, request, name):
    design = request.getfixturevalue(name)
    page = visit(design.graph("gsim.html"))
    edges = edges_of(page)
    for link, counters in counters_of(design).items():
        shown = re.fullmatch(r"a:(.*)% !v:(.*)% !r:(.*)%", edges[link]["notes"]).groups()
        measured = [
            100 * counters[key] / design.run.cycles for key in ("active", "starve", "stall")
        ]
        assert [float(n) for n in shown] == pytest.approx(measured, abs=0.501)
    page.click("#format [value=cycle]")
    edges = edges_of(page)
    for link, counters in counters_of(design).items():
        assert edges[link]["notes"] == f"[{counters['active']}]"
        assert colour_name(edges[link]["colour"]) == "green"


def test_a_deadlock_shows_how_each_link_ended(visit, stuck):
    edges = edges_of(visit(stuck.graph("gsim.html")))
    colours = {link: colour_name(edge["colour"]) for link, edge in edges.items()}
    for link, counters in counters_of(stuck).items():
        assert edges[link]["notes"].startswith(f"[{counters['active']}]")
        assert (colours[link] == "green") == (counters["active"] == counters["expected"])
    by_line = {(link.line, colours[f"go{link.id}"]) for link in stuck.netlist.links}
    assert (line_of(crossed, "values.put"), "yellow") in by_line
    assert (line_of(crossed, "last.get"), "red") in by_line
    assert set(colours.values()) == {"green", "yellow", "red"}


def test_a_link_with_no_known_count_is_green_if_its_sender_finished():
    source = np.arange(2000, dtype=np.int32)[::-1].copy()
    with pytest.raises(pir.Deadlock) as caught:
        pir.simulate(crossed, source, source * 0, 2000, config=pir.Config(net="p2p"), search=True)
    run = caught.value.run
    subject = Subject(run.design.blueprint, state=run.state)
    links = [link for link in run.design.blueprint.netlist.links if link.id not in subject.expected]
    searching = [link for link in links if link.line == line_of(crossed, "+= source[")]
    assert {annotate(subject, link.id, "cycle").tone for link in searching} == {"complete"}


def test_the_finding_is_marked_in_the_graph_and_the_source(visit, small, tmp_path):
    blueprint = small.run.design.blueprint
    lines = [line_of(dot, "tb[:m]"), line_of(dot, "total +=")]
    shares = zip(lines, (0.75, 0.25), strict=True)
    report = {
        "verdict": "dram-bound",
        "summary": ["It waits for `<b>`."],
        "advice": "Use more channels.",
        "edges": [1],
        "lines": [{"file": blueprint.file, "line": line, "share": part} for line, part in shares],
    }
    subject = Subject(blueprint, lay_out(blueprint), state=small.run.state, report=report)
    html = gsim_pages(subject)["pir/out/dot/gsim.html"]
    (tmp_path / "gsim.html").write_text(html, encoding="utf-8")
    page = visit(tmp_path / "gsim.html")
    assert page.locator("#finding p").all_inner_texts() == [
        "It waits for <b>.",
        "Use more channels.",
    ]
    assert page.locator(".row.blamed i").all_inner_texts() == [str(line) for line in lines]
    assert page.locator(".row.blamed .share").all_inner_texts() == ["75%", "25%"]
    assert page.get_attribute(".edge.blamed", "id") == "go1"
    page.click("#finding .chip")
    assert page.get_attribute(".edge.selected", "id") == "go1"
    with pytest.raises(pir.ConfigError, match="pct or cycle"):
        gsim_pages(subject, "percent")


def test_pan_zoom_and_selection(visit, small):
    page = visit(small.graph("global.html"))
    fitted = view_of(page)
    page.click("#zoom-in")
    zoomed = view_of(page)
    assert zoomed[2] == pytest.approx(fitted[2] / 1.5)
    page.mouse.move(300, 300)
    page.mouse.down()
    page.mouse.move(400, 300)
    page.mouse.up()
    assert view_of(page)[0] < zoomed[0] and view_of(page)[1:] == zoomed[1:]
    page.click("#zoom-fit")
    assert view_of(page) == fitted
    page.locator(".node.dram").first.click()
    assert "[i : i + m]" in page.inner_text(".row.selected")
    page.click(".row:has-text('ta = pir.sram')")
    assert set(page.locator(".node.selected text:first-of-type").all_text_contents()) == {"ta"}


def test_every_edge_of_a_folded_graph_can_be_found(visit, small, tmp_path, monkeypatch):
    monkeypatch.setattr(layouts, "MOST_PLACED_NODES", 0)
    blueprint = small.run.design.blueprint
    pages = gsim_pages(Subject(blueprint, lay_out(blueprint), state=small.run.state))
    (tmp_path / "gsim.html").write_text(pages["pir/out/dot/gsim.html"], encoding="utf-8")
    page = visit(tmp_path / "gsim.html")
    assert page.locator(".node:not([hidden])").count() == 0
    page.locator(".fold", has_text=f"kernels.py:{line_of(dot, 'for j')}").click()
    assert 0 < page.locator(".node:not([hidden])").count() < len(small.netlist.units)
    for link in small.netlist.links:
        page.fill("#search", str(link.id))
        assert page.locator(f"#go{link.id} .label").first.is_visible()


def test_the_dot_file_has_every_unit_and_link(small):
    graph = pygraphviz.AGraph(small.graph("global.dot"))
    for number, unit in enumerate(small.netlist.units):
        assert unit_colour(unit) in graph.get_node(f"n{number}").attr["fillcolor"]
    drawn = {(*edge, edge.attr["label"], edge.attr["style"] == "bold") for edge in graph.edges()}
    assert drawn == {
        (f"n{link.source}", f"n{sink.unit}", str(link.id), link.kind == "vector")
        for link in small.netlist.links
        for sink in link.sinks
    }


def test_before_a_run_only_counts_that_need_no_argument_are_known(small):
    before = Subject(small.run.design.blueprint).expected
    after = Subject(small.run.design.blueprint, state=small.run.state).expected
    assert set(before.values()) == {1}
    assert before.items() < after.items()


def test_finer_graphs_have_every_context_and_operation(small):
    contexts = [context for unit in small.netlist.units for context in unit.contexts]
    graph = pygraphviz.AGraph(small.graph("contexts.dot"))
    assert {each.name for each in contexts} <= {n.attr["label"].split("\\n")[0] for n in graph}
    assert {edge.attr["id"] for edge in graph.edges()} == set(counters_of(small))
    graph = pygraphviz.AGraph(small.graph("operations.dot"))
    assert len(graph.subgraphs()) == len(contexts)
    products = sum(op.opcode == "fmul" for each in contexts for op in each.ops)
    assert sum("= fmul" in node.attr["label"] for node in graph) == products > 0
