"""Tungsten: a cycle-level simulator for Plasticine-family dataflow chips."""

# The loader must choose the form of the hot modules before any of them is imported.
from tungsten.loader import COMPILED

__all__ = ["COMPILED"]
