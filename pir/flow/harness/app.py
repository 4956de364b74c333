"""Apps: kernels with their data and expected results, under names like `GEMM_0`."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from pir.errors import ConfigError, Error
from pir.flow.harness.expectation import Expectation
from pir.flow.harness.parameters import read_parameter
from pir.flow.harness.user_code import running_user_code
from pir.lang.annotations import signature_of
from pir.lang.kernel import Kernel
from tungsten.formats.values import suggest


@dataclass(frozen=True)
class Case:
    """A call of a kernel, and what it should give.

    `expect` maps the names of array parameters, and "return", to values. Without it the direct
    call is the reference. Integers must match exactly, and floats within `rtol` and `atol`.
    """

    kernel: Kernel
    args: Sequence[Any] = ()
    params: Mapping[str, Any] = field(default_factory=dict)
    expect: Mapping[str, Any] | None = None
    rtol: float = 1e-4
    atol: float = 1e-6

    def __post_init__(self) -> None:
        if not isinstance(self.kernel, Kernel):
            raise ConfigError("a Case takes a function that is decorated with @pir.kernel")
        if not isinstance(self.args, tuple | list):
            raise ConfigError("a Case's args is a tuple; write one argument as args=(a,)")
        if not isinstance(self.params, Mapping) or not isinstance(self.expect, Mapping | None):
            raise ConfigError('a Case\'s params and expect are dicts, such as {"return": 3}')
        Expectation.of(self.expect or {}, self.rtol, self.atol, "expect")


@dataclass(frozen=True)
class App:
    """One set of parameters for a function that makes a `Case`."""

    name: str
    function: Callable[..., Case]
    params: Mapping[str, Any]

    @property
    def file(self) -> str:
        return str(inspect.unwrap(self.function).__code__.co_filename)

    @property
    def line(self) -> int:
        return int(inspect.unwrap(self.function).__code__.co_firstlineno)

    @property
    def data_files(self) -> list[str]:
        """Those that it reads, and that no parameter names."""
        return []

    def parameters(self) -> dict[str, Any]:
        """The function's parameters and their values, which are None where there is none."""
        return _defaults(signature_of(inspect.unwrap(self.function))) | dict(self.params)

    def overridable(self) -> dict[str, Any]:
        """Those, and the kernel's compile-time parameters. To find these, it makes the data."""
        try:
            return _kernel_parameters(self.case()) | self.parameters()
        except Error:
            return self.parameters()

    def read_overrides(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """The given parameters that this app has, with any text read as a value."""
        known = self.parameters()
        if not known.keys() >= given.keys():
            known = self.overridable()
        return {
            name: read_parameter(name, value, known[name]) if isinstance(value, str) else value
            for name, value in given.items()
            if name in known
        }

    def case(self, /, **overrides: Any) -> Case:
        """Makes the data. An override that the function does not take goes to the kernel."""
        own = self.parameters()
        params = dict(self.params) | {k: v for k, v in overrides.items() if k in own}
        try:
            signature_of(inspect.unwrap(self.function)).bind(**params)
        except TypeError as error:
            raise ConfigError(f"{self.name}: {error}", self.file, self.line) from None
        with running_user_code(self.file):
            case = self.function(**params)
        if not isinstance(case, Case):
            message = f"{self.name} returns {type(case).__name__}, not a pir.Case"
            raise ConfigError(message, self.file, self.line)
        rest = {name: value for name, value in overrides.items() if name not in own}
        known = own | _kernel_parameters(case)
        for name in rest:
            if name not in known:
                raise ConfigError(f"{self.name} has no parameter {name!r}.{suggest(name, known)}")
        return replace(case, params={**case.params, **rest})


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
    names = signature_of(inspect.unwrap(function)).parameters
    return all(
        not isinstance(key, str) or (key not in names and isinstance(value, Mapping))
        for key, value in row.items()
    )


def _defaults(signature: inspect.Signature, keyword_only: bool = False) -> dict[str, Any]:
    return {
        name: None if each.default is each.empty else each.default
        for name, each in signature.parameters.items()
        if each.kind is each.KEYWORD_ONLY
        or (each.kind is each.POSITIONAL_OR_KEYWORD and not keyword_only)
    }


def _kernel_parameters(case: Case) -> dict[str, Any]:
    return _defaults(case.kernel.signature, keyword_only=True) | dict(case.params)
