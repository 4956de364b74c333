"""Chooses where to cut: where the next statements would not fit, or are faster on a chip alone."""

from itertools import pairwise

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
from pir.passes.schedule.blocking.choose import Planner
from pir.passes.schedule.sites import share_of
from tungsten.arch import Arch

_FULLEST = 0.7  # of the chip, for statements that are not yet spread over it

# Each statement here starts a section. One with `True` is a loop that the host runs instead.
Cuts = dict[Statement, bool]


def choose_cuts(block: Block, arch: Arch, planner: Planner | None) -> Cuts:
    """Without a `planner`, it cuts only to fit."""
    cuts, section = Cuts(), Block()
    for group in _groups(block):
        is_full = share_of(section + group, arch) > _FULLEST
        if section and (is_full or (planner and planner.is_faster_apart(section, group))):
            cuts[group[0]], section = False, []
        section += group
        if share_of(group, arch) > _FULLEST and (loop := _loop_to_open(group)):
            cuts |= {loop: True} | choose_cuts(loop.body, arch, None)
            section = []
    return cuts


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
