"""Apps: kernels with their data and expected results, under names like `GEMM_0`."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from pir.errors import ConfigError
from pir.flow.nearest import unknown


@dataclass(frozen=True)
class Case:
    """A call of a kernel, and what it should give.

    `expect` maps the names of array parameters, and "return", to values. Without it the direct
    call is the reference. Integers must match exactly, and floats within `rtol` and `atol`.
    """

    kernel: Any
    args: Sequence[Any] = ()
    params: Mapping[str, Any] = field(default_factory=dict)
    expect: Mapping[str, Any] | None = None
    rtol: float = 1e-4
    atol: float = 1e-6


@dataclass(frozen=True)
class App:
    """One set of parameters for a function that makes a `Case`."""

    name: str
    function: Callable[..., Case]
    params: Mapping[str, Any]

    @property
    def file(self) -> str:
        return inspect.unwrap(self.function).__code__.co_filename

    @property
    def line(self) -> int:
        return int(inspect.unwrap(self.function).__code__.co_firstlineno)

    def parameters(self) -> dict[str, Any]:
        """Every parameter that has a value, the function's defaults included."""
        declared = inspect.signature(self.function).parameters.values()
        defaults = {each.name: each.default for each in declared if each.default is not each.empty}
        return {**defaults, **self.params}

    def parameter_names(self) -> list[str]:
        declared = inspect.signature(self.function).parameters.values()
        named = [p.name for p in declared if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
        return list(dict.fromkeys([*named, *self.params]))

    def case(self, /, **overrides: Any) -> Case:
        """Makes the data, with some parameters overridden."""
        names = self.parameter_names()
        for name in overrides:
            if name not in names:
                raise ConfigError(unknown(f"parameter of {self.name}", name, names))
        params = {**self.params, **overrides}
        try:
            inspect.signature(self.function).bind(**params)
        except TypeError as error:
            raise ConfigError(f"{self.name}: {error}", self.file, self.line) from None
        case = self.function(**params)
        if not isinstance(case, Case):
            message = f"{self.name} returns {type(case).__name__}, not a pir.Case"
            raise ConfigError(message, self.file, self.line)
        return case


class Family:
    """A function decorated with `pir.app`. Calling it calls the function."""

    def __init__(self, function: Callable[..., Case], rows: Mapping[Any, Any]) -> None:
        self.__wrapped__ = function
        self.__name__ = function.__name__
        self.__doc__ = function.__doc__
        self.apps = [App(f"{self.__name__}_{key}", function, row) for key, row in rows.items()]
        for each in self.apps:
            if not isinstance(each.params, Mapping):
                message = f"pir.app takes dicts of parameters, not {each.params!r}"
                raise ConfigError(message, each.file, each.line)
            if not each.name.replace("-", "_").replace(".", "_").isidentifier():
                message = f"{each.name!r} cannot name an app: use letters, digits, _, - and ."
                raise ConfigError(message, each.file, each.line)

    def __call__(self, *args: Any, **kwargs: Any) -> Case:
        return self.__wrapped__(*args, **kwargs)


def app(*rows: Any) -> Any:
    """Makes an app of a function for each dict of parameters.

    `@pir.app(dict(n=8), dict(n=64))` on `Dot` gives `Dot_0` and `Dot_1`, and
    `@pir.app({0: dict(n=8), 3: dict(n=64)})` gives `Dot_0` and `Dot_3`.
    """
    if len(rows) == 1 and callable(rows[0]):
        return Family(rows[0], {0: {}})

    def decorate(function: Callable[..., Case]) -> Family:
        if len(rows) == 1 and _holds_suffixes(rows[0], function):
            return Family(function, rows[0])
        return Family(function, dict(enumerate(rows or [{}])))

    return decorate


def _holds_suffixes(row: Any, function: Callable[..., Case]) -> bool:
    if not isinstance(row, Mapping) or not row:
        return False
    names = inspect.signature(function).parameters
    return all(
        not isinstance(key, str) or (key not in names and isinstance(value, Mapping))
        for key, value in row.items()
    )
