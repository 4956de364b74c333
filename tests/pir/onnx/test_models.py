"""Whole models: their results, their files, their layers and their errors."""

import numpy as np
import pytest
from msgspec.structs import replace

import pir
from pir.flow.routing import routed
from pir.graph.program.nodes import Alloc, walk
from pir.lang.frontend.staging import stage
from pir.passes.lower import lower
from pir.passes.state import Options
from tests.conftest import ROOT
from tests.pir.onnx.networks import convolutional, in_runtime, model, onnx, transformer
from tungsten import load_arch

pytestmark = pytest.mark.compiled

IDS = np.array([3, 49, 0, 7, 7, 21])


def test_a_convolutional_network_matches_onnx_runtime(tmp_path):
    net, x = convolutional(), np.random.default_rng(1).standard_normal((2, 3, 12, 12), np.float32)
    wanted, kernel = in_runtime(net, x), pir.from_onnx(net)
    pir.compile(kernel, x).save(tmp_path / "net.pir")
    for y, best in (kernel(x), pir.load(tmp_path / "net.pir").run(x).value):
        np.testing.assert_allclose(y, wanted[0], atol=1e-5)
        assert (best.dtype, best.tolist()) == (np.int64, wanted[1].tolist())


@pytest.mark.thorough
def test_repeated_layers_compile_and_route_as_if_each_did_alone():
    net, chip = transformer(layers=5), load_arch("tiny")
    kernel, config = pir.from_onnx(net), pir.Config(arch=chip)
    once = lower(stage(kernel, [IDS], {}), chip)
    each = lower(stage(kernel, [IDS], {}), chip, Options(keep_listings=True))
    repeats = [section for section in once.later if section.likeness]
    assert repeats and not any(record.seconds for x in repeats for record in x.passes)
    each = replace(each, later=[replace(section, likeness=None) for section in each.later])
    once, each = (routed(design, config.settings()) for design in (once, each))
    for a, b in zip(once.sections, each.sections, strict=True):
        assert (a.netlist, a.loops, a.memories, a.sites) == (
            b.netlist,
            b.loops,
            b.memories,
            b.sites,
        )
    run = pir.Design(once, config).run(IDS)
    np.testing.assert_allclose(run.value, in_runtime(net, IDS)[0], atol=1e-4)


