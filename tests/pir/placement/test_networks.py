"""Real kernels on every network."""

import pytest

import pir
from pir.flow.harness.check import check_case
from tests.apps.sizes import small_case

NARROW = """
extends: reference
network:
  static:
    wires: {vector: 0, scalar: 0, control: 1}
  dynamic:
    virtual_channels: 2
    channel_flits: 1
    router_stages: 4
"""


def sent(run):
    """What each link carried whose count does not depend on when the run ends."""
    modules = run.state["modules"]
    return {name: entry["active"] for name, entry in modules.items() if "expected" in entry}


@pytest.mark.compiled
@pytest.mark.parametrize("app", ["GEMM_17", "SGD_3", "PageRankCSR_4", "FIR_0"])
@pytest.mark.thorough
def test_every_network_carries_the_same_elements(app):
    nets = ("p2p", "static", "dynamic", "hybrid")
    ideal, *routed = (check_case(small_case(app), pir.Config(net=net)) for net in nets)
    assert sent(ideal) and all(sent(run) == sent(ideal) for run in routed)


@pytest.mark.compiled
@pytest.mark.parametrize("net", ["dynamic", "hybrid"])
@pytest.mark.parametrize("app", ["GEMMBlocked_0", "OuterProduct_7", "SpMV_0", "FIR_0"])
def test_two_virtual_channels_of_one_flit_add_no_deadlock(app, net, tmp_path):
    (tmp_path / "narrow.yaml").write_text(NARROW)
    config = pir.Config(arch=str(tmp_path / "narrow.yaml"), net=net, jitter=3)
    run = check_case(small_case(app), config)
    assert any(name.startswith("router_") for name in run.state["modules"])
