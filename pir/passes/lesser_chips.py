"""Chips with smaller tiles than a given one. What is planned for any of them also runs on it."""

from collections.abc import Iterator
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import astuple, replace

from tungsten.arch import Arch
from tungsten.arch_file import load_arch

S = TypeVar("S", bound=Struct)

# The resources that most decide how a kernel is cut into contexts.
_DECIDING = (("pcu", "stages"), ("pmu", "stages"), ("pmu", "contexts"))
_SIZES = (12, 8, 6, 5, 4, 3, 2)


def lesser_chips(arch: Arch) -> Iterator[Arch]:
    """First with no more than `reference` has, and then with less of one resource at a time."""
    reference = load_arch("reference")
    tiles = {kind: _least(arch.tile(kind), reference.tile(kind)) for kind in ("pcu", "pmu", "dag")}
    usual = replace(arch, **tiles)
    if usual != arch:
        yield usual
    for size in _SIZES:
        for kind, resource in _DECIDING:
            if size < getattr(arch.tile(kind), resource):
                lesser = replace(arch, **{kind: replace(arch.tile(kind), **{resource: size})})
                if lesser != usual:
                    yield lesser


def _least(first: S, second: S) -> S:
    pairs = zip(astuple(first), astuple(second), strict=True)
    return type(first)(*(_least(a, b) if isinstance(a, Struct) else min(a, b) for a, b in pairs))
