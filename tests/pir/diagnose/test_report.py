"""What a report says, beyond its verdict, and where it is shown."""

import json

import msgspec
import numpy as np
import pytest

import pir
from pir.cli.main import main
from pir.diagnose.loops import paces
from pir.diagnose.measured import Measured
from pir.diagnose.slow import Causes
from pir.flow.design import Design
from pir.flow.harness.check import Reference, check_case
from pir.flow.harness.registry import find_app
from tests.pir.diagnose import deadlocks, slow_runs
from tests.pir.diagnose.planted import PLANTED
from tests.random_kernels.generate import generate
from tests.random_kernels.modes import Subject

P2P = pir.Config(net="p2p")


def test_the_deadlock_message_tells_the_cycle_with_counts_and_the_cure():
    with pytest.raises(pir.Deadlock) as caught:
        pir.simulate(deadlocks.two_phases, np.zeros(1, np.int32), 70, config=P2P)
    message, report = str(caught.value), caught.value.run.report
    assert [caught.value.line] == PLANTED["two_phases"].first_lines
    assert "in `produce`, waits to put into `early`, which is full" in message
    assert "in `consume`, waits to get from `late`, which is empty: 0 sent of 70 exp" in message
    assert "a depth of 70." in message
    links = caught.value.run.design.blueprint.netlist.links
    assert {links[e].name for e in report["edges"] if links[e].role == "fifo"} == {"early", "late"}


def test_an_innocent_full_fifo_is_not_mentioned():
    run = PLANTED["window_behind_an_innocent_full_fifo"].run(net="p2p")
    [decoy] = [
        link
        for link in run.design.blueprint.netlist.links
        if link.role == "fifo" and link.name == "decoy"
    ]
    assert run.state["modules"][f"go{decoy.id}"]["full"]
    assert decoy.id not in run.report["edges"] and "decoy" not in " ".join(run.findings)


def test_a_loaded_design_still_names_the_fifo(tmp_path):
    args = np.zeros(1, np.int32), 70
    pir.compile(deadlocks.two_phases, *args, config=P2P).save(tmp_path / "design")
    with pytest.raises(pir.Deadlock, match=r"Make `early` at line \d+ deeper than 4"):
        pir.load(tmp_path / "design").run(*args)


def test_a_deadlock_that_no_fifo_causes_is_called_a_bug():
    planted = PLANTED["histogram"]
    design = pir.compile(planted.kernel, *planted.args, config=P2P)
    edited = msgspec.json.decode(msgspec.json.encode(design.blueprint), type=type(design.blueprint))
    for link in edited.netlist.links:
        for sink in link.sinks:
            sink.initial = 0
    with pytest.raises(pir.Deadlock, match="no FIFO of the kernel is involved") as caught:
        Design(edited, P2P).run(*(arg.copy() for arg in planted.args))
    assert [caught.value.line] == planted.first_lines


def test_a_run_that_is_cut_short_gets_the_verdict_of_what_ran():
    with pytest.raises(pir.RunError) as caught:
        pir.simulate(slow_runs.random_numbers, 10**9, config=pir.Config(net="p2p", max_cycles=900))
    report = caught.value.run.report
    assert report["verdict"] == "recurrence" and "stopped in cycle 900" in report["summary"][0]
    assert [report["lines"][0]["line"]] == PLANTED["random_numbers"].first_lines


@pytest.mark.parametrize("max_cycles", [1, 30, None])
def test_an_error_or_a_limit_is_no_deadlock(max_cycles):
    keys = np.array([0, 1, 99] + [0] * 509, np.int32)
    config = pir.Config(net="p2p", max_cycles=max_cycles)
    with pytest.raises(pir.RunError) as caught:
        pir.simulate(slow_runs.histogram, keys, np.zeros(16, np.int32), config=config)
    report = caught.value.run.report
    assert report["verdict"] != "deadlock" and report["lines"] and "stopped" in report["summary"][0]


def test_a_failed_check_leads_its_report():
    keys = np.array([0, 1, 99] + [0] * 509, np.int32)
    with pytest.raises(pir.RunError) as caught:
        pir.simulate(slow_runs.histogram, keys, np.zeros(16, np.int32), config=P2P)
    report = caught.value.run.report
    assert report["lines"][0]["line"] == caught.value.line
    assert report["advice"].startswith("Fix the error") and not report["suggestions"]


def test_a_daemon_that_changes_the_count_is_named():
    advice = PLANTED["daemon_takes_two_for_one"].run(net="p2p").report["advice"]
    assert "turn those 20 into 10" in advice


@pir.kernel
def two_reads(a, out, n):
    held, go = pir.fifo(pir.i32, 64), pir.fifo(pir.i32, 1)

    def first():
        for i in range(n):
            held.put(a[i] * 3)
        go.put(1)

    def second():
        go.get()
        for i in range(n):
            out[i] = held.get() + a[i]

    pir.parallel(first, second)


def test_no_cycle_of_waits_passes_through_the_host():
    run = pir.simulate(two_reads, *np.zeros((2, 64), np.int32), 64, config=P2P)
    measured = Measured(run.design.blueprint, run.state)
    assert Causes(measured, paces(measured)).circuits == []


