"""How functions are marked as kernels, or for inlining. The front end looks for these marks."""

import functools
import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable
from types import FunctionType
from typing import Any, TypeVar

from pir.errors import CompileError
from pir.lang.source import remember_source

F = TypeVar("F", bound=Callable[..., Any])


class MarkedKernel(ABC):
    """A kernel as the compiler sees it. `Kernel` adds the direct call, which needs the compiler."""

    __name__: str

    def __init__(self, function: FunctionType) -> None:
        functools.update_wrapper(self, function, updated=())
        self.function = function
        self.options: dict[str, Any] = {}  # set by `pir.kernel_config`

    @abstractmethod
    def __call__(self, /, *args: Any, **params: Any) -> Any: ...

    def __repr__(self) -> str:
        return f"<pir.kernel {self.__name__}>"


def plain_function(function: Any, decorator: str) -> FunctionType:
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


def func(function: F) -> F:
    """Marks a function that kernels inline, so that it may take memories and run-time values."""
    plain_function(function, "func").__dict__["_pir_inline"] = True
    return function


def is_func(function: Any) -> bool:
    return isinstance(function, FunctionType) and "_pir_inline" in function.__dict__
