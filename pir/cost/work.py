"""A design as the time model sees it: steps that fire in loops, and the arcs between them."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from math import prod

from tungsten.netlist import Port

UNKNOWN_TRIPS = 128  # a guess, for a loop that the data ends
DRAM = "dram"  # the resource that all channels are together


@dataclass(eq=False, slots=True)
class Step:
    """Something that fires once in each iteration of its innermost loop."""

    trips: list[float]  # for each loop around it, outermost first: the firings at each entry
    loops: list[int | None] = field(default_factory=list)  # their labels
    interval: float = 1  # the least cycles from one firing to the next
    # What it shares with other steps, and for how many cycles a firing takes each up.
    loads: dict[Hashable, float] = field(default_factory=dict)
    late_ends: frozenset[int] = frozenset()  # the levels whose loops take a firing to end
    bursts: float = 0  # that a firing touches in its MC
    rereading: tuple[int | None, ...] = ()  # the loops whose copies all read the same bursts
    unit: int = 0
    name: str = ""  # of the module that does it

    @property
    def firings(self) -> float:
        return prod(self.trips)


@dataclass(eq=False, slots=True)
class Arc:
    """A stream between two steps. A level is the number of loops around its end."""

    source: int
    target: int
    sent_at: int  # levels
    taken_at: int
    latency: float  # from the firing that sends to the first that can take
    credit_latency: float = 0
    room: float = float("inf")  # the elements that can be under way
    initial: float = 0  # the elements that are there from the start
    is_carry: bool = False  # its initial element is there at each entry to its loop
    is_recurrence: bool = False  # `initial` is a distance between dependent iterations
    port: Port | None = None  # the sink in which it ends, if it is a link


@dataclass
class Work:
    """The run ends when the last step has fired, which is outside all loops."""

    steps: list[Step]
    arcs: list[Arc]
    is_guessed: bool = False  # the data decides some loop's trips
