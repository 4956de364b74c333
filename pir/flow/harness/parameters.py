"""Reading an app's parameter from text, guided by the value that it has."""

import contextlib
import re
from pathlib import Path
from typing import Any

from pir.errors import ConfigError
from tungsten.formats import values

_WORDS = {"true": True, "false": False, "none": None}
_LANES = "lanes"  # a `par` may be this word or a number


def read_parameter(name: str, text: str, like: object) -> Any:
    try:
        return _read(text.strip(), like)
    except ValueError as error:
        raise ConfigError(f"the parameter {name} {error}") from None


def parameter_text(value: object) -> str:
    """The text that `read_parameter` turns back into `value`."""
    return ":".join(map(str, value)) if isinstance(value, list | tuple) else str(value)


def _read(text: str, like: object) -> Any:
    if isinstance(like, str):
        return int(text) if like == _LANES and text.isdecimal() else text
    if isinstance(like, Path):
        return Path(text)
    if isinstance(like, bool):
        return values.parse_bool(text)
    if isinstance(like, int):
        return text if text == _LANES else values.parse_int(text)
    if isinstance(like, float):
        with contextlib.suppress(ValueError):
            return float(text)
        return values.parse_float(text)
    if isinstance(like, list | tuple):
        parts = [part for part in re.split(r"[:,\s]+", text.strip("()[]")) if part]
        return type(like)(_read(part, like[0] if like else None) for part in parts)
    for number in (int, float):
        with contextlib.suppress(ValueError):
            return number(text)
    return _WORDS.get(text.lower(), text)
