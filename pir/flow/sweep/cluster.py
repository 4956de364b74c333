"""Running points on Dask."""

import contextlib
import copy
import logging
import os
import warnings
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import CancelledError
from multiprocessing import resource_tracker
from typing import Any, TypeVar

from pir.errors import ConfigError, Error
from pir.flow.interrupts import holding_ctrl_c
from pir.flow.sweep.bundle import Bundle
from pir.flow.sweep.grid import Trial
from pir.flow.sweep.point import Assignment

T = TypeVar("T")
Task = Callable[[Bundle, Assignment], T]

_CONNECT_SECONDS = 10
_LOCAL_SETTINGS = {
    "distributed.scheduler.http.routes": [],
    "distributed.scheduler.allowed-failures": 0,  # `Cluster.run` does the retrying
}


class Cluster:
    def __init__(self, client: Any, bundle: Bundle) -> None:
        self.client = client
        self.bundle = bundle
        self.sent: Any = None  # the bundle's future

    def is_empty(self) -> bool:
        return not self.client.nthreads()

    def run(
        self, task: Task[T], assignments: Mapping[Trial, Assignment]
    ) -> Iterator[tuple[Trial, T | None]]:
        """Yields each point as it ends, with None if it kills its worker.

        Dask blames all the points that a dead worker held, so each is tried again alone.
        """
        blamed = []
        for point, result in self._attempt(task, assignments):
            if result is None:
                blamed.append(point)
            else:
                yield point, result
        for point in blamed:
            yield from self._attempt(task, {point: assignments[point]})

    def _attempt(
        self, task: Task[T], assignments: Mapping[Trial, Assignment]
    ) -> Iterator[tuple[Trial, T | None]]:
        from distributed import KilledWorker, as_completed

        submit, bundle = self.client.submit, self._bundle()
        points = {submit(task, bundle, each, pure=False): at for at, each in assignments.items()}
        try:
            for future in as_completed(list(points), loop=self.client.loop):  # type: ignore[no-untyped-call]
                try:
                    result = future.result()
                except KilledWorker:
                    result = None
                except CancelledError:
                    raise ConnectionError("lost the Dask scheduler; rerun to go on") from None
                except Error:
                    raise
                except Exception as error:  # a point's own errors are in its row
                    message = f"the cluster cannot run PIR; is it installed there? {error!r}"
                    raise ConfigError(message) from error
                yield points.pop(future), result
                future.release()  # or else Dask would run it again when its worker dies
        finally:
            for future in points:
                future.release()

    def _bundle(self) -> Any:
        """It is sent once, as a task. Unlike scattered data, that outlives every worker."""
        if self.sent is None or self.sent.status == "error":
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Sending large graph")
                self.sent = self.client.submit(copy.copy, self.bundle, pure=False)
        return self.sent


@contextlib.contextmanager
def connected(scheduler: str | None, workers: int, bundle: Bundle) -> Iterator[Cluster]:
    """The cluster of an existing scheduler, or else a new one on loopback."""
    try:
        with holding_ctrl_c():
            import dask
            import distributed
    except ImportError:
        raise ConfigError("sweeps need Dask: install PIR with its `sweep` extra") from None
    dask_api: Any = distributed
    with contextlib.ExitStack() as stack:
        address = scheduler
        if scheduler is None:
            stack.enter_context(dask.config.set(_LOCAL_SETTINGS))
            resource_tracker.ensure_running()  # which would let Ctrl-C through again
            # A terminal's Ctrl-C reaches local workers too, but it is for the sweep to stop them.
            with holding_ctrl_c():
                local = dask_api.LocalCluster(
                    n_workers=workers,
                    threads_per_worker=1,
                    host="127.0.0.1",
                    dashboard_address="127.0.0.1:0",
                    scheduler_kwargs={"dashboard": False},
                    memory_limit=None,
                    silence_logs=logging.CRITICAL + 1,  # a client that leaves is critical to it
                )
                address = stack.enter_context(local)
        try:
            client = dask_api.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise ConfigError(f"cannot reach the Dask scheduler {scheduler}: {error}") from None
        yield Cluster(stack.enter_context(client), bundle)


def local_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
