"""How functions are marked as kernels, or for inlining. The front end looks for these marks."""

import functools
import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from types import FunctionType
from typing import Any, NamedTuple, TypeVar

from pir.errors import CompileError
from pir.graph.model import Model, Tensor
from pir.graph.program.nodes import Loc
from pir.lang.annotations import remember_scope, signature_of
from pir.lang.source import remember_source

_VARIADIC = inspect.CO_VARARGS | inspect.CO_VARKEYWORDS

F = TypeVar("F", bound=Callable[..., Any])
ScriptCall = Callable[..., Any]  # takes a line, a function and its arguments


class Script(NamedTuple):
    """The body of a model. `run` takes the arguments, makes its calls, and gives the outputs."""

    model: Model
    listing: str
    run: Callable[[Sequence[Any], ScriptCall], list[Any]]


class MarkedKernel(ABC):
    """A kernel as the compiler sees it. `Kernel` adds the direct call, which needs the compiler."""

    __name__: str
    tensors: list[Tensor] | None = None  # of a model: its inputs

    def __init__(self, function: FunctionType) -> None:
        functools.update_wrapper(self, function, updated=())
        self.function = function
        self.options: dict[str, Any] = {}  # set by `pir.kernel_config`
        self.receiver: tuple[Any, ...] = ()  # of a bound method: its object
        # The function that names the parameters: the first that is not a decorator's wrapper.
        named = (f for f in _wrapped(function) if not f.__code__.co_flags & _VARIADIC)
        self.declaration = next(named, function)

    @property
    def signature(self) -> inspect.Signature:
        whole = signature_of(self.declaration)
        return whole.replace(parameters=[*whole.parameters.values()][len(self.receiver) :])

    @property
    def location(self) -> Loc:
        code = self.declaration.__code__
        return Loc(code.co_filename, code.co_firstlineno)

    def script(self, values: Sequence[Any]) -> Script | None:
        """What stands for its function with these arguments, if it is a model."""
        return None

    @property
    def as_func(self) -> FunctionType:
        """Its function, as another kernel inlines it."""
        if self.tensors is not None:
            raise CompileError("a kernel cannot call a model; compile or simulate the model itself")
        self.function.__dict__["_pir_inline"] = True
        return self.function

    @abstractmethod
    def __call__(self, /, *args: Any, **params: Any) -> Any: ...

    def __repr__(self) -> str:
        return f"<pir.kernel {self.__name__}>"


def _wrapped(function: Any) -> Iterator[FunctionType]:
    """The functions in a stack of decorators, outermost first."""
    if isinstance(function, FunctionType):
        yield function
    if hasattr(function, "__wrapped__"):
        yield from _wrapped(function.__wrapped__)


def plain_function(function: Any, decorator: str) -> FunctionType:
    """Checks a function, and notes what may be gone by the time that it is compiled."""
    if not isinstance(function, FunctionType):
        raise CompileError(f"@pir.{decorator} goes above a `def`, not on {function!r}")
    code = function.__code__
    if code.co_flags & (inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR):
        raise CompileError(
            "`async` is not part of the kernel language; use pir.parallel to run tasks at once",
            code.co_filename,
            code.co_firstlineno,
        )
    for each in _wrapped(function):
        remember_source(each)
        remember_scope(each)
    for inner in list(_wrapped(function))[1:]:
        inner.__dict__["_pir_inline"] = True
    return function


def func(function: F) -> F:
    """Marks a function that kernels always inline, so that it may make memories and run tasks."""
    plain_function(next(_wrapped(function), function), "func").__dict__["_pir_inline"] = True
    return function


def is_func(function: Any) -> bool:
    return isinstance(function, FunctionType) and "_pir_inline" in function.__dict__
