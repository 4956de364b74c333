"""Where each memory lies, how each access reaches it, and which accesses wait for which."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from pir.graph.program.nodes import (
    Access,
    Load,
    Loop,
    Memory,
)
from tungsten.netlist import LinkRole

AccessKind = Literal["read", "write", "push", "pop", "peek"]


def access_kind(access: Access) -> AccessKind:
    if access.memory.space != "fifo":
        return "read" if isinstance(access, Load) else "write"
    if isinstance(access, Load):
        return "peek" if access.peek else "pop"
    return "push"


@dataclass
class MemoryLayout:
    """Element (i, j, ...) is word `a + (a >> skew) - offset`, for a = i * pitches[0] + ..."""

    pitches: tuple[int, ...]
    size: int  # the words of one buffer
    skew: int = 0  # 0: none
    offset: int = 0  # where this part of a split memory begins
    base: int = 0  # in DRAM, counted in elements
    buffers: int = 1
    level: int = 0  # the depth of the loop whose iterations take the buffers in turn


@dataclass(eq=False)
class Port:
    """A way into a memory from other tiles. Several members share it through merges."""

    members: list[Access]


class Check(NamedTuple):
    axis: int
    operand: int  # a position in the access's indices
    dense: bool


@dataclass
class Path:
    """How an access reaches its memory. Its indices are now its address, then those to check."""

    dense: bool = False
    checks: list[Check] = field(default_factory=list)
    port: Port | None = None
    linked: bool = False  # a FIFO that is only a link


class Ordering(NamedTuple):
    """Iteration n of `second` waits for iteration n - initial of `first`, counted at `level`."""

    first: Access
    second: Access
    level: int
    initial: int
    role: LinkRole
    row_loop: Loop | None = None  # around `first`: it would do to follow that one row by row


@dataclass
class MemoryPlan:
    """All that the memory passes decide."""

    layouts: dict[Memory, MemoryLayout] = field(default_factory=dict)
    dram_bytes: int = 0
    orderings: list[Ordering] = field(default_factory=list)
    # At that level, a context of its own waits for the access and for all that this waits for.
    barriers: set[tuple[Access, int]] = field(default_factory=set)
    ports: list[Port] = field(default_factory=list)
    paths: dict[Access, Path] = field(default_factory=dict)
