"""The script, and the logs and timelines that it asks for."""

import io
import itertools
import json
import os
import subprocess
import sys
import tracemalloc
from collections import defaultdict

import msgspec
import pytest
from vcd.reader import TokenKind, tokenize

from tests.tungsten.rig import Rig, loop, send, take, tiled_sum, without_times, words
from tungsten.record import logs
from tungsten.record.script import (
    DEFAULT_SCRIPT,
    ScriptError,
    parse_script,
    read_script,
    run_script,
)


def run(text, folder, rig=None, **options):
    stdout = io.StringIO()
    simulation = (rig or tiled_sum()[0]).simulation(**options)
    return run_script(parse_script(text), simulation, folder, stdout), stdout.getvalue()


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


def test_watching_everything_changes_nothing_and_both_engines_write_the_same(tmp_path):
    script = "logon\nperfetto\nvcd\nlog2files\nrun"
    watched, stdout = run(script, tmp_path / "fast")
    run(script, tmp_path / "simpy", engine="simpy")
    assert contents(tmp_path / "fast") == contents(tmp_path / "simpy")
    assert without_times(watched.state) == without_times(run("run", tmp_path)[0].state)
    assert stdout == ""
    for name, state in watched.state["modules"].items():
        if name != "host":
            assert contents(tmp_path / "fast")[f"{name}.log"].count("\n") == state["active"]


def test_logs_go_to_standard_output_within_their_window(tmp_path):
    _, stdout = run("logon go0 from 2 to 2\nlogon sq* to 0\nrun", tmp_path / "logs")
    squares = " ".join(str(n * n) for n in range(32, 40))
    first, second = stdout.splitlines()
    assert first.startswith("0 square fire t=0 i=[0 1 2 ") and first.endswith(" 196 225]")
    assert second == f"2 go0 {squares}{' -' * 8}"
    assert not (tmp_path / "logs").exists()


@pytest.mark.parametrize(
    ("style", "shown"),
    [("auto", "1.5 -2"), ("hex", "0x3fc00000 0xfffffffe"), ("U32", "1069547520 4294967294")],
)
def test_word_formats(style, shown, tmp_path):
    rig = Rig()
    rig.context(inputs=[take(rig.source([[*words([1.5]), -2]], lanes=2), 0)])
    assert run(f"logformat {style}\nlogon go0\nrun", tmp_path, rig)[1] == f"0 go0 {shown}\n"


def test_a_script_reads_as_people_save_it(tmp_path):
    path = tmp_path / "script"
    path.write_bytes(
        '\ufeff# mine\r\nLog2Files\r\n\r\nRUN 1e3\r\n\tLOGON  "GO*"  # all\r\n'.encode()
    )
    script = read_script(path)
    assert (script.to_files, script.max_cycles) == (True, 1000)
    run_script(script, tiled_sum()[0].simulation(), tmp_path / "logs")
    assert len(list((tmp_path / "logs").glob("go*.log"))) == 7


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("logno go1\nrun", r"script:1: there is no command 'logno'. Did you mean logon\?"),
        ("run\nlogon sqare*", r"script:2: no module matches 'sqare\*'. Did you mean square\?"),
        ("vcd square\nrun", "no link matches 'square'"),
        ("logon from 9 to 3\nrun", "window from 9 to 3 is empty"),
        ("logon go1 from\nrun", "a cycle must be a whole number"),
        ("logformat hexx\nrun", "Did you mean hex"),
        ("log2files go1\nrun", "takes no argument"),
        ("run\nrun", "only one run"),
        ("logon", "add the line 'run'"),
    ],
)
def test_a_mistake_is_explained(text, message, tmp_path):
    with pytest.raises(ScriptError, match=message):
        run(text, tmp_path)


def test_a_rerun_removes_old_logs_and_nothing_else(tmp_path):
    run("logon go*\n" + DEFAULT_SCRIPT, tmp_path)
    (tmp_path / "notes.log").write_text("mine")
    assert run(DEFAULT_SCRIPT.replace("\nrun", "\nrun 5"), tmp_path)[0].cycle == 5
    assert contents(tmp_path) == {"notes.log": "mine"}


def test_a_log_stays_in_its_folder_whatever_its_module_is_called(tmp_path):
    rig = Rig()
    for name in ("../a", "../b", 'k:1 "a" <b>' * 40):
        rig.context(name)
    run("logon .* k*\nlog2files\nrun", tmp_path / "logs", rig)
    assert [path.read_text() for path in tmp_path.glob("logs/*.log")] == ["0 fire\n"] * 3


