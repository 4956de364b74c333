"""Chooses between the compiled forms of the hot modules and their Python sources.

Compiled modules share the layout of their classes, so it is all of them or none. The build leaves
a digest of every source in the extension `tungsten._stamp`, which tells whether it is current.
The hottest modules are compiled together, and are then other names for `tungsten._core`.
"""

import hashlib
import importlib
import json
import os
import sys
import warnings
from collections.abc import Sequence
from functools import cache
from importlib.abc import Loader
from importlib.machinery import EXTENSION_SUFFIXES, ModuleSpec
from importlib.util import spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any

ROOT = Path(__file__).parents[2]


class SlowSimulatorWarning(UserWarning):
    """The simulator runs from its Python sources, and was not asked to."""


def _has_extension(stem: Path) -> bool:
    return any(Path(f"{stem}{suffix}").exists() for suffix in EXTENSION_SUFFIXES)


def _read_stamp() -> Any:
    return json.loads(importlib.import_module("tungsten._stamp").__doc__ or "")


def _build_problem() -> str | None:
    try:
        stamp = _read_stamp()
    except ModuleNotFoundError:
        return "it is not compiled"
    except ImportError as error:
        return str(error)
    for name, digest in stamp["sources"].items():
        source = ROOT / name
        if source.exists() and hashlib.sha256(source.read_bytes()).hexdigest() != digest:
            return f"{name} has changed since it was compiled"
    for name in stamp["modules"]:
        if not _has_extension(ROOT / name):
            return f"{name}.py is not compiled"
    return None


class _SourceFinder:
    """Finds `x.py` where Python would prefer the extension that was built from it."""

    @staticmethod
    def find_spec(
        name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name.partition(".")[0] not in ("tungsten", "pir"):
            return None
        stem = ROOT.joinpath(*name.split("."))
        source = stem.with_suffix(".py")
        if _has_extension(stem) and source.exists():
            return spec_from_file_location(name, source)
        return None


class _CoreFinder(Loader):
    """Answers an import of any module in the core with the core itself."""

    def __init__(self, names: Sequence[str]) -> None:
        self.names = names

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in self.names else None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = importlib.import_module("tungsten._core")


_ASKED_FOR_SOURCES = os.environ.get("TUNGSTEN_PURE", "").strip().lower() in ("1", "true", "yes")
PROBLEM = None if _ASKED_FOR_SOURCES else _build_problem()
COMPILED = not _ASKED_FOR_SOURCES and PROBLEM is None

sys.meta_path.insert(0, _CoreFinder(_read_stamp()["core"]) if COMPILED else _SourceFinder)


@cache
def warn_if_slow() -> None:
    """Says, once in a process, that the compiled forms could not be used."""
    if PROBLEM:
        warnings.warn(
            f"the simulator will be slow, because {PROBLEM}; install a C compiler if there is "
            "none, and install the package again",
            SlowSimulatorWarning,
            stacklevel=3,
        )
