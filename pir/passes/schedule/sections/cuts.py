"""Chooses where to cut: where the next statements would not fit, or are faster on a chip alone."""

from functools import cache
from itertools import chain, pairwise
from math import inf

from pir.graph.program.build import known
from pir.graph.program.nodes import (
    Access,
    Alloc,
    Block,
    Effect,
    Loop,
    Memory,
    Parallel,
    Statement,
    walk,
)
from pir.passes.schedule.blocking.planner import Planner
from pir.passes.schedule.sites import share_of
from tungsten.arch import Arch

_FULLEST = 0.7  # of the chip, for statements that are not yet spread over it
_WORTH_A_CUT = 0.1  # of the shorter part, since parts may overlap, and keep arrays on the chip
_LEAST_GAIN = 2000  # cycles

# Each statement here starts a section. One with `True` is a loop that the host runs instead.
Cuts = dict[Statement, bool]


def choose_cuts(block: Block, arch: Arch, planner: Planner | None) -> Cuts:
    """Without a `planner`, it cuts only to fit."""
    cuts, groups = Cuts(), _groups(block)
    for group in groups:
        if share_of(group, arch) > _FULLEST and (loop := _loop_to_open(group)):
            cuts |= {loop: True} | choose_cuts(loop.body, arch, None)

    def statements(start: int, stop: int) -> Block:
        return [*chain.from_iterable(groups[start:stop])]

    @cache
    def time(start: int, stop: int) -> float:
        return planner.plan(statements(start, stop), start > 0).cycles if planner else 0

    @cache
    def loss(start: int, middle: int, stop: int) -> float:
        """From joining two sections, as a share of the loss that is tolerated."""
        if share_of(statements(start, stop), arch) > _FULLEST:
            return inf
        parts = time(start, middle), time(middle, stop)
        return (time(start, stop) - sum(parts)) / (_WORTH_A_CUT * min(parts) + _LEAST_GAIN)

    # Each group starts as a section. Like runs of groups, such as layers, end up cut alike.
    marks = [*range(len(groups) + 1)]
    while len(marks) > 2:
        least, mark = min((loss(*marks[n - 1 : n + 2]), marks[n]) for n in range(1, len(marks) - 1))
        if least > 1:
            break
        marks.remove(mark)
    return {groups[mark][0]: False for mark in marks[1:-1]} | cuts


def further_cut(section: Block, arch: Arch) -> Cuts:
    """For a section that does not fit. It is empty if the section cannot be smaller."""
    groups, half = _groups(section), share_of(section, arch) / 2

    def imbalance(group: Block) -> float:
        return abs(share_of(section[: section.index(group[0])], arch) - half)

    if len(groups) > 1:
        return {min(groups[1:], key=imbalance)[0]: False}
    return {loop: True} if (loop := _loop_to_open(section)) else {}


def _lasts(memory: Memory) -> bool:
    """Whether it survives a load. The record of what is unwritten does not."""
    return memory.space == "lut" or (
        memory.space == "dram" and (memory.filled or not memory.temporary)
    )


def _groups(block: Block) -> list[Block]:
    """The runs of statements within which there can be no cut. Each does some work."""
    spans: dict[object, tuple[int, int]] = {}
    for position, statement in enumerate(block):
        for each in walk([statement]):
            if isinstance(each, Access) and not _lasts(each.memory):
                spans[each.memory] = spans.get(each.memory, (position,))[0], position
            elif isinstance(each, Parallel) and any(task.daemon for task in each.tasks):
                spans[each] = position, len(block)
    working = [n for n, x in enumerate(block) if any(isinstance(y, Effect) for y in walk([x]))]
    points = [n + 1 for n in working[:-1] if not any(a <= n < b for a, b in spans.values())]
    return [block[start:stop] for start, stop in pairwise([0, *points, len(block)])]


def _loop_to_open(group: Block) -> Loop | None:
    """The loop that is all of its work, if the host could run that and cut its body."""

    def can_open(loop: Loop) -> bool:
        inside = list(walk(loop.body))
        own = {each.memory for each in inside if isinstance(each, Alloc)}
        used = {each.memory for each in inside if isinstance(each, Access)}
        is_plain = loop.par == 1 and (known(loop.step) if loop.stop else loop.proceed)
        divides = len(_groups(loop.body)) > 1 or _loop_to_open(loop.body)
        return bool(is_plain and all(map(_lasts, used - own)) and divides)

    is_alone = sum(isinstance(each, Effect | Parallel) for each in group) == 1
    return next((x for x in group if is_alone and isinstance(x, Loop) and can_open(x)), None)