@pytest.mark.thorough
def test_the_command_prints_layers_and_the_sweep_takes_the_model(desk, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    onnx.save(transformer(), "net.onnx", save_as_external_data=True, size_threshold=2000)
    assert "--param tokens=N" in desk.pir("test", "-a", "net.onnx").text
    np.savez("inputs.npz", ids=IDS)
    ran = desk.pir("test", "-a", "net.onnx", "--param", "inputs=inputs.npz", "--gendir", "out")
    assert ran.status == 0 and "/net/scores0" in ran.text and "limited by" in ran.text
    state, report = (desk.json(f"out/tungsten/logs/{name}.json") for name in ("state", "report"))
    assert sum(layer["cycles"] for layer in report["layers"]) == state["cycle"]
    assert sum(layer["dram_bytes"] for layer in report["layers"]) >= 2 * 16 * 16 * 4
    assert "/net/scores0" in (desk.path / "out/pir/out/dot/gsim.dot").read_text()
    options = {"params": {"tokens": 4}, "config": pir.Config(net="p2p"), "workers": 1}
    rows = pir.sweep("net.onnx", {"lanes": [4, 16]}, "net.csv", **options)
    assert [row["status"] for row in rows] == ["passed"] * 2


def test_a_transformer_matches_onnx_runtime_and_checks_its_indices():
    net = transformer()
    design = pir.compile(pir.from_onnx(net), IDS)
    np.testing.assert_allclose(design.run(IDS).value, in_runtime(net, IDS)[0], atol=1e-4)
    with pytest.raises(pir.RunError, match="/net/h0"):
        design.run(IDS + 1)
    with pytest.raises(pir.CompileError, match="does not fit the chip's i32"):
        pir.simulate(pir.from_onnx(transformer()), np.array([1, 2**40]))


def test_an_input_that_decides_a_shape_is_fixed():
    body = "top = Constant<value_ints=[9223372036854775807]>() y = Slice(x, start, top)"
    kernel = pir.from_onnx(model("(float[5] x, int64[1] start) => (float[n] y)", body))
    x = np.arange(5, dtype=np.float32)
    design = pir.compile(kernel, x, np.array([2]))
    assert design.run(x, np.array([2])).value.tolist() == [2, 3, 4]
    with pytest.raises(pir.CompileError, match="compile it again"):
        design.run(x, np.array([1]))


def test_all_unsupported_operators_are_listed_at_once():
    net = model("(float[2,2] x) => (float z)", "y = Det(x) n = NonZero(x) z = Det(y)")
    with pytest.raises(pir.CompileError, match=r"(?s)Det.*/net/y.*/net/z.*NonZero.*/net/n"):
        pir.from_onnx(net)


def test_a_bad_file_is_refused(tmp_path):
    (folder := tmp_path / "model").mkdir()
    onnx.save(transformer(), folder / "net.onnx", save_as_external_data=True, location="weights")
    (folder / "cut.onnx").write_bytes((folder / "net.onnx").read_bytes()[:-99])
    with pytest.raises(pir.ConfigError, match="damaged"):
        pir.from_onnx(folder / "cut.onnx")
    (folder / "weights").rename(tmp_path / "weights")
    bare = onnx.load(folder / "net.onnx", load_external_data=False)
    for entry in (entry for each in bare.graph.initializer for entry in each.external_data):
        entry.value = "../weights" if entry.key == "location" else entry.value
    (folder / "outside.onnx").write_bytes(bare.SerializeToString())
    for name in ("net.onnx", "outside.onnx"):
        with pytest.raises(pir.ConfigError, match="in the model's folder"):
            pir.from_onnx(folder / name)


def test_what_moves_a_convolutions_result_keeps_its_channels_last():
    body = """
        c = Conv(x, w)
        a, b = Split<axis=-3, num_outputs=2>(c)
        pads = Constant<value_ints=[0, 0, 1, 0, 0, 0, 0, 2]>()
        p = Pad<mode="edge">(a, pads)
        sizes = Constant<value_ints=[1, 2, 4, 7]>()
        r = Resize<mode="linear">(b, , , sizes)
        j = Concat<axis=1>(p, r)
        starts = Constant<value_ints=[0, 1, 2]>()
        y = Slice(j, starts, ends)
    """
    net = model(
        "(float[1,3,3,5] x) => (float[1,3,1,5] y) <int64[3] ends = {1, 4, 3}>", body, w=(4, 3, 1, 1)
    )
    kernel, x = pir.from_onnx(net), np.random.default_rng(1).random((1, 3, 3, 5), np.float32)
    for y in (kernel(x), pir.compile(kernel, x, config=pir.Config(net="p2p")).run(x).value):
        np.testing.assert_allclose(y, in_runtime(net, x)[0], atol=1e-5)
    memories = [each for each in walk(stage(kernel, [x], {}).body) if isinstance(each, Alloc)]
    assert (1, 4, 7, 4) in [each.memory.shape for each in memories]


def test_layers_that_work_together_share_the_utilisation_of_the_chip():
    ends = "(float[4096] a, float[4096] b) => (float[4096] y, float[4096] z)"
    x = np.ones(4096, np.float32)
    run = pir.simulate(pir.from_onnx(model(ends, "y = Exp(a) z = Sqrt(b)")), x, x)
    each = [layer["operations"] / layer["utilisation"] for layer in run.report["layers"]]
    whole = run.state["cost"]["operations"] / run.state["cost"]["utilisation"]
    assert each == [pytest.approx(whole, rel=0.35)] * 2


@pytest.mark.parametrize("pool", ["AveragePool", "MaxPool"])
def test_a_window_larger_than_its_input_costs_only_what_it_covers(pool):
    body = f"y = {pool}<kernel_shape=[200, 200], strides=[200, 200], ceil_mode=1>(x)"
    net = model("(float[1,16,2,3] x) => (float[1,16,1,1] y)", body)
    x = np.random.default_rng(1).standard_normal((1, 16, 2, 3), np.float32)
    run = pir.simulate(pir.from_onnx(net), x)
    np.testing.assert_allclose(run.value, in_runtime(net, x)[0], atol=1e-6)
    assert run.cycles < 1000


@pytest.mark.parametrize("opset", [10, 17, 22])
def test_no_window_starts_in_the_last_padding(opset):
    body = "y = MaxPool<kernel_shape=[2], strides=[2], pads=[1, 1], ceil_mode=1>(x)"
    kernel = pir.from_onnx(model("(float[1,1,5] x) => (float[1,1,n] y)", body, opset))
    assert kernel(np.float32([[[1, 5, 2, 3, 4]]])).tolist() == [[[1, 5, 4]]]


def test_a_transposed_convolution_of_weights_alone_keeps_its_groups():
    body = "c = ConvTranspose<group=2>(v, w, b) y = Add(x, c)"
    net = model("(float[1] x) => (float[1,4,5] y)", body, v=(1, 4, 5), w=(4, 2, 1), b=(4,))
    x = np.ones(1, np.float32)
    np.testing.assert_allclose(pir.from_onnx(net)(x), in_runtime(net, x)[0], atol=1e-5)


def test_a_transposed_convolution_of_doubtful_shape_is_refused():
    body = 'y = ConvTranspose<strides=[2], auto_pad="SAME_UPPER", output_padding=[1]>(x, w)'
    net = model("(float[1,1,4] x) => (float[1,1,n] y)", body, w=(1, 1, 3))
    with pytest.raises(pir.CompileError, match=r"/net/y.*give it `pads`"):
        pir.from_onnx(net)(np.ones((1, 1, 4), np.float32))


def test_what_follows_a_pool_of_weights_alone_is_folded_too():
    body = "p = MaxPool<kernel_shape=[2]>(w) d = Det(p) y = Add(x, d)"
    net, x = model("(float[1] x) => (float[1] y)", body, w=(1, 2, 3)), np.ones(1, np.float32)
    np.testing.assert_allclose(pir.from_onnx(net)(x), in_runtime(net, x)[0], atol=1e-5)
