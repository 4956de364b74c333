"""One explanation of a run, and the words that explanations share."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Literal

from pir.graph.program.nodes import Loc

Verdict = Literal[
    "deadlock", "dram-bound", "retiming", "imbalanced", "recurrence", "network", "balanced"
]
Suggestion = dict[str, Any]

_MOST_NAMED = 4


@dataclass
class Finding:
    verdict: Verdict
    locs: list[Loc]  # likeliest first
    summary: list[str]
    advice: str  # what no suggestion can express
    edges: list[int] = field(default_factory=list)
    # Each is a set of changes that may cure it. None is suggested before it has been checked.
    remedies: list[list[Suggestion]] = field(default_factory=list)
    cycles: float = 0  # of the critical path, that it accounts for
    gain: float = 0  # the cycles that removing the cause might save


def suggest_par(loc: Loc, par: int) -> Suggestion:
    return {"change": "par", **loc._asdict(), "value": par}


def suggest_depth(name: str, loc: Loc, depth: int) -> Suggestion:
    return {"change": "depth", "name": name, **loc._asdict(), "value": depth}


def suggest_option(name: str, value: object) -> Suggestion:
    return {"change": "option", "name": name, "value": value}


def listed(items: Iterable[object], most: int = _MOST_NAMED) -> str:
    """`a, b and c`, without repeats, and cut short if it is long."""
    words = list(dict.fromkeys(map(str, items)))
    if len(words) > most + 1:
        words[most:] = [f"{len(words) - most} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def lines_text(locs: Iterable[Loc]) -> str:
    numbers = sorted({loc.line for loc in locs})
    return f"line{'s' * (len(numbers) > 1)} {listed(numbers)}"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def sentence(text: str) -> str:
    return f"{text[:1].upper()}{text[1:]}."


def power_of_two(least: float) -> int:
    """The first one that is not below `least`."""
    power = 1
    while power < least:
        power *= 2
    return power
