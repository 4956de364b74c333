import hashlib
import json
import pickle
import subprocess
import sys

import numpy as np
import pytest

import pir
from tests.conftest import ROOT

P2P = pir.Config(net="p2p")


@pir.kernel
def add_rows(a, out, k=1):
    total = pir.f32(0)
    for i in range(a.shape[0]):
        for j in range(a.shape[1]):
            out[i, j] = a[i, j] + k
            total += a[i, j]
    return total, k > 2, pir.u8(k)


def data():
    return np.arange(12, dtype=np.int16).reshape(3, 4), np.zeros((3, 4), np.int32)


@pytest.fixture(scope="module")
def design():
    return pir.compile(add_rows, *data())


def test_a_run_gives_the_direct_calls_values_and_types(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    a, out = data()
    run = pir.simulate(add_rows, a, out, k=300, config=P2P)
    assert run.value == (66.0, True, 44)
    assert list(map(type, run.value)) == list(map(type, add_rows(*data(), 300)))
    assert (out == a + 300).all()
    assert run.cycles == run.state["cycle"] > 12
    assert run.report["version"] == 1
    assert json.loads(json.dumps(run.state)) == run.state
    assert list(tmp_path.iterdir()) == []


def test_a_design_runs_on_views_and_fortran_order(design):
    a = np.asfortranarray(data()[0] * 2)
    whole = np.full((6, 8), -7, np.int32)
    design.run(a, whole[::2, ::-2], 5)
    assert (whole[::2, ::-2] == a + 5).all()
    assert (whole == -7).sum() == 48 - 12
    assert design.run(*data()).value[2] == 1


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ((data()[0],), "`out` is not given"),
        ((*data(), 1, 2), "takes 3 arguments, not 4"),
        ((data()[0].T, data()[1], 1), r"shape \(3, 4\), not .* \(4, 3\)"),
        ((data()[1], data()[1], 1), "array of i16 .* not an array of i32"),
        ((data()[0], np.zeros((3, 4), np.int64), 1), "astype"),
        ((data()[0], np.broadcast_to(np.int32(0), (3, 4)), 1), "read-only"),
        ((*data(), 1.5), "float"),
        ((*data(), data()[0]), "as a scalar"),
    ],
)
def test_a_design_refuses_other_shapes_and_types(design, args, message):
    with pytest.raises(pir.CompileError, match=message):
        design.run(*args)


def test_a_design_takes_arguments_by_name(design):
    a, out = data()
    assert design.run(a, k=3, out=out).value == add_rows(*data(), 3)
    for named, message in [({"kk": 1}, "Did you mean k"), ({"a": a}, "`a` is given twice")]:
        with pytest.raises(pir.CompileError, match=message):
            design.run(a, out, **named)


def test_an_option_given_as_a_parameter_is_sent_to_config():
    with pytest.raises(pir.CompileError, match=r"config=pir.Config\(net="):
        pir.simulate(add_rows, *data(), net="p2p")


def test_an_error_with_a_run_can_leave_a_worker_process(design):
    with pytest.raises(pir.RunError) as caught:
        design.run(*data(), config=pir.Config(max_cycles=3))
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)


def test_only_the_simulations_options_change_after_compiling(design):
    plain = design.run(*data())
    assert design.run(*data(), config=pir.Config(engine="simpy")).cycles == plain.cycles
    with pytest.raises(pir.RunError, match="cycle limit") as caught:
        design.run(*data(), config=pir.Config(max_cycles=10))
    assert caught.value.run.state["status"] == "limit"
    with pytest.raises(pir.ConfigError, match="row cannot change"):
        design.run(*data(), config=pir.Config(row=4))


def saved_text(design, folder):
    design.save(folder / "design.pir")
    return (folder / "design.pir").read_text()


