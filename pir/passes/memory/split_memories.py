"""Gives each copy of a loop its own part of a scratchpad that they all write."""

from typing import NamedTuple

from pir.graph.analysis.dependence import Dependences
from pir.graph.program.build import known
from pir.graph.program.form import Form
from pir.graph.program.nodes import (
    Access,
    Block,
    Const,
    Loc,
    Loop,
    Memory,
    Statement,
    Store,
    Value,
    walk,
)
from pir.graph.program.replicate import Dispatch, instances, replicate
from pir.graph.program.rewrite import Emitter, expand, take_in_turn
from pir.passes.memory.contention import Contention
from pir.passes.state import MemoryState

_MOST_SPREAD = 4  # accesses that must go to every part
_MOST_SPREAD_IF_SLOW = 16  # the same, where the writers would otherwise hold up the run


class _Split(NamedTuple):
    """Index i of `axis` lies in part `i // block % parts`."""

    axis: int
    block: int
    parts: int


def split_memories(state: MemoryState) -> None:
    while plans := (splitter := _Splitter(state)).plans():
        if splitter.clearings:  # their copies have one part each, as the next plans will find
            expand(state.program.body, splitter.share_clearing)
        else:
            replicate(state.program, plans)
            for decision in splitter.decisions:
                state.decide(*decision)


def _halves(stores: list[Access]) -> list[_Split]:
    """The splits for copies that have one iteration each, and so write at constant indices."""
    found = []
    for axis, indices in enumerate(zip(*(store.indices for store in stores), strict=True)):
        fixed = [index for index in map(known, indices) if index is not None]
        if len(fixed) == len(stores):
            found.append(_Split(axis, (max(fixed) - min(fixed)) // 2 + 1, 2))
    return found


def _coarser(split: _Split) -> list[_Split]:
    """The splits into fewer parts, the fewest first, that keep each of these parts whole."""
    return [
        _Split(split.axis, split.block * group, parts)
        for parts in range(2, split.parts + 1)
        for group in range(1, split.parts // parts + 1)
        if split.parts % (parts * group) == 0
    ]


class _Splitter:
    def __init__(self, state: MemoryState) -> None:
        self.state = state
        analysis = Dependences(state.program)
        self.scopes, self.facts = analysis.scopes, analysis.facts
        self.contention = Contention(state, analysis)
        self.decisions: list[tuple[Loc, str]] = []
        self.clearings: dict[Statement, int] = {}  # loops that should have a copy for each part

    def plans(self) -> dict[Memory, tuple[list[Memory], Dispatch]]:
        plans = {}
        for memory, accesses in self.scopes.accesses.items():
            stores: list[Access] = [access for access in accesses if isinstance(access, Store)]
            if memory.space != "sram" or not self.contention.is_small(memory) or len(stores) < 2:
                continue
            for split, most_spread in self._options(memory, stores):
                owners = {access: self._owner(access, split) for access in accesses}
                settled = [owner for owner in owners.values() if owner is not None]
                if len(set(settled)) > 1 and len(owners) - len(settled) <= most_spread:
                    plans[memory] = self._plan(memory, split, owners)
                    for store in stores:
                        if loop := self._clearing(store, split):
                            self.clearings[loop] = split.parts
                    break
        return plans

    def _options(self, memory: Memory, stores: list[Access]) -> list[tuple[_Split, int]]:
        """The splits to try, each with how many accesses it may send to every part."""
        ports = max(1, self.state.arch.pmu.contexts - 1)  # one is left for reading
        crowded = len(stores) > ports
        busy = not self.contention.can_share(stores, ports)
        if not (crowded or busy):
            return []
        by_copy = self._candidates(stores)
        options = [(split, _MOST_SPREAD) for split in by_copy]
        if crowded and (busy or self.contention.reuses_buffers_soon(memory)):
            coarse = _halves(stores) + [each for split in by_copy for each in _coarser(split)]
            short_of_room = self.state.attempt.most_copies is not None
            most = _MOST_SPREAD if short_of_room else _MOST_SPREAD_IF_SLOW
            options += [(split, most) for split in coarse]
        return options

    def _clearing(self, store: Access, split: _Split) -> Loop | None:
        """The loop that takes a fill from part to part, unless the user has set its pace."""
        loop = self.facts.loops.get(store.indices[split.axis])
        if loop is None or loop.label is not None or (loop.stride, split.block) != (1, 1):
            return None
        inside = [each for each in walk(loop.body) if isinstance(each, Access)]
        fills = all(isinstance(each, Store) and isinstance(each.value, Const) for each in inside)
        return loop if fills else None

    def share_clearing(self, statement: Statement, block: Block) -> None:
        if not isinstance(statement, Loop) or statement not in self.clearings:
            return block.append(statement)
        block.append(take_in_turn(statement, self.clearings[statement])[1])

    def _candidates(self, stores: list[Access]) -> list[_Split]:
        found = []
        for store in stores:
            for axis, index in enumerate(store.indices):
                for atom, factor in self.facts.exact(index).terms.items():
                    loop = self.facts.loops.get(atom)
                    if loop and loop.stride > loop.lanes and (step := known(loop.step)):
                        block = abs(factor * step) * loop.lanes
                        found.append(_Split(axis, block, loop.stride // loop.lanes))
        return list(dict.fromkeys(found))

    def _owner(self, access: Access, split: _Split) -> int | None:
        """The one part that an access can reach, if that is known."""
        form = self.facts.exact(access.indices[split.axis])
        period = split.block * split.parts
        start, rest, spread = form.offset, Form({}), [0]
        for atom, factor in form.terms.items():
            term, loop = Form({atom: factor}), self.facts.loops.get(atom)
            if (residue := self.facts.residue(term, period)) is None:
                rest = rest.plus(term)
                continue
            start += residue
            if loop and (reach := factor * (known(loop.step) or 0)) % period:
                spread.append(reach * (loop.lanes - 1))  # from lane 0 to the last
        ends = (
            start + self.facts.lowest(rest) + min(spread),
            start + self.facts.highest(rest) + max(spread),
        )
        first, last = (end // split.block for end in ends)
        return first % split.parts if first == last else None

    def _plan(
        self, memory: Memory, split: _Split, owners: dict[Access, int | None]
    ) -> tuple[list[Memory], Dispatch]:
        parts = instances(memory, split.parts)
        self.decisions.append(
            (memory.loc, f"{memory.name} is split {split.parts} ways on axis {split.axis}")
        )

        def route(access: Access, emit: Emitter) -> list[tuple[Memory, Value | None]]:
            if (owner := owners[access]) is not None:
                return [(parts[owner], None)]
            index = access.indices[split.axis]
            block = index if split.block == 1 else emit("idiv", index, split.block)
            which = emit("imod", block, split.parts)
            return [(part, emit("ieq", which, number)) for number, part in enumerate(parts)]

        return parts, route
