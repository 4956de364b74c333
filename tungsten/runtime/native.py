"""Flat buffers and bit tricks for the hot code.

This file is never compiled. Compiled modules get `native.h` in its place, where a buffer is a raw
pointer: it has no length, takes no slices, and lives as long as the `owner` list that holds it.
"""

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

Words: TypeAlias = memoryview  # uint32_t *
Bytes: TypeAlias = memoryview  # uint8_t *
Ints: TypeAlias = list[int]  # int64_t *
Masks: TypeAlias = list[int]  # uint64_t *
Table: TypeAlias = list[object]  # void **

NEVER = 1 << 62  # a cycle later than any other
VECTOR = 16  # the most lanes that a chip can have
WINDOW = 256  # cycles; no module runs ahead into the next window


class Column(NamedTuple):
    """Where a value lies in each firing: a ring of rows, or one place if `stride` is 0."""

    words: Words
    stride: int
    wrap: int


Columns: TypeAlias = dict[int, Column]  # tg_column *


def column(words: Words, start: int, stride: int, rows: int) -> Column:
    """`stride` is 0 or a power of two, and so is the number of rows."""
    return Column(words[start:], stride, stride * rows - 1)


def row(of: Column, firing: int) -> Words:
    return of.words[firing * of.stride & of.wrap :]


def new_columns(owner: list[object], count: int) -> Columns:
    return {}


def new_words(owner: list[object], count: int) -> Words:
    return np.zeros(count, np.uint32).data


def new_ints(owner: list[object], count: int) -> Ints:
    return [0] * count


def new_masks(owner: list[object], count: int) -> Masks:
    return [0] * count


def bytes_of(owner: list[object], array: NDArray[np.uint8]) -> Bytes:
    """The storage of a contiguous, writable array."""
    return array.data


def copy(target: Words, to: int, source: Words, start: int, count: int) -> None:
    target[to : to + count] = source[start : start + count]


def fill(target: Words, to: int, word: int, count: int) -> None:
    for position in range(to, to + count):
        target[position] = word


def ramp(target: Words, to: int, first: int, step: int, count: int) -> None:
    """Writes `first`, `first + step`, ..., wrapped to 32 bits."""
    for lane in range(count):
        target[to + lane] = (first + lane * step) & 0xFFFFFFFF


def ramp_rows(target: Words, first: int, step: int, count: int) -> None:
    """`ramp`, in a column. Compiled, a count above 1 is rounded up to half a vector."""
    ramp(target, 0, first, step, count)


def gather(target: Words, source: Words, offset: int, addresses: Words, on: int) -> None:
    """Fills a vector from `offset` past the addresses in another; 0 in the lanes not on."""
    for lane in range(VECTOR):
        target[lane] = source[offset + addresses[lane]] if on >> lane & 1 else 0


def residues(source: Words, start: int, offset: int, wrap: int, on: int) -> int:
    """A bit for each `(word + offset) & wrap` in the lanes that are on, for a `wrap` below 32."""
    lanes = (lane for lane in range(VECTOR) if on >> lane & 1)
    return sum({1 << ((source[start + lane] + offset) & wrap) for lane in lanes})


def true_lanes(source: Words, start: int) -> int:
    """The mask of a vector's words that are not 0."""
    return sum(1 << lane for lane in range(VECTOR) if source[start + lane])


def lanes_below(source: Words, start: int, limit: int) -> int:
    """The mask of a vector's words that are in 0..limit-1, for a limit below 2**32."""
    return sum(1 << lane for lane in range(VECTOR) if source[start + lane] < limit)


def ramp_below(first: int, limit: int) -> int:
    """The same, for the vector `first`, `first + 1`, ..."""
    return low_bits(min(max(limit - first, 0), VECTOR)) & ~low_bits(min(max(-first, 0), VECTOR))


def unpack(target: Words, to: int, source: Bytes, start: int, count: int, itemsize: int) -> None:
    """Widens elements of 1, 2 or 4 bytes, from byte `start` on, to words."""
    np.asarray(target)[to : to + count] = np.frombuffer(source, f"u{itemsize}", count, start)


def pack(target: Bytes, to: int, source: Words, start: int, count: int, itemsize: int) -> None:
    """Narrows words to elements of 1, 2 or 4 bytes, from byte `to` on."""
    np.frombuffer(target, f"u{itemsize}", count, to)[:] = np.asarray(source)[start : start + count]


def item(objects: Sequence[object], position: int) -> object:
    """To be `cast` at once. Compiled, reading a field of the result counts no references."""
    return objects[position]


def new_table(owner: list[object], count: int) -> Table:
    """For objects that something else keeps alive. Compiled, it counts no references."""
    return [None] * count


def store(table: Table, position: int, value: object) -> None:
    table[position] = value


def load(table: Table, position: int) -> object:
    """To be `cast` at once, and only if something has been stored there."""
    return table[position]


def holds(table: Table, position: int, value: object) -> bool:
    return table[position] is value


def address(item: object) -> object:
    """Where an object lies, for `prefetch`. Keeping that does not keep the object."""


def prefetch(place: object, start: int, size: int) -> None:
    """Asks the cache for some bytes of an object or a buffer, which may even have been freed."""


def wrap(value: int) -> int:
    return value & 0xFFFFFFFF


def signed_word(word: int) -> int:
    return (word ^ 0x80000000) - 0x80000000


def bit(position: int) -> int:
    return 1 << position


def low_bits(count: int) -> int:
    """The mask of lanes 0..count-1, for a count in 0..64."""
    return (1 << count) - 1


def set_bits(masks: Masks, first: int, last: int) -> None:
    """Sets bits first..last of a row of masks."""
    span = (2 << last) - (1 << first)
    for word in range(first >> 6, (last >> 6) + 1):
        masks[word] |= span >> 64 * word & low_bits(64)


def lowest_bit(mask: int) -> int:
    """The position of the lowest bit of a mask that is not 0."""
    return (mask & -mask).bit_length() - 1


def run_length(mask: int, position: int) -> int:
    """How many bits are set without a gap, from this position up."""
    return lowest_bit(~(mask >> position))


def count_bits(mask: int) -> int:
    return mask.bit_count()


def next_random(state: int) -> int:
    """One step of a 32-bit linear congruential generator. Use the high bits."""
    return (state * 1664525 + 1013904223) & 0xFFFFFFFF
