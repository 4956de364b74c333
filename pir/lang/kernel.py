"""Kernels, which can be called as well as compiled."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from pir.lang.direct.call import DirectCall
from pir.lang.marks import MarkedKernel, plain_function
from pir.lang.traces import LAST_TRACES

_FREE_THREADS = ContextVar("free_threads", default=False)


class Kernel(MarkedKernel):
    """A function for the chip. Calling it runs its own lines with the chip's number types."""

    def __call__(self, /, *args: Any, **params: Any) -> Any:
        call = DirectCall(self, args, params, threads=_FREE_THREADS.get())
        LAST_TRACES.set(call.traces)
        return call.run()


def kernel(function: Callable[..., Any]) -> Kernel:
    """Marks a function as a kernel."""
    return Kernel(plain_function(function, "kernel"))


@contextmanager
def free_threads() -> Iterator[None]:
    """Within this, the tasks of a direct call run as free threads and do not take turns."""
    token = _FREE_THREADS.set(True)
    try:
        yield
    finally:
        _FREE_THREADS.reset(token)
