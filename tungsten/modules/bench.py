"""Modules for the two ends of a test bench."""

from collections.abc import Iterable, Sequence

from tungsten.link import Link, Sink
from tungsten.module import Module
from tungsten.runtime.native import NEVER

Element = int | Sequence[int]


class Source(Module):
    """Sends elements, each a word or a list of words, one every `interval` cycles at most."""

    def __init__(self, name: str, link: Link, elements: Iterable[Element], interval: int = 1):
        super().__init__(name)
        self.link = link
        link.producer = self
        self.elements = iter(elements)
        self.interval = interval

    def step(self, now: int) -> int:
        if self.link.room > now:
            return self.link.vacancy()
        element = next(self.elements, None)
        if element is None:
            return NEVER
        self.link.send(now, [element] if isinstance(element, int) else element)
        self.worked(now)
        return now + self.interval


class Collector(Module):
    """Takes one element every `interval` cycles at most, and keeps it with its mask and cycle."""

    def __init__(self, name: str, sink: Sink, interval: int = 1) -> None:
        super().__init__(name)
        self.sink = sink
        sink.consumer = self
        self.interval = interval
        self.elements: list[Element] = []
        self.masks: list[int] = []
        self.cycles: list[int] = []

    def step(self, now: int) -> int:
        if self.sink.head > now:
            return self.sink.arrival()
        self.masks.append(self.sink.mask())
        words = self.sink.take(now)
        self.elements.append(words[0] if len(words) == 1 else words)
        self.cycles.append(now)
        self.worked(now)
        return now + self.interval

    def check(self, expected: Sequence[Element]) -> None:
        """Raises an AssertionError that gives the first difference, and when it arrived."""
        for index, (got, wanted) in enumerate(zip(self.elements, expected, strict=False)):
            if got != wanted:
                raise AssertionError(
                    f"{self.name}: element {index}, in cycle {self.cycles[index]}, "
                    f"is {got}, not {wanted}"
                )
        if len(self.elements) != len(expected):
            raise AssertionError(f"{self.name}: {len(self.elements)} elements, not {len(expected)}")
