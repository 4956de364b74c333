"""Running points on Dask."""

import contextlib
import logging
import os
from collections.abc import Iterator, Mapping
from typing import Any

from pir.errors import ConfigError, Error
from pir.flow.gendir.status import VERSION, Status
from pir.flow.harness import table
from pir.flow.sweep.grid import Point
from pir.flow.sweep.point import Assignment, run_point

_CONNECT_SECONDS = 10
# A terminal's Ctrl-C reaches local workers too, but it is for the sweep to stop them.
_IGNORE_CTRL_C = "import signal\nsignal.signal(signal.SIGINT, signal.SIG_IGN)\n"


class Cluster:
    def __init__(self, client: Any) -> None:
        self.client = client

    def is_empty(self) -> bool:
        return not self.client.nthreads()

    def run(
        self, assignments: Mapping[Point, Assignment]
    ) -> Iterator[tuple[Point, dict[str, str], list[str]]]:
        """Yields each point as it ends. Dask gives a dead worker's points to another."""
        from concurrent.futures import CancelledError

        from distributed import KilledWorker, as_completed

        submit = self.client.submit
        points = {submit(run_point, each, pure=False): at for at, each in assignments.items()}
        try:
            for future in as_completed(list(points), loop=self.client.loop):  # type: ignore[no-untyped-call]
                point = points.pop(future)
                try:
                    row, suspects = future.result()
                except KilledWorker:
                    died = "every worker that ran this point died"
                    status = Status(VERSION, assignments[point].app, "failed", died)
                    row, suspects = table.flat(status.row()), []
                except CancelledError:
                    raise ConnectionError("lost the Dask scheduler; rerun to go on") from None
                except Error:
                    raise
                except Exception as error:  # a point's own errors are in its row
                    message = f"the cluster cannot run PIR; is it installed there? {error!r}"
                    raise ConfigError(message) from error
                yield point, row, suspects
        finally:
            for future in points:
                future.release()


@contextlib.contextmanager
def connected(scheduler: str | None, workers: int) -> Iterator[Cluster]:
    """The cluster of an existing scheduler, or else a new one on loopback."""
    try:
        import dask
        import distributed
    except ImportError:
        raise ConfigError("sweeps need Dask: install PIR with its `sweep` extra") from None
    dask_api: Any = distributed
    with contextlib.ExitStack() as stack:
        address = scheduler
        if scheduler is None:
            stack.enter_context(dask.config.set({"distributed.scheduler.http.routes": []}))
            local = dask_api.LocalCluster(
                n_workers=workers,
                threads_per_worker=1,
                host="127.0.0.1",
                dashboard_address="127.0.0.1:0",
                scheduler_kwargs={"dashboard": False},
                memory_limit=None,
                preload=[_IGNORE_CTRL_C],
                silence_logs=logging.CRITICAL,
            )
            address = stack.enter_context(local)
        try:
            client = dask_api.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise ConfigError(f"cannot reach the Dask scheduler {scheduler}: {error}") from None
        yield Cluster(stack.enter_context(client))


def local_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
