"""Rows that are not in the published table run close to their bounds, and never beat them."""

import pytest

import pir
from benchmarks.bounds import lower_bound
from pir.flow.harness.check import check_case
from pir.flow.harness.registry import find_app

ROWS = [
    ("BlackScholes", dict(N=65536, ts=64, ip=8)),
    ("GDA", dict(R=64, ts=32, op=2, mp1=3)),
    ("Kmeans", dict(mp1=3, mp2=3, mp3=2)),
    ("LogReg", dict(N=1024, op=3, mp=3, ip=1)),
    ("MLP", dict(N=8192, batch=4, dims="4:8:4:4", ops="4", mps="2")),
    ("MLP", dict(N=8192, dims="4:8:4:4", opb=2, ops="4")),
    ("SGD", dict(N=1024, mp1=2, mp2=2)),
    ("SGD", dict(N=1024, D=64, ts=64, mp1=4, mp2=2)),
    ("SGD", dict(N=1024, D=64, ts=64, E=4, mp2=4)),
]


@pytest.mark.compiled
@pytest.mark.parametrize(("family", "params"), ROWS)
def test_a_long_run_is_near_its_bound(family, params):
    app, config = find_app(f"{family}_0"), pir.Config(net="p2p")
    bound = lower_bound(family, app.parameters() | params, config.chip())
    assert bound <= check_case(app.case(**params), config).cycles <= 1.15 * bound
