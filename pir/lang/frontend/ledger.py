"""What one round of staging knows of its arrays, beyond what the program says."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from pir.graph.program.nodes import Load, Loc, Memory, Statement, Store, Value
from pir.lang.notes import Notes

NDArray = np.ndarray[Any, Any]


class Birth(NamedTuple):
    """Where a compile-time array was made."""

    array: NDArray  # kept, so that its `id` stays its own
    notes: Notes
    site: Hashable
    is_blank: bool  # it is from `np.empty`


class Version(NamedTuple):
    """Two loads of an element with the same version give the same value."""

    stores: int  # to its memory, so far
    loop: Hashable


class Twin(NamedTuple):
    """Says of a copy that NumPy may have the original itself, and what to say if that matters."""

    original: Memory
    problem: str
    loc: Loc


@dataclass
class Ledger:
    births: dict[int, Birth] = field(default_factory=dict)  # by the `id` of the owner of the data
    constants: dict[Hashable, Memory] = field(default_factory=dict)  # by content
    originals: dict[Memory, NDArray] = field(default_factory=dict)  # of tables and constants
    regions: dict[Memory, list[Any]] = field(
        default_factory=dict
    )  # around each that can be swapped
    stores: dict[Memory, list[tuple[Store, Hashable]]] = field(
        default_factory=lambda: defaultdict(list)
    )
    versions: dict[Load, Version] = field(default_factory=dict)
    # The memories that NumPy may lay out in another order than row-major.
    disordered: set[Memory] = field(default_factory=set)
    twins: dict[Statement, Twin] = field(default_factory=dict)  # by the store that copies
    choices: dict[Memory, Value] = field(default_factory=dict)  # which array each is a copy of
    has_array_calls: bool = False

    def only_store(self, memory: Memory, version: Version) -> Store | None:
        """The one store that has written all of a temporary, as a load of this version sees it."""
        if not (memory.temporary and memory.filled and version.stores == 1):
            return None
        store, loop = self.stores[memory][0]
        return store if loop is version.loop else None

    def birth_of(self, array: Any) -> Birth | None:
        return self.births.get(id(owner_of(array))) if isinstance(array, np.ndarray) else None


def owner_of(array: NDArray) -> Any:
    """What holds the data of an array or of its views."""
    owner: Any = array
    while getattr(owner, "base", None) is not None:
        owner = owner.base
    return owner
