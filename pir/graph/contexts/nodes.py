"""Contexts, the taps that they hold, and the edges between them."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from pir.graph.analysis.scopes import Place
from pir.graph.program.nodes import (
    Access,
    Const,
    Index,
    Loc,
    Memory,
    Op,
    Value,
)
from tungsten.netlist import ContextRole, Guard, LinkRole, Part


@dataclass
class Watch:
    """A tap, or one piece of it."""

    kind: Literal["record", "assert", "bounds"]
    site: int
    level: int
    values: list[Value]
    enable: Value | None
    loc: Loc
    limit: int | None = None
    dense: bool = False
    order: tuple[int, ...] = ()
    piece: int = 0

    def needs(self) -> list[Value]:
        return streamed([*self.values, self.enable])


@dataclass(eq=False)
class Context:
    """An access through a port has two: its `request`, and a `response` that stands for the port.

    The response becomes hardware only if it must send tokens or hold taps.
    """

    role: ContextRole
    place: Place
    loc: Loc
    ops: list[Op] = field(default_factory=list)
    access: Access | None = None
    watches: list[Watch] = field(default_factory=list)
    guards: list[Guard] = field(default_factory=list)
    gate: Op | None = None  # one of its ops: it sends tokens only in firings where that is true
    takes_if: Op | None = None  # of another context: it takes tokens only where that is true


class Edge(NamedTuple):
    """A stream of a value or, without one, of tokens. A source or target of None is the host."""

    source: Context | None
    target: Context | None
    level: int
    role: LinkRole
    value: Value | None = None
    initial: int = 0
    memory: Memory | None = None

    @property
    def is_forward(self) -> bool:
        """Whether it joins two contexts, and its target waits for it within the same iteration."""
        return bool(self.source and self.target) and not self.initial and self.role != "carry"

    @property
    def goes_round(self) -> bool:
        """Whether it leads back to a later iteration. A token with slack only goes forward."""
        return self.role == "carry" or (self.initial > 0 and self.role != "token")

    @property
    def gated(self) -> bool:
        """Whether one end skips iterations. It then joins the innermost loops of the two."""
        if self.source is None or self.target is None or self.role != "token":
            return False
        return self.source.gate is not None or self.target.takes_if is not None


def streamed(values: Iterable[Value | None]) -> list[Value]:
    """The values that a context cannot read from its configuration or its own counters."""
    return [v for v in dict.fromkeys(values) if v is not None and not isinstance(v, Const | Index)]


def unfinished(value: Value | None) -> Part | None:
    """The part that makes this value, if it is only on its way to the next part."""
    return value.part if isinstance(value, Op) and value.part and value.part.left else None
