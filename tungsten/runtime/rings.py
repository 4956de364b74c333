"""Rings of objects that are written far more often than they are read.

This file is never compiled. Compiled modules get `rings.h` in its place, where a store counts no
references, and so never visits the object that it replaces. There, `adopt` keeps objects alive.
"""

from typing import TypeAlias

Ring: TypeAlias = list[object]  # PyObject **


def new_ring(owner: list[object], count: int) -> Ring:
    return [None] * count


def new_table(owner: list[object], count: int) -> Ring:
    """A ring for objects that something else keeps alive. Cast only what has been stored."""
    return [None] * count


def adopt(value: object) -> None:
    """Must be called, once, for every object but None that is to be stored."""


def store(ring: Ring, position: int, value: object) -> None:
    ring[position] = value


def load(ring: Ring, position: int) -> object:
    """To be `cast` at once."""
    return ring[position]


def holds(ring: Ring, position: int, value: object) -> bool:
    return ring[position] is value
