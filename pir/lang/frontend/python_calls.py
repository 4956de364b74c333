"""Calls ordinary Python for a kernel, and names what it calls."""

from collections.abc import Callable
from typing import Any

import numpy as np

from pir.errors import CompileError, Error
from pir.lang.frontend.stager import RestageError


def in_python(function: Callable[..., Any], /, *args: Any, **keywords: Any) -> Any:
    """What the function raises is the kernel's mistake."""
    try:
        return function(*args, **keywords)
    except (Error, RestageError):
        raise
    except Exception as error:
        raise CompileError(f"{type(error).__name__} at compile time: {error}") from error


def name_of(function: Any) -> str:
    """As a user writes it."""
    name = str(getattr(function, "__name__", type(function).__name__))
    package, *inner = str(getattr(function, "__module__", None)).split(".")
    if getattr(np, name, None) is function:
        return f"np.{name}"
    if package != "numpy" or isinstance(function, np.vectorize):
        return name
    return ".".join(["np", *inner[:1], name])
