"""The decorators that mark kernels and the functions that they inline."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from types import FunctionType
from typing import Any, TypeVar

from pir.errors import CompileError
from pir.lang.source import remember_source

F = TypeVar("F", bound=Callable[..., Any])

FREE_THREADS = ContextVar("free_threads", default=False)


class Kernel:
    """A function for the chip. Calling it runs its own lines with the chip's number types."""

    __name__: str

    def __init__(self, function: FunctionType) -> None:
        functools.update_wrapper(self, function, updated=())
        self.function = function
        self.options: dict[str, Any] = {}  # set by `pir.kernel_config`

    def __call__(self, /, *args: Any, **params: Any) -> Any:
        # The direct call builds on the front end, which imports this module.
        from pir.lang.direct import call_directly

        return call_directly(self, args, params)

    def __repr__(self) -> str:
        return f"<pir.kernel {self.__name__}>"


def _plain_function(function: Any, decorator: str) -> FunctionType:
    if not isinstance(function, FunctionType):
        raise CompileError(f"@pir.{decorator} goes directly above a `def`, not on {function!r}")
    code = function.__code__
    if code.co_flags & (inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR):
        raise CompileError(
            "`async` is not part of the kernel language; use pir.parallel to run tasks at once",
            code.co_filename,
            code.co_firstlineno,
        )
    remember_source(function)
    return function


def kernel(function: Callable[..., Any]) -> Kernel:
    """Marks a function as a kernel."""
    return Kernel(_plain_function(function, "kernel"))


def func(function: F) -> F:
    """Marks a function that kernels inline, so that it may take memories and run-time values."""
    _plain_function(function, "func").__dict__["_pir_inline"] = True
    return function


def is_func(function: Any) -> bool:
    return isinstance(function, FunctionType) and "_pir_inline" in function.__dict__


@contextmanager
def free_threads() -> Iterator[None]:
    """Within this, the tasks of a direct call run as free threads and do not take turns."""
    token = FREE_THREADS.set(True)
    try:
        yield
    finally:
        FREE_THREADS.reset(token)