def test_a_saved_design_runs_in_a_process_without_its_source(design, tmp_path):
    design.save(tmp_path / "saved")
    program = (
        "import sys, numpy as np, pir; d = pir.load(sys.argv[1]); out = np.zeros((3, 4), np.int32);"
        "print(d.run(np.arange(12, dtype=np.int16).reshape(3, 4), out, 2).cycles, out.sum())"
    )
    text = subprocess.check_output([sys.executable, "-c", program, tmp_path / "saved"], cwd=ROOT)
    assert text.split() == [str(design.run(*data(), 2).cycles).encode(), b"90"]
    loaded = pir.load(tmp_path / "saved")
    assert loaded.resources == design.resources
    for stage in ("program", "contexts", "units", "device"):
        assert loaded.ir_string(stage) == design.ir_string(stage) != ""
    assert saved_text(pir.compile(add_rows, *data()), tmp_path) == saved_text(design, tmp_path)


def resealed(change):
    def edit(text):
        saved = json.loads(text)
        change(saved["design"]["blueprint"])
        body = json.dumps(saved["design"])
        return json.dumps(saved | {"sha256": hashlib.sha256(body.encode()).hexdigest()})

    return edit


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda text: text[: len(text) // 2], "truncated"),
        (lambda text: "", "not a saved design"),
        (lambda text: "[1, 2]", "not a saved design"),
        (lambda text: text.replace('"version":', '"version":9', 1), "version 9"),
        (lambda text: text.replace('"lanes":16', '"lanes":32'), "checksum"),
        (resealed(lambda b: b["netlist"]["links"].pop()), "not valid"),
        (resealed(lambda b: b["parameters"][1].update(address=1 << 40)), "outside the DRAM"),
        (resealed(lambda b: b.update(kernel=3)), "not valid"),
    ],
)
def test_a_damaged_design_gets_a_clear_error(design, tmp_path, edit, message):
    (tmp_path / "saved").write_text(edit(saved_text(design, tmp_path)))
    with pytest.raises(pir.ConfigError, match=f"saved: .*{message}"):
        pir.load(tmp_path / "saved")


def test_kernel_config_acts_on_its_own_kernel_only(tmp_path, capsys):
    options = dict(print_ir=True, serialize=tmp_path / "k.pir", net="p2p", gendir=tmp_path / "g")
    configured = pir.kernel_config(debug=True, **options)(add_rows)
    run = pir.simulate(configured, *data())
    assert pir.ir_string(add_rows, *data(), stage="units") in capsys.readouterr().out
    assert pir.load(tmp_path / "k.pir").run(*data(), 1).cycles == run.cycles
    assert json.loads((tmp_path / "g/tungsten/logs/state.json").read_text()) == run.state
    assert list((tmp_path / "g/pir/logs").iterdir())
    pir.compile(add_rows, *data(), config=P2P)
    assert capsys.readouterr().out == ""


@pir.kernel
def talkative(a, n):
    seen = pir.trace("seen", buffer_size=3)
    for i in pir.range(n, par=4):
        seen.trace_i32(-i)
        print("at", i, a[i] * 0.5)
    print("end")


def test_prints_and_traces_come_in_program_order(capsys):
    a = np.arange(6, dtype=np.int32)
    talkative(a, 6)
    direct = capsys.readouterr().out
    run = pir.simulate(talkative, a, 6, config=P2P)
    assert capsys.readouterr().out == direct
    [buffer] = run.traces.values()
    assert (buffer, buffer.dropped) == ([0, -1, -2], 3)
    with pytest.raises(pir.ConfigError, match="Did you mean seen"):
        run.read_trace(0, 0, "sen")


def test_a_bounds_error_names_the_memory_index_line_and_cycle(capsys):
    line = talkative.function.__code__.co_firstlineno + 5
    with pytest.raises(pir.RunError, match=rf"py:{line}: index 6 .* a\b.* in cycle \d+") as caught:
        pir.simulate(talkative, np.arange(6, dtype=np.int32), 7, config=P2P)
    assert caught.value.run.state["status"] == "error"
    assert "end" not in capsys.readouterr().out


def test_a_notebook_shows_the_graph(design):
    assert "<svg" in design._repr_html_().replace("&lt;", "<")
    run = design.run(*data())
    assert str(run.cycles) in run._repr_html_()
