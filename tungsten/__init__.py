"""Tungsten: a cycle-level simulator for Plasticine-family dataflow chips."""

import importlib
from typing import TYPE_CHECKING

# The loader must choose the form of the hot modules before any of them is imported.
from tungsten.runtime.loader import COMPILED, SlowSimulatorWarning

if TYPE_CHECKING:
    from tungsten.arch_file import load_arch
    from tungsten.formats.validate import InvalidNetlist
    from tungsten.link import Link, Sink, Timing
    from tungsten.module import Module
    from tungsten.runtime.native import NEVER
    from tungsten.simulation import Outcome, Simulation

__all__ = [
    "COMPILED",
    "NEVER",
    "InvalidNetlist",
    "Link",
    "Module",
    "Outcome",
    "Simulation",
    "Sink",
    "SlowSimulatorWarning",
    "Timing",
    "load_arch",
]

_HOMES = ("runtime.native", "module", "link", "arch_file", "formats.validate", "simulation")


def __getattr__(name: str) -> object:
    """Imports the public names on first use, so that reading a netlist needs no SimPy."""
    if name in __all__:
        for home in _HOMES:
            if hasattr(module := importlib.import_module(f"{__name__}.{home}"), name):
                return getattr(module, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