@pir.kernel
def doubled(a, out):
    for i in range(0, len(a), 256):
        tile, twice = pir.sram(pir.f32, 256), pir.sram(pir.f32, 256)
        tile[:] = a[i : i + 256]
        for j in pir.range(256, par=16):
            twice[j] = 2 * tile[j]
        out[i : i + 256] = twice[:]


def test_dram_is_blamed_for_no_more_than_it_costs():
    real, ideal = (
        pir.simulate(doubled, *np.ones((2, 8192), np.float32), config=P2P | pir.Config(mem_tech=t))
        for t in ("DDR4", "ideal")
    )
    assert real.report["advice"].startswith("More `par` could gain")
    assert ideal.report["verdict"] == "balanced"


def test_a_short_run_is_put_down_to_latency():
    case = find_app("DotProduct_0").case()
    run = pir.simulate(case.kernel, *case.args, **case.params, config=P2P)
    assert run.findings[0].startswith("DRAM latency") and not run.report["suggestions"]


@pytest.mark.compiled
def test_bank_conflicts_and_a_refused_par_are_named():
    assert "Bank conflicts in `tile`" in " ".join(PLANTED["bank_conflicts"].run().findings)
    with pytest.warns(pir.ParWarning):
        run = PLANTED["prefix_sum_with_a_refused_par"].run()
    assert "asked for `par=4` and got 1" in " ".join(run.findings)


@pir.kernel
def three_paces(a):
    total, seed = 0, 1
    for _ in range(4):
        w = pir.sram(pir.i32, 128)
        for j in pir.range(128, par=8):
            w[j] = j
        for j in range(128):
            total += w[j]
    for i in range(300):
        seed = ((seed ^ i) * 5) >> 1
    return total, seed


def test_each_loop_has_its_par_and_its_cycles_per_iteration():
    loops = pir.simulate(three_paces, np.zeros(1, np.int32), config=P2P).report["loops"]
    assert [(loop["par"], loop["iterations"]) for loop in loops] == [
        (1, 4),
        (8, 64),
        (1, 512),
        (1, 300),
    ]
    measured = [loop["cycles_per_iteration"] for loop in loops]
    assert measured == pytest.approx([128, 1, 1, 3], rel=0.1)


@pir.kernel
def near_dependence(out):
    w = pir.sram(pir.i32, 64, 68)
    w[:, :4] = 1
    for j in range(4, 68):
        w[0, j] = w[0, j - 4] + 1
    for j in range(68):
        out[j] = w[0, j]


def test_the_most_par_that_a_loop_allows_is_known():
    loops = pir.compile(near_dependence, np.zeros(68, np.int32), config=P2P).blueprint.loops
    assert [loop.most_par for loop in loops if loop.kind == "for"] == [4, None]


@pytest.mark.parametrize(
    "seed", [0, *(pytest.param(n, marks=pytest.mark.compiled) for n in (1, 2))]
)
def test_the_critical_path_of_any_kernel_is_as_long_as_its_run(seed, capsys):
    subject = Subject(generate(seed).source())
    run = subject.compile(net="dynamic").run(*subject.arguments())
    assert sum(step["cycles"] for step in run.state["critical_path"]) == run.cycles
    assert run.report["lines"] and len(run.report["loops"]) == len(run.design.blueprint.loops)


TEACHING = {
    "TeachDram": "dram-bound",
    "TeachRetiming": "retiming",
    "TeachImbalanced": "imbalanced",
    "TeachRecurrence": "recurrence",
    "TeachNetwork": "network",
}


@pytest.mark.compiled
@pytest.mark.parametrize("family", TEACHING)
def test_a_teaching_app_shows_its_verdict_and_then_the_cure(family):
    slow, cured = (check_case(find_app(f"{family}_{n}").case()) for n in (0, 1))
    assert slow.report["verdict"] == TEACHING[family]
    assert slow.cycles > 2 * cured.cycles


@pytest.mark.compiled
def test_the_balanced_teaching_app_is_balanced():
    assert check_case(find_app("TeachBalanced_0").case()).report["verdict"] == "balanced"


@pytest.mark.parametrize("family", ["TeachDeadlock", "TeachMiscount"])
def test_a_teaching_app_deadlocks_and_then_passes(family):
    with pytest.raises(pir.Deadlock):
        check_case(find_app(f"{family}_0").case(), P2P)
    check_case(find_app(f"{family}_1").case(), P2P)


def test_the_commands_print_the_finding_and_keep_the_depth(tmp_path, capfd):
    options = ["-a", "TeachDeadlock_0", "--gendir", str(tmp_path), "--net", "p2p", "--no-dot"]
    assert main(["test", *options, "--what-if"]) == 1
    text = " ".join("".join(capfd.readouterr()).split())
    assert "a depth of 64" in text and "finishes" in text.partition("deep buffers")[2]

    assert main(["sim", str(tmp_path)]) == 1
    report = json.loads((tmp_path / "tungsten/logs/report.json").read_text())
    assert [each["value"] for each in report["suggestions"]] == [64]


def test_the_warning_gives_the_depth_when_only_the_chip_finishes():
    reference = Reference(pir.Case(deadlocks.two_phases, (np.zeros(1, np.int32), 5)))
    run = pir.simulate(deadlocks.two_phases, np.zeros(1, np.int32), 5, config=P2P)
    reference.check(run)
    assert reference.deadlock_warning(run).endswith("a depth of 5.")
