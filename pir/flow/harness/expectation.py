"""The results that a run should give, whether they can tell right from wrong, and their file."""

import io
import math
import numbers
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pir.errors import ConfigError

VERSION = 1
RETURN = "return"

# Before a name in the file, where a parameter may be called `rtol`.
_RESULT, _SLACK = "result.", "slack."


def itemised(results: Mapping[str, Any]) -> dict[str, Any]:
    """The same, with an entry for each item of a returned tuple that has arrays in it."""
    returned = results.get(RETURN)
    if not (
        isinstance(returned, tuple) and any(isinstance(x, np.ndarray | list) for x in returned)
    ):
        return dict(results)
    items = {f"{RETURN}[{position}]": item for position, item in enumerate(returned)}
    return {name: value for name, value in results.items() if name != RETURN} | items


class Expectation(NamedTuple):
    results: dict[str, NDArray[Any] | None]  # by array parameter, and under RETURN
    rtol: float
    atol: float
    source: str
    slack: Mapping[str, NDArray[Any]] = {}  # how much further the order of sums may take each

    @classmethod
    def of(cls, results: Mapping[str, Any], rtol: Any, atol: Any, source: str) -> "Expectation":
        """Refuses values that are no numbers, and a tolerance that any result is within."""
        for name, value, limit in (("rtol", rtol, 1), ("atol", atol, math.inf)):
            if not (isinstance(value, numbers.Real) and 0 <= float(value) < limit):
                raise ConfigError(f"{name} must be at least 0 and below {limit}, not {value!r}")
        arrays = {name: _numbers(name, value) for name, value in itemised(results).items()}
        return cls(arrays, float(rtol), float(atol), source)

    def weakness(self, outputs: Mapping[str, Any]) -> str | None:
        """Why a match with all that the kernel writes and returns shows little, if it does.

        Raises ConfigError if the case could have checked them, and does not.
        """
        filled = [name for name, got in outputs.items() if got is not None and np.size(got)]
        checked = {name: a for name, a in self.results.items() if name in filled and a is not None}
        if not checked and (filled or not self.results):
            advice = f"name {' or '.join(map(repr, filled))} in it, or " if filled else ""
            raise ConfigError(
                f"expect checks nothing that the kernel writes or returns; {advice}leave it out "
                "to compare with the direct call"
            )
        if not checked:
            return "there is no result to check: the kernel writes and returns nothing"
        found = [outputs[name] for name in checked]
        parts = [part for got in found for part in (got if isinstance(got, tuple) else [got])]
        if any(np.asarray(part).dtype.kind != "f" for part in parts):
            return None  # integers must match exactly
        largest = np.fmax.reduce([np.fmax.reduce(np.abs(a), None) for a in checked.values()])
        if np.isnan(largest):
            return "every expected result is NaN, so the check shows little"
        if largest > self.atol:
            return None
        blind = f"atol={self.atol:g} covers every expected result, so zeros would pass too"
        if self.atol >= 1:  # a smaller one may be meant for a residual
            raise ConfigError(f"{blind}; lower it")
        return blind if largest else None

    def encode(self) -> bytes:
        results: Any = {_RESULT + name: a for name, a in self.results.items() if a is not None}
        results |= {_SLACK + name: a for name, a in self.slack.items()}
        file = io.BytesIO()
        np.savez(
            file, version=VERSION, rtol=self.rtol, atol=self.atol, source=self.source, **results
        )
        return file.getvalue()

    @classmethod
    def load(cls, path: Path) -> "Expectation":
        try:
            with np.load(path, allow_pickle=False) as saved:
                results, slack = (
                    {
                        name.removeprefix(kind): saved[name]
                        for name in saved.files
                        if name.startswith(kind)
                    }
                    for kind in (_RESULT, _SLACK)
                )
                rest = (saved[name].item() for name in ("rtol", "atol", "source"))
                if saved["version"] == VERSION:
                    return cls.of(results or {RETURN: None}, *rest)._replace(slack=slack)
        except (OSError, ValueError, TypeError, KeyError, EOFError, zipfile.BadZipFile):
            pass
        raise ConfigError("is damaged or of another version; run the app again", str(path))


def _numbers(name: str, value: Any) -> NDArray[Any] | None:
    if value is None:
        return None
    try:
        array = np.asarray(value)
    except (ValueError, TypeError):
        raise ConfigError(f"the expected value of {name} is no array of one shape") from None
    if array.dtype.kind not in "biuf":
        raise ConfigError(f"the expected value of {name} is not numeric: it holds {array.dtype}")
    return array
