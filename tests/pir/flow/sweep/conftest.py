import pytest


@pytest.fixture(scope="module")
def scheduler():
    """The address of a cluster that outlives sweeps, and knows nothing of their folders."""
    distributed = pytest.importorskip("distributed")
    options = dict(host="127.0.0.1", dashboard_address="127.0.0.1:0", silence_logs=50)
    with distributed.LocalCluster(n_workers=1, threads_per_worker=1, **options) as cluster:
        yield cluster.scheduler_address
