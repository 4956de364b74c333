"""Chooses where a scratchpad's elements lie, so that the lanes of an access hit different banks."""

from collections import Counter
from math import prod

from pir.cost.loops import LoopTimes
from pir.graph.analysis.affine import Facts
from pir.graph.analysis.scopes import Scopes
from pir.graph.contexts.memory import MemoryLayout
from pir.graph.program.build import known
from pir.graph.program.nodes import Access, Load
from tungsten.arch import SramSpec

# How far each index moves from one lane to the next, the lanes, and how often that happens.
Pattern = tuple[tuple[int, ...], int, int]


def patterns(
    accesses: list[Access], scopes: Scopes, facts: Facts, times: LoopTimes, banks: int
) -> list[Pattern]:
    found = []
    readers = [scopes.places[access] for access in accesses if isinstance(access, Load)]
    for access in accesses:
        place = scopes.places[access]
        if not place.loops or not (step := known(place.loops[-1].step)):
            continue
        loop, firings = place.loops[-1], times.firings(place.loops)
        moves = tuple(facts.form(i).terms.get(loop.index, 0) * step for i in access.indices)
        if scopes.lanes(access) > 1:
            found.append((moves, loop.lanes, firings))
        elif access.memory.first_part and (seat := known(access.indices[0])):
            # Parts that share a scratchpad are read in step, like the lanes of one access.
            found.append(((1, *[0] * len(moves[1:])), seat + 1, firings))
        elif isinstance(access, Load) and any(moves[:-1]) and any(map(place.beside, readers)):
            # Two that go down columns of one bank would clash at every step, not just once. That
            # counts like two lanes, in the share of the time that they pick the same bank.
            found.append((moves, 2, firings // banks))
    return found


def packed(shape: tuple[int, ...], padding: tuple[int, ...] = (), skew: int = 0) -> MemoryLayout:
    """Row-major, with `padding[k]` unused words after each slice along axis k."""
    pitches, size = [], 1
    for axis in reversed(range(len(shape))):
        pitches.append(size + (padding[axis] if axis < len(padding) else 0))
        size = pitches[-1] * shape[axis]
    size = max(size, 1)
    return MemoryLayout(tuple(reversed(pitches)), size + (size >> skew if skew else 0), skew)


def bank(shape: tuple[int, ...], found: list[Pattern], sram: SramSpec) -> MemoryLayout:
    """Pads rows; failing that, skews the address, which takes two more stages."""
    capacity = sram.words
    tiles = -(-max(1, prod(shape)) // capacity)

    def cost(layout: MemoryLayout) -> tuple[bool, int]:
        cycles = sum(times * _turns(layout, moves, n, sram.banks) for moves, n, times in found)
        return layout.size > tiles * capacity, cycles

    padding = [0] * len(shape)
    best = packed(shape)
    if cost(best)[1] == sum(times for *_, times in found):
        return best
    for axis in reversed(range(len(shape) - 1)):
        for words in range(1, sram.banks):
            layout = packed(shape, (*padding[:axis], words, *padding[axis + 1 :]))
            if cost(layout) < cost(best):
                best, padding[axis] = layout, words
    shifts = range(sram.banks.bit_length() - 1, best.size.bit_length())
    return min([best, *(packed(shape, skew=shift) for shift in shifts if shift)], key=cost)


def _turns(layout: MemoryLayout, moves: tuple[int, ...], lanes: int, banks: int) -> int:
    stride = abs(sum(move * pitch for move, pitch in zip(moves, layout.pitches, strict=True)))
    words = {lane * stride for lane in range(lanes)}
    if layout.skew:
        words = {word + (word >> layout.skew) for word in words}
    return max(Counter(word % banks for word in words).values())
