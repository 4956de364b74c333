"""Turning what the chip's taps saw into printed text, traces and error messages."""

import itertools
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from pir.graph.blueprint import AccessSite, Blueprint, TapSite
from pir.lang.direct.races import RACE_CURE, race_text
from pir.lang.numbers import from_word
from pir.lang.text import render
from pir.lang.traces import TraceBuffer, Traces
from tungsten.grid import pcu_coordinates
from tungsten.netlist import RACES, Netlist, Unit

if TYPE_CHECKING:
    from tungsten.modules.context.recorder import Entry
    from tungsten.simulation import Outcome

Tile = tuple[int | None, int | None]


class Statement(NamedTuple):
    """One execution of a statement that is watched."""

    site: TapSite
    first: "Entry"  # of its first piece
    words: list[int]


def printed(blueprint: Blueprint, outcome: "Outcome") -> str:
    statements = _statements(blueprint, outcome)
    return "".join(_text(each.site, each.words) for each in statements if each.site.kind == "print")


def buffers(blueprint: Blueprint) -> Traces:
    """Every trace buffer, empty, by (x, y, key)."""
    tiles = [_tile_of(blueprint.netlist, unit) for unit in blueprint.netlist.units]
    buffers: Traces = {}
    for tile, unit in zip(tiles, blueprint.netlist.units, strict=True):
        for tap in (tap for context in unit.contexts for tap in context.taps):
            key = blueprint.sites[tap.site].key
            if key is not None and tap.piece == 0:
                buffers.setdefault((*tile, key), TraceBuffer())
    return buffers


def fill(buffers: Traces, blueprint: Blueprint, outcome: "Outcome") -> None:
    tiles = [_tile_of(blueprint.netlist, unit) for unit in blueprint.netlist.units]
    for site, first, words in _statements(blueprint, outcome):
        if site.key is not None:
            entry = _trace_entry(site, first, words)
            x, y = tiles[first.unit]
            buffers[x, y, site.key].add(entry, site.buffer_size)
    for (unit_number, site_number, piece), count in outcome.dropped.items():
        key = blueprint.sites[site_number].key
        if key is not None and piece == 0:
            buffers[*tiles[unit_number], key].dropped += count


def failure_text(blueprint: Blueprint, outcome: "Outcome") -> str:
    """What the `assert`, the bounds check or the guard that stopped the run has to say."""
    failure = outcome.failure
    assert failure
    site = blueprint.sites[failure.site]
    if site.access:
        address, other = failure.words
        return _hazard_text(failure.kind, address, site.access, blueprint.sites[other])
    if site.kind == "assert":  # its first word is the condition
        return _text(site, failure.words[1:])
    return _text(site, failure.words)


def _hazard_text(kind: str, address: int, own: AccessSite, other: TapSite) -> str:
    assert other.access
    element = f"{own.memory}{_indices(address, other.access)}"
    if kind in RACES:
        text = race_text(element, own.task, own.writes, other.access.task, other.access.writes)
        return f"{text} (the other access is at line {other.line})"
    unless = f", unless another task writes it at the same time; {RACE_CURE}" * own.may_race
    return f"`{element}` is read before it is written{unless}"


def _indices(address: int, site: AccessSite) -> list[int]:
    flat, indices = address + site.offset, []
    flat -= flat // (2**site.skew + 1) if site.skew else 0
    for pitch in site.pitches:
        index, flat = divmod(flat, pitch)
        indices.append(index)
    return indices


def _statements(blueprint: Blueprint, outcome: "Outcome") -> Iterator[Statement]:
    """In program order, up to the failure if there is one: the chip may have run ahead of it."""
    for (order, number), group in itertools.groupby(outcome.taps, lambda e: (e.order, e.site)):
        site, pieces = blueprint.sites[number], list(group)
        if outcome.failure and _follows(blueprint, order, outcome.failure.order):
            continue
        if len(pieces) == site.pieces:
            yield Statement(site, pieces[0], [word for piece in pieces for word in piece.words])


def _follows(blueprint: Blueprint, order: Sequence[int], failure: Sequence[int]) -> bool:
    """Whether a statement comes after the failure, and not in a task that runs beside it."""
    for spans in blueprint.parallels:
        mine, theirs = ([s for s in spans if s[0] <= at[-1] <= s[1]] for at in (order, failure))
        if mine and theirs and mine != theirs:
            return False
    return tuple(order) > tuple(failure)


def _text(site: TapSite, words: Sequence[int]) -> str:
    return render(site.template, list(map(from_word, words, site.types)))


def _trace_entry(site: TapSite, first: "Entry", words: list[int]) -> Any:
    if site.kind == "timestamp":
        return first.cycle
    return (
        _text(site, words) if site.kind == "string" else from_word(words[0], site.types[0]).item()
    )


def _tile_of(netlist: Netlist, unit: Unit) -> Tile:
    """In the coordinates of `at`. Only a pinned unit has any, unless the design is placed."""
    if unit.pin:
        return unit.pin
    if unit.kind == "pcu" and unit.site:
        return pcu_coordinates(netlist.arch, unit.site) or (None, None)
    return None, None
