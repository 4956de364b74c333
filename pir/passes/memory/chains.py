"""Orders a list of accesses without looking at the pairs that a chain of others already orders.

If B waits for A and C for B, C need not wait for A, provided that B relays the order. An access
does so at the level of its own block. At an outer level it may not: its loop may be empty, or be
followed row by row. So a long chain of loops gets barriers, which wait for an access and for all
that it waits for, and send its tokens in its place. The work is then linear in the accesses.
"""

from collections import defaultdict
from collections.abc import Callable

from pir.graph.analysis.scopes import Loops, Scopes
from pir.graph.contexts.memory import MemoryPlan, Ordering
from pir.graph.program.nodes import Access, Load

_LONGEST_CHAIN = 24  # accesses between two barriers; no loop overlaps another across one

Rule = Callable[[Access, Access], list[Ordering]]  # what makes the second wait for the first
AtLevel = tuple[int, int]  # an access's position in the list, and a level
Masks = defaultdict[AtLevel, int]  # each a set of positions, as bits


class Chains:
    """A chain counts at one level: that of the loops that are around all its accesses."""

    def __init__(self, accesses: list[Access], rule: Rule, scopes: Scopes, plan: MemoryPlan):
        self._accesses = accesses
        self._places = [scopes.places[access] for access in accesses]
        self._rule = rule
        self._plan = plan
        self._successors: dict[AtLevel, list[int]] = defaultdict(list)

    def order_forward(self) -> None:
        """Each access after the earlier ones, the nearest first."""
        behind: Masks = defaultdict(int)
        lengths: dict[AtLevel, int] = defaultdict(int)
        for later, access in enumerate(self._accesses):
            untried = (1 << later) - 1
            while untried:
                earlier = untried.bit_length() - 1
                untried ^= 1 << earlier
                level = self._places[earlier].shared_depth(self._places[later])
                if self._order(earlier, later, level, 0):
                    self._successors[earlier, level].append(later)
                    behind[later, level] |= 1 << earlier
                    if self._relays(earlier, level):
                        behind[later, level] |= behind[earlier, level]
                        untried &= ~behind[earlier, level]
                    else:
                        length = lengths[earlier, level] + 1
                        lengths[later, level] = max(lengths[later, level], length)
            # A read would make a poor barrier, since other reads do not wait for it.
            if access.memory.space == "fifo" or not isinstance(access, Load):
                for level in range(len(self._places[later].loops)):
                    if lengths[later, level] >= _LONGEST_CHAIN:
                        self._plan.barriers.add((access, level))

    def order_backward(self, least_slack: Callable[[int], int]) -> None:
        """Each access after the later ones of past iterations, the furthest first.

        `least_slack` gives, for a level, the iterations by which any such pair may be apart.
        """
        inside: dict[Loops, int] = defaultdict(int)
        for number, place in enumerate(self._places):
            for level in range(1, len(place.loops) + 1):
                inside[place.loops[:level]] |= 1 << number
        ahead: Masks = defaultdict(int)
        for number, level in sorted(self._successors, reverse=True):
            for later in self._successors[number, level]:
                ahead[number, level] |= 1 << later | self._relayed(ahead, later, level)

        awaited_by: Masks = defaultdict(int)
        for later, place in reversed(list(enumerate(self._places))):
            deeper = 0
            for level in range(len(place.loops), 0, -1):
                for successor in self._successors.get((later, level), ()):
                    awaited_by[later, level] |= self._relayed(awaited_by, successor, level)
                untried = inside[place.loops[:level]] & ~deeper & (1 << later) - 1
                deeper = inside[place.loops[:level]]
                while untried := untried & ~awaited_by[later, level]:
                    earlier = (untried & -untried).bit_length() - 1
                    untried ^= 1 << earlier
                    if self._order(later, earlier, level, least_slack(level)):
                        covered = 1 << earlier | self._relayed(ahead, earlier, level)
                        awaited_by[later, level] |= covered

    def _order(self, first: int, second: int, level: int, slack: int) -> bool:
        """Whether the second now waits for the first at this level, with no more slack."""
        orderings = self._rule(self._accesses[first], self._accesses[second])
        self._plan.orderings += orderings
        return any((each.level, each.initial) == (level, slack) for each in orderings)

    def _relays(self, number: int, level: int) -> bool:
        in_own_block = len(self._places[number].loops) == level
        return in_own_block or (self._accesses[number], level) in self._plan.barriers

    def _relayed(self, masks: Masks, number: int, level: int) -> int:
        return masks[number, level] if self._relays(number, level) else 0
