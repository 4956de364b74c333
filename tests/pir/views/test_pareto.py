import random
from xml.etree import ElementTree

from pir.views.pages.pareto import pareto_page


def row(op, cycles, pcu, status="passed", app="Dot"):
    figures = dict(cycles=cycles, pcu=pcu, pmu=1, dag=0, joules=pcu * cycles * 1e-6)
    return dict(app=app, op=op, status=status, chip_mm2=9.0, used_mm2=pcu / 2, **figures)


def opened(visit, tmp_path, rows):
    (tmp_path / "sweep.html").write_text(pareto_page(rows, ["op"], "</title>"), encoding="utf-8")
    return visit(tmp_path / "sweep.html")


def front(page):
    return page.locator("tr.best td:nth-child(3)").all_inner_texts()


def test_the_front_is_what_nothing_beats_and_all_of_it_is_labelled(visit, tmp_path):
    draw = random.Random(0)
    costs = [(100 - 3 * n + draw.randrange(9), 1 + n + draw.randrange(3)) for n in range(30)]
    page = opened(visit, tmp_path, [row(n, *cost) for n, cost in enumerate(costs)])
    unbeaten = [a for a in costs if all(b == a or b[0] > a[0] or b[1] > a[1] for b in costs)]
    assert front(page) == [str(n) for n, cost in enumerate(costs) if cost in unbeaten]
    assert page.locator(".number-label").count() == len(unbeaten)
    assert all(f"op={n}" in page.locator("#plot").text_content() for n in front(page))


def test_a_sweep_may_have_no_finished_point(visit, tmp_path):
    assert "No point finished" in opened(visit, tmp_path, [row(1, 0, 0, "failed")]).content()
    assert "No point finished" in pareto_page([], ["op"], "Dot")


def test_the_reader_chooses_the_axes_filters_and_saves(visit, tmp_path):
    rows = [row(1, 900, 2), row(2, 500, 4), row("<b>", 600, 9), row(8, 10, 1, "deadlock")]
    page = opened(visit, tmp_path, rows)
    assert (page.locator(".point").count(), front(page)) == (3, ["1", "2"])
    slow, fast = (page.locator(".point.best").nth(n).bounding_box() for n in (0, 1))
    assert slow["x"] < fast["x"] and slow["y"] < fast["y"]
    page.select_option("#y", "microjoules")
    assert front(page) == ["1"]
    with page.expect_download() as download:
        page.click("#save")
    texts = "".join(ElementTree.parse(download.value.path()).getroot().itertext())
    assert "energy (µJ)" in texts and "op=<b>" in texts
    page.fill("#search", "op=<b>")
    assert page.locator("#points td:nth-child(3):visible").all_inner_texts() == ["<b>"]


def test_each_app_has_its_own_front_and_colour(visit, tmp_path):
    page = opened(visit, tmp_path, [row(1, 900, 2), row(2, 950, 3, app="Other")])
    assert front(page) == ["1", "2"]
    assert len({mark.get_attribute("fill") for mark in page.locator(".point path").all()}) == 2
