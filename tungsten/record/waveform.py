"""A VCD file of links, written as the run goes. A nanosecond stands for a cycle."""

import re
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

from vcd.writer import Variable, VCDWriter

from tungsten.link import Link
from tungsten.record.logs import Window
from tungsten.runtime.probe import Probe

VERSION = 1

Signal: TypeAlias = "Variable[Any]"


class Waveform:
    """Holds a cycle's changes back until it is over, so that each signal changes once in it."""

    def __init__(self, path: Path, links: list[tuple[str, Link, Window]]) -> None:
        self.file = path.open("w", encoding="ascii")
        self.writer = VCDWriter(self.file, "1 ns", date="", version=f"tungsten {VERSION}")
        self.cycle = 0  # of the changes that are waiting
        self.changes: dict[Signal, int] = {}
        self.pulses: list[Signal] = []  # signals that fall again after `cycle`
        self.signals = {
            name: _LinkSignals(self, re.sub("[^A-Za-z0-9_]", "_", name), link, window)
            for name, link, window in links
        }

    def set(self, cycle: int, signal: Signal, value: int) -> None:
        self.advance(cycle)
        self.changes[signal] = value

    def pulse(self, cycle: int, signal: Signal) -> None:
        self.set(cycle, signal, 1)
        self.pulses.append(signal)

    def advance(self, cycle: int) -> None:
        while self.cycle < cycle:
            for signal, value in self.changes.items():
                self.writer.change(signal, self.cycle, value)
            self.changes, self.pulses = dict.fromkeys(self.pulses, 0), []
            self.cycle = self.cycle + 1 if self.changes else cycle

    def close(self, cycle: int) -> None:
        with self.file:
            self.advance(max(cycle, self.cycle + 1))
            self.writer.close(self.cycle)


class _LinkSignals(Probe):
    def __init__(self, waveform: Waveform, scope: str, link: Link, window: Window) -> None:
        self.waveform = waveform
        self.whole_window = window
        wire = partial(waveform.writer.register_var, scope, var_type="wire", init=0)
        self.send, self.take = wire("send", size=1), wire("take", size=1)
        self.held = wire("held", size=32, init=link.held())
        self.mask = wire("mask", size=16)
        self.lanes = [wire(f"lane{lane}", size=32) for lane in range(link.lanes)]

    def follow(self, link: Link, origin: int) -> None:
        """Watches the link in a turn of its section."""
        self.link, self.origin, self.window = link, origin, self.whole_window.since(origin)
        self.start = self.window.start
        link.watch(self)

    def sent(self, now: int, words: list[int], mask: int) -> None:
        if self.window.holds(now):
            self.waveform.pulse(self.origin + now, self.send)
            values = [self.link.held(), mask, *words]
            for signal, value in zip([self.held, self.mask, *self.lanes], values, strict=True):
                self.waveform.set(self.origin + now, signal, value)

    def taken(self, now: int) -> None:
        if self.window.holds(now):
            self.waveform.pulse(self.origin + now, self.take)
            self.waveform.set(self.origin + now, self.held, self.link.held())
