"""How much each link's route matters, from the compiler's estimates."""

import math
from typing import NamedTuple

from tungsten.netlist import Link

WIRE = 16  # the cost of one wire for one hop: the unit of all other costs
FULL_RATE = 256  # an element in every cycle

# The cost of a cycle of latency, on a link that is always busy and on one that is wholly critical.
# Latency on a busy link costs less: it only uses up the slack of the buffers beside it.
BUSY_DELAY = 2 * WIRE
CRITICAL_DELAY = 40 * WIRE


class Weight(NamedTuple):
    rate: int  # its share of the run's cycles, out of FULL_RATE
    delay: int  # the cost of a cycle of latency


def weigh(links: list[Link]) -> list[Weight]:
    """The run is taken to last as many cycles as the busiest link has elements."""
    cycles = max([1.0] + [_amount(x) for link in links for x in (link.traffic, link.critical)])
    result = []
    for link in links:
        busy = _amount(link.traffic) / cycles
        # The root narrows the range of weights: annealing cannot move units tied too tightly.
        critical = math.sqrt(_amount(link.critical) / cycles)
        delay = BUSY_DELAY * busy + CRITICAL_DELAY * critical
        result.append(Weight(round(FULL_RATE * busy), 1 + round(delay)))
    return result


def _amount(estimate: float) -> float:
    return min(estimate, 1e30) if estimate > 0 else 0.0
