import random

from pir.views.pages.pareto import pareto_front, pareto_page


def row(op, cycles, pcu, status="passed"):
    return dict(op=op, status=status, cycles=cycles, pcu=pcu, pmu="1", dag="0", verdict="balanced")


def test_the_front_is_what_nothing_beats():
    draw = random.Random(0)
    for _ in range(50):
        costs = {(draw.randrange(12), draw.randrange(12)) for _ in range(20)}
        unbeaten = [a for a in costs if all(b == a or b[0] > a[0] or b[1] > a[1] for b in costs)]
        assert pareto_front(list(costs)) == sorted(unbeaten)


def test_a_sweep_may_have_no_finished_point():
    assert "No point finished" in pareto_page([row(1, "", "", "failed")], ["op"], "Dot")
    assert "No point finished" in pareto_page([], ["op"], "Dot")


def test_the_page_marks_the_front_and_filters(visit, tmp_path):
    rows = [row(1, "900", "2"), row(2, 500, 4), row("<b>", 600, 9), row(8, 10, 1, "deadlock")]
    (tmp_path / "sweep.html").write_text(pareto_page(rows, ["op"], "</title>"), encoding="utf-8")
    page = visit(tmp_path / "sweep.html")
    assert page.locator(".point").count() == 3
    assert page.locator("tr.best td:first-child").all_inner_texts() == ["2", "1"]
    slow, fast = (page.locator(".point.best circle").nth(n).bounding_box() for n in (0, 1))
    assert slow["x"] < fast["x"] and slow["y"] < fast["y"]
    page.fill("#search", "op=<b>")
    assert page.locator("td:first-child:visible").all_inner_texts() == ["<b>"]
