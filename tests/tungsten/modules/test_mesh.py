import subprocess
import sys

import pytest

from benchmarks import mesh

HEADER = "k,vcs,depth,traffic,zero_load_latency,avg_hops,saturation_throughput\n"


def run(tmp_path, text):
    path = tmp_path / "noc.csv"
    path.write_text(text)
    return subprocess.run([sys.executable, mesh.__file__, path], capture_output=True, text=True)


def test_an_idle_mesh_takes_five_cycles_a_router_and_two_more():
    figures = mesh.simulate(mesh.Mesh(2, 2, 4, "bitcomp"), 0.005, 4000)
    assert figures.latency == pytest.approx(5 * 3 + 2, abs=0.1)


def test_a_shared_channel_passes_a_packet_every_three_cycles():
    for engine in ("fast", "simpy"):
        figures = mesh.simulate(mesh.Mesh(2, 1, 4, "neighbor"), 1.0, 300, engine)
        assert figures.throughput == pytest.approx(1 / 3)


@pytest.mark.compiled
def test_agrees_with_booksim(shared):
    rows = mesh.read_rows(shared / "reference" / "noc.csv")
    for setup, theirs in (rows[0], rows[6]):
        ours = mesh.measure(setup)
        assert ours.latency == pytest.approx(theirs.latency, rel=0.05)
        assert ours.throughput == pytest.approx(theirs.throughput, rel=0.10)


@pytest.mark.compiled
@pytest.mark.parametrize(("latency", "status"), [(17, 0), (15, 1)])
def test_exit_status(tmp_path, latency, status):
    result = run(tmp_path, f"{HEADER}2,4,4,bitcomp,{latency},3,1.0\n")
    assert result.returncode == status and ("MISS" in result.stdout) == bool(status)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"{HEADER}4,2,4,tornado,1,1,1\n", "line 2: traffic must be one of uniform"),
        (f"{HEADER}4,0,4,uniform,1,1,1\n", "line 2: every number must be above 0"),
        ("k,vcs\n4,2\n", "no column 'depth'"),
        (HEADER, "no rows"),
    ],
)
def test_a_bad_file_is_wrong_usage(tmp_path, text, message):
    result = run(tmp_path, text)
    assert result.returncode == 2 and message in result.stderr
