"""A design with sections runs, fails, is saved and is looked at like any other."""

import csv
import re

import numpy as np
import pytest

import pir
from pir.flow.routing import routed
from tests.pir.passes.chip import agree, chip_file, ints

pytestmark = pytest.mark.compiled

TINY = {"arch": "tiny"}
APP = """
import numpy as np
import pir

@pir.kernel
def layers(x, w):
    for n in [*range(len(w))]:
        x = x @ w[n] % 7
    return x

@pir.app(dict(depth=6))
def Layers(depth):
    x, *w = np.random.default_rng(0).integers(0, 9, (depth + 1, 16, 16), dtype=np.int32)
    return pir.Case(layers, (x, np.array(w)))
"""
TEST = "test", "-a", "layers.py", "--arch", "tiny", "--gendir", "g"


def mixed(a, w):
    for shift in (1, 2, 3, 4, 5, 6):
        a = (a @ w + np.roll(a, shift, 1)) % 11
    return a


@pir.kernel
def long(a, w):
    a[:] = mixed(a, w)


@pir.kernel
def looped(a, w, times):
    total = 0
    for t in range(times):
        print("round", t, total)
        a[:] = mixed(a, w)
        total += a[t % 8, 0]
    print("over")
    return total


def turns(run):
    return [turn["section"] for turn in run.state["sections"]]


def test_the_cycles_cover_every_turn_and_each_load_but_the_first():
    run = agree(long, ints(8, 8), ints(8, 8), config=TINY | {"net": "hybrid"})
    every = run.state["sections"]
    assert turns(run) == list(range(len(every))) and len(every) > 1
    assert all(turn["load_cycles"] > 0 for turn in every)
    spent = sum(turn["cycles"] + turn["load_cycles"] for turn in every)
    assert run.cycles == spent - every[0]["load_cycles"] == every[-1]["start"] + every[-1]["cycles"]
    for name, module in run.state["modules"].items():
        assert module["active"] + module["inactive"] == every[module["section"]]["cycles"], name
    assert 0 < run.design.resources["pcu"] <= 8


def test_a_slower_load_costs_cycles(tmp_path):
    cycles = [
        agree(long, ints(8, 8), ints(8, 8), config={"arch": chip, "row": 4, "col": 4}).cycles
        for rate in (48, 1)
        for chip in [chip_file(tmp_path, f"load: {{bytes_per_cycle: {rate}}}")]
    ]
    assert cycles[1] > 5 * cycles[0]


@pytest.mark.parametrize("times", [0, 1, 3])
def test_the_host_runs_a_loop_around_sections(times, capsys):
    run = agree(looped, ints(8, 8), ints(8, 8), times, config=TINY)
    assert turns(run).count(1) == times
    direct = capsys.readouterr().out.splitlines()[: times + 1]
    assert run.printed.splitlines() == direct and direct[-1] == "over"


def test_both_engines_agree():
    fast, simpy = (
        agree(looped, ints(8, 8), ints(8, 8), 2, config=TINY | {"engine": engine}).state
        for engine in ("fast", "simpy")
    )
    assert (fast["sections"], fast["modules"]) == (simpy["sections"], simpy["modules"])


def test_an_error_in_a_later_section_names_its_line():
    @pir.kernel
    def late(a, w, i):
        return mixed(a, w)[i, 0]

    with pytest.raises(pir.RunError, match="9") as caught:
        pir.simulate(late, ints(8, 8), ints(8, 8), 9, config=pir.Config(**TINY))
    report = caught.value.run.report
    assert report["section"] > 0
    assert report["lines"][0]["line"] == late.__wrapped__.__code__.co_firstlineno + 2


def test_a_saved_design_runs_alike(tmp_path):
    a, w = ints(8, 8), ints(8, 8, seed=1)
    design = pir.compile(looped, a, w, 2, config=pir.Config(**TINY))
    design.save(tmp_path / "d.pir")
    first, second = (each.run(a.copy(), w, 2) for each in (design, pir.load(tmp_path / "d.pir")))
    assert (first.value, first.cycles) == (second.value, second.cycles)
    assert design.estimate(a, w, 1) == pytest.approx(design.run(a, w, 1).cycles, rel=0.3)


def test_the_daily_loop(desk):
    desk.write("layers.py", APP)
    ran = desk.pir(*TEST, "--what-if", "--debug")
    assert ran.status == 0 and re.search(r"Of \d sections, section \d takes", ran.text)
    state = desk.json("g/tungsten/logs/state.json")
    start = state["sections"][1]["start"]
    link = next(k for k, v in state["modules"].items() if v["section"] == 1 and v.get("sent"))

    desk.write("g/tungsten/script", f"logon {link}\nlog2files\nperfetto\nvcd {link}\nrun\n")
    for page in desk.path.glob("g/pir/out/dot/gsim*.html"):
        page.unlink()
    assert desk.pir("sim", "g").status == 0
    logs = desk.path / "g/tungsten/logs"
    cycles = [int(line.split()[0]) for line in (logs / f"{link}.log").read_text().splitlines()]
    assert len(cycles) == state["modules"][link]["sent"] and cycles[0] >= start
    assert link in (logs / "links.vcd").read_text()
    events = desk.json("g/tungsten/logs/timeline.json")["traceEvents"]
    assert max(event.get("args", {}).get("cycle", 0) for event in events) > start
    assert desk.pir("annotate", "g").status == 0
    assert link in (desk.path / "g/pir/out/dot/gsim_s1.html").read_text()

    assert desk.pir("sim", "g", "--max-cycles", start + 5).status == 1
    state = desk.json("g/tungsten/logs/state.json")
    assert (state["status"], state["cycle"]) == ("limit", start + 5)


def test_the_log_of_a_section_that_cannot_be_routed_is_kept(tmp_path):
    arch = tmp_path / "chip.yaml"
    arch.write_text("extends: tiny\nnetwork: {static: {wires: {vector: 0}}}")
    design = pir.compile(long, ints(8, 8), ints(8, 8), config=pir.Config(arch=arch, net="p2p"))
    lines = []
    with pytest.raises(pir.FitError, match="cannot route"):
        routed(design.blueprint, pir.Config(arch=arch, net="static").settings(), lines.append)
    assert design.blueprint.later and "channels are still overused" in lines[-1]


def test_a_sweep(desk):
    desk.write("layers.py", APP)
    words = "--grid", "depth=1,6", "--arch", "tiny", "--out", "t.csv", "-t", "1"
    assert desk.pir("sweep", "-a", "layers.py", *words).status == 0
    with open("t.csv", encoding="utf-8-sig") as table:
        cycles = {row["depth"]: int(row["cycles"]) for row in csv.DictReader(table)}
    assert cycles["6"] > 3 * cycles["1"]
