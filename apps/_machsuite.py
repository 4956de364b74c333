"""Reads the data files of MachSuite, for apps that take `--param data=FOLDER`."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from pir.errors import ConfigError

# A section's type (`str` for text, which comes back as bytes) and then its shape.
Section = tuple[DTypeLike, *tuple[int, ...]]


def read_inputs(folder: str | Path, *wanted: Section) -> list[NDArray[Any]]:
    """The sections of `input.data`, as arrays."""
    return _read(Path(str(folder), "input.data"), wanted)


def read_answers(folder: str | Path, *wanted: Section) -> list[NDArray[Any]]:
    """The sections of `check.data`, as arrays."""
    return _read(Path(str(folder), "check.data"), wanted)


def _read(path: Path, wanted: tuple[Section, ...]) -> list[NDArray[Any]]:
    try:
        text = path.expanduser().read_text(encoding="utf-8-sig")
    except (OSError, UnicodeError) as error:
        reason = error.strerror if isinstance(error, OSError) else "it is not text"
        raise ConfigError(f"cannot read this MachSuite file: {reason}", str(path)) from None
    sections = [words for section in text.split("%%")[1:] if (words := section.split())]
    if len(sections) != len(wanted):
        raise ConfigError(
            f"this app needs {len(wanted)} sections but the file has {len(sections)}; "
            "is it another kernel's?",
            str(path),
        )
    arrays = []
    for number, (words, (dtype, *shape)) in enumerate(zip(sections, wanted, strict=True), 1):
        try:
            arrays.append(_parse(words, dtype).reshape(shape))
        except (ValueError, OverflowError) as error:
            raise ConfigError(
                f"section {number} does not suit this app: {error}", str(path)
            ) from None
    return arrays


def _parse(words: list[str], dtype: DTypeLike) -> NDArray[Any]:
    if dtype is str:
        return np.array(list("".join(words).encode()), np.uint8)
    number = float if np.issubdtype(dtype, np.floating) else int
    return np.array([number(word) for word in words], dtype)
