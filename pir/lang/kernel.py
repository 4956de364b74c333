"""Kernels, which can be called as well as compiled."""

import copy
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from types import MethodType
from typing import Any

import numpy as np

from pir.lang.direct.call import DirectCall
from pir.lang.marks import MarkedKernel, plain_function
from pir.lang.numbers import NUMBERS
from pir.lang.traces import LAST_TRACES

_RECEIVERS = (("self",), ("cls",))
_FREE_THREADS = ContextVar("free_threads", default=False)


class Kernel(MarkedKernel):
    """A function for the chip. Calling it runs its own lines with the chip's number types."""

    def __call__(self, /, *args: Any, **params: Any) -> Any:
        if self._wants_receiver() and args and not isinstance(args[0], (np.ndarray, *NUMBERS)):
            return self.__get__(args[0])(*args[1:], **params)
        call = DirectCall(self, args, params, threads=_FREE_THREADS.get())
        LAST_TRACES.set(call.traces)
        return call.run()

    def __get__(self, instance: Any, owner: type | None = None) -> "Kernel":
        """As a method, it has its object as a compile-time value."""
        return self.bound_to(instance) if instance is not None and self._wants_receiver() else self

    def bound_to(self, instance: Any) -> "Kernel":
        method = copy.copy(self)
        method.receiver = (instance,)
        return method

    def _wants_receiver(self) -> bool:
        code = self.declaration.__code__
        return not self.receiver and code.co_varnames[: code.co_argcount][:1] in _RECEIVERS


def kernel(function: Callable[..., Any]) -> Kernel:
    """Marks a function or a method as a kernel."""
    if isinstance(function, MethodType):
        return kernel(function.__func__).bound_to(function.__self__)
    return Kernel(plain_function(function, "kernel"))


def bound(given: Any) -> Any:
    """From Python 3.13, `classmethod` makes a method of a kernel without asking it."""
    is_method = isinstance(given, MethodType) and isinstance(given.__func__, Kernel)
    return given.__func__.bound_to(given.__self__) if is_method else given


@contextmanager
def free_threads() -> Iterator[None]:
    """Within this, the tasks of a direct call run as free threads and do not take turns."""
    token = _FREE_THREADS.set(True)
    try:
        yield
    finally:
        _FREE_THREADS.reset(token)