def chain(length, count):
    rig = Rig()
    links = [rig.link() for _ in range(length)]
    rig.context("first", counters=[loop(count, "i")], outputs=[send(links[0], 1, "i")])
    for number, link in enumerate(links):
        outputs = [send(following, 1, "x") for following in links[number + 1 : number + 2]]
        rig.context(
            f"c{number}", counters=[loop(count)], inputs=[take(link, 1, "x")], outputs=outputs
        )
    return rig


def test_hundreds_of_logs_need_few_file_descriptors(tmp_path):
    code = f"""
import pathlib, resource
from tests.tungsten.record.test_script import chain, logs, run
resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))
logs.BUFFER_CHARACTERS = 2000
run("logon\\nlog2files\\nrun", pathlib.Path({str(tmp_path)!r}), chain(150, 10))
"""
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    subprocess.run([sys.executable, "-c", code], check=True, env=environment)
    for link in range(150):
        lines = (tmp_path / f"go{link}.log").read_text().splitlines()
        assert lines == [f"{2 * link + n} {n}" for n in range(10)]


def test_a_longer_run_is_logged_in_no_more_memory(tmp_path, monkeypatch):
    monkeypatch.setattr(logs, "BUFFER_CHARACTERS", 2000)
    peaks = []
    for count in (300, 300, 3000):
        tracemalloc.start()
        run("logon\nperfetto\nvcd\nlog2files\nrun", tmp_path, chain(1, count))
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < peaks[1] + 100_000


def test_the_perfetto_trace_holds_loops_work_and_stalls(tmp_path):
    outcome, _ = run("perfetto write\nrun", tmp_path)
    events = json.loads((tmp_path / "timeline.json").read_text())["traceEvents"]
    spans = {}
    for event in events:
        if event["ph"] == "X":
            spans.setdefault(event["name"], []).append(event["args"]["cycles"])
    state = outcome.state["modules"]["write"]
    assert sum(spans["fire"]) == state["firings"]
    assert sum(spans["input go0"]) == state["waits"]["input"]["0"]
    assert len(spans["loop 2 (i)"]) == 6 and min(spans["loop 2 (i)"]) == 3
    assert spans["loop 1 (t)"] == [state["last"] + 1 - state["first"]]


@pytest.mark.parametrize("clock_hz", [333e6, 800e6, 1e9, 1.6e9])
def test_perfetto_keeps_every_slice_on_its_own_track(clock_hz, tmp_path):
    """It counts whole nanoseconds, drops slices that overlap, and knows a track by `tid` alone."""
    rig = tiled_sum()[0]
    rig.arch = msgspec.structs.replace(rig.arch, clock_hz=clock_hz)
    run("perfetto\nrun", tmp_path, rig)
    events = json.loads((tmp_path / "timeline.json").read_text())["traceEvents"]
    processes = [event["pid"] for event in events if event["name"] == "process_name"]
    threads = [event["tid"] for event in events if event["name"] == "thread_name"]
    assert len({0, *processes, *threads}) == 1 + len(processes) + len(threads)
    tracks = defaultdict(list)
    for event in (event for event in events if event["ph"] == "X"):
        start, length = round(event["ts"] * 1000), round(event["dur"] * 1000)
        assert (start / 1000, length / 1000) == (event["ts"], event["dur"])
        assert start == pytest.approx(event["args"]["cycle"] * 1e9 / clock_hz, abs=0.5)
        tracks[event["tid"]].append((start, start + length))
    assert len(tracks) > 10 and set(tracks) <= set(threads)
    for slices in tracks.values():
        assert all(a[1] <= b[0] for a, b in itertools.pairwise(sorted(slices)))


def test_the_waveform_shows_each_element(tmp_path):
    run("vcd go0\nrun", tmp_path, chain(1, 3))
    names, waves = {}, defaultdict(list)
    for token in tokenize(io.BytesIO((tmp_path / "links.vcd").read_bytes())):
        if token.kind is TokenKind.VAR:
            names[token.var.id_code] = token.var.reference
        elif token.kind is TokenKind.CHANGE_TIME:
            cycle = token.time_change
        elif token.kind in (TokenKind.CHANGE_SCALAR, TokenKind.CHANGE_VECTOR):
            waves[names[token.data.id_code]].append((cycle, int(token.data.value)))
    assert waves["lane0"] == [(0, 0), (1, 1), (2, 2)]
    assert waves["send"] == [(0, 1), (3, 0)]
    assert waves["take"] == [(0, 0), (2, 1), (5, 0)]
    assert waves["held"] == [(0, 1), (1, 2), (3, 1), (4, 0)]
