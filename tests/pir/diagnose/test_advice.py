"""The advice names parameters, keeps its promises, and offers nothing that would not work."""

import numpy as np
import pytest

import pir
from pir.cli.main import main
from pir.flow.harness.check import check_case
from pir.flow.harness.registry import find_app
from tests.pir.diagnose.planted import PLANTED, floats
from tests.pir.passes.chip import chip_file

pytestmark = pytest.mark.compiled

P2P = pir.Config(net="p2p")
SMALL_GEMM = dict(dim=32, ts=32, its=32)


def gemm(config=P2P, **params):
    return check_case(find_app("GEMM_0").case(**SMALL_GEMM | params), config)


def parameters(run):
    return {each["parameter"]: each["value"] for each in run.report["suggestions"]}


def test_each_round_gains_what_it_promised_until_the_chip_is_full():
    config, params = pir.Config(row=4, col=6), dict(ip=1)
    run = first = gemm(config, **params)
    while run.report["suggestions"]:
        assert all(params.get(name, 1) != value for name, value in parameters(run).items())
        before, params = run, params | parameters(run)
        run = gemm(config, **params)
        assert before.cycles > 1.1 * run.cycles
        assert before.report["expected_cycles"] == pytest.approx(run.cycles, rel=0.15)
    assert first.cycles > 25 * run.cycles
    assert run.report["expected_cycles"] is None and "gain a tenth" in run.report["advice"]


def test_a_parameter_is_named_with_all_that_it_sets():
    advice = gemm(ip=1).report["advice"]
    assert "--param ip=16" in advice
    assert (
        "`ip` sets the `par` of the transfers at lines" in advice and "the loop at line" in advice
    )


@pir.kernel
def scaled_sum(a, *, width, scale=1):
    def add(tile, lanes):
        total = 0.0
        for j in pir.range(len(tile), par=lanes):
            total += tile[j] * scale
        return total

    tile, spare = pir.sram(pir.f32, len(a)), pir.sram(pir.f32, width)
    tile[:], spare[0] = a[:], 0
    return add(tile, width) + spare[0]


def test_a_parameter_is_followed_through_a_helper():
    run = pir.simulate(scaled_sum, floats(1024), width=1, config=P2P)
    assert list(parameters(run)) == ["width"]
    assert "and the size of `spare`" in run.report["advice"]


def test_a_loaded_design_gets_advice_that_it_cannot_compile(tmp_path):
    a = floats(1024)
    pir.compile(scaled_sum, a, width=1, config=P2P).save(tmp_path / "design")
    report = pir.load(tmp_path / "design").run(a).report
    assert report["suggestions"] and "should fit" in report["advice"]


def test_one_busy_loop_on_an_empty_chip_is_called_the_limit():
    run = gemm(ip=16, dim=64)
    assert run.report["verdict"] == "balanced"
    assert "limits the run: it works in 9" in run.findings[0]
    assert any("nearly empty" in line for line in run.findings)
    for edge in run.report["edges"]:
        assert run.state["modules"][f"go{edge}"]["sent"] > run.cycles / 2


@pytest.mark.thorough
def test_a_design_that_barely_fits_is_told_to_shrink_and_not_to_retime():
    config, params = P2P | pir.Config(row=4, col=4), dict(loop_i=4, loop_j=2)
    run = gemm(config, **params)
    assert run.design.blueprint.is_frugal and "--retime" not in run.report["advice"]
    assert gemm(config, **params | parameters(run)).cycles < run.cycles / 1.1


def test_padding_is_advised_only_where_it_would_help(tmp_path):
    assert "odd stride" in PLANTED["bank_conflicts"].run().report["advice"]
    chip = chip_file(tmp_path, "sram: {banks: 4}")
    advice = gemm(P2P | pir.Config(arch=chip)).report["advice"]
    assert "odd stride" not in advice and "16 lanes take 4 cycles" in advice
    crowded = gemm(P2P | pir.Config(row=4, col=4), loop_j=8).report["advice"]
    assert "odd stride" not in crowded and "take turns at the banks" in crowded


def test_bandwidth_is_not_blamed_at_half_its_peak():
    run = PLANTED["one_stream_fills_its_mc"].run()
    assert run.findings[0].startswith("One MC limits the run")


@pir.kernel
def two_on_a_line(n, *, depth=4):
    a, b, go = pir.fifo(pir.i32, depth), pir.fifo(pir.i32, 4), pir.fifo(pir.i32, 2)

    def produce():
        for i in range(n):
            a.put(i)
            b.put(i)
        go.put(n)

    def consume():
        for _ in range(go.get()):
            assert a.get() == b.get()

    pir.parallel(produce, consume)


def test_each_fifo_of_a_line_gets_its_depth():
    with pytest.raises(pir.Deadlock, match="--param depth=100") as caught:
        pir.simulate(two_on_a_line, np.int32(100), config=P2P)
    suggestions = caught.value.run.report["suggestions"]
    cures = {(each["name"], each.get("parameter"), each["value"]) for each in suggestions}
    assert cures == {("a", "depth", 100), ("b", None, 100)}


def test_what_if_runs_the_advice(tmp_path, capfd):
    options = ["--gendir", str(tmp_path), "--net", "p2p", "--no-dot", "--what-if"]
    assert main(["test", "-a", "TeachRetiming_0", *options]) == 0
    words = " ".join(capfd.readouterr().out.split()).partition("the advice")[2].split()
    cured = check_case(find_app("TeachRetiming_1").case(), P2P)
    assert (int(words[0]), words[3]) == (cured.cycles, "--retime")
