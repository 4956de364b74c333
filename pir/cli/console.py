"""Printing the course of one app, line by line."""

import shutil
import sys
import time
import warnings
from collections.abc import Mapping
from typing import Any

from pir.flow.gendir.journal import Event
from pir.flow.gendir.status import PassResult
from pir.graph.blueprint import UNITS
from tungsten.runtime import loader

_QUIET_SECONDS = 3  # between progress lines that cannot overwrite each other


class ProgressLine:
    """One line on a terminal, which each update overwrites. Elsewhere, a line now and then."""

    def __init__(self) -> None:
        self.shown = False
        self.last = -float(_QUIET_SECONDS)

    def update(self, text: str) -> None:
        if sys.stderr.isatty():
            width = shutil.get_terminal_size().columns - 1
            print(f"\r\x1b[K{text[:width]}", end="", file=sys.stderr, flush=True)
            self.shown = True
        elif time.monotonic() - self.last >= _QUIET_SECONDS:
            self.last = time.monotonic()
            print(text, file=sys.stderr, flush=True)

    def clear(self) -> None:
        if self.shown:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)
            self.shown = False


class Narrator:
    """Prints an app's events. With `logs`, each pass's log takes the place of its output."""

    def __init__(self, logs: bool = False) -> None:
        self.logs = logs
        self.progress = ProgressLine()

    def __call__(self, event: Event) -> None:
        if event.kind == "progress":
            self.progress.update(f"  {event.step:10} {event.text}")
            return
        self.progress.clear()
        if event.kind == "output" and not self.logs:
            sys.stdout.write(event.text)
        elif event.kind == "note":
            print(event.text)
        elif event.result:
            if self.logs and event.log and event.log.is_file():
                with event.log.open(encoding="utf-8", errors="replace") as log:
                    shutil.copyfileobj(log, sys.stdout)
            print(pass_line(event.step, event.result))
            for warning in event.result.warnings:
                print(f"warning: {warning}")


def pass_line(name: str, result: PassResult) -> str:
    outcome = "reused" if result.reused else f"{result.status:6} {result.seconds:6.2f} s"
    return f"  {name:10} {outcome:15}  {figures_text(result.figures)}".rstrip()


def figures_text(figures: Mapping[str, Any]) -> str:
    parts = []
    if figures.get("cycles") is not None:
        parts.append(f"{figures['cycles']} cycles")
        parts.append(f"DRAM {figures['gbps']:.1f} of {figures['peak_gbps']:.1f} GB/s peak")
    if figures.get("pcu") is not None:
        parts.append(" ".join(f"{figures[kind]} {kind}" for kind in UNITS))
    return ", ".join(parts)


def say_if_slow() -> None:
    """Before any process is started, so that it is said once."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        loader.warn_if_slow()
    for warning in caught:
        print(f"warning: {warning.message}", file=sys.stderr)
