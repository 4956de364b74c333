"""The script that says what to record of a run."""

import contextlib
import fnmatch
import re
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, TextIO

from tungsten.formats.files import FileError, read_text
from tungsten.formats.values import parse_choice, parse_int, suggest
from tungsten.link import Link
from tungsten.module import Component, Module
from tungsten.modules.scratchpad import Queue
from tungsten.record.logs import WORD_FORMATS, FileLogs, LogFolder, Logger, StreamLogs, Window
from tungsten.record.perfetto import PerfettoTrace
from tungsten.record.waveform import Waveform
from tungsten.simulation import Outcome, Simulation
from tungsten.turns import Turns

DEFAULT_SCRIPT = """\
# Edit this file, then run bin/sim. Patterns are module names, with * and ? as wildcards.
#   logon go* from 100 to 200   log these modules, or all if none is named; the window is optional
#   log2files                   write logs/<module>.log, instead of to standard output
#   logformat hex               show words as auto, i32, u32, f32 or hex
#   perfetto                    write loops, transfers and stalls to logs/timeline.json
#   vcd go1 go2                 write links' waveforms to logs/links.vcd
log2files
run
"""
PERFETTO_FILE = "timeline.json"
VCD_FILE = "links.vcd"

_SELECTING = ("logon", "perfetto", "vcd")
_COMMANDS = (*_SELECTING, "log2files", "logformat", "run")


class ScriptError(FileError):
    """A line of a script is wrong."""


class Selection(NamedTuple):
    command: str
    patterns: list[str]  # none: all
    window: Window
    line: int


@dataclass
class Script:
    """A script describes one run, so the order of its lines does not matter."""

    file: str = "script"
    selections: list[Selection] = field(default_factory=list)
    to_files: bool = False
    word_format: str = "auto"
    max_cycles: int | None = None


def read_script(path: Path) -> Script:
    try:
        text = read_text(path)
    except FileError as error:
        raise ScriptError(error.message, error.file, error.line) from None
    return parse_script(text, str(path))


def parse_script(text: str, file: str = "script") -> Script:
    script = Script(file)
    runs = 0
    for number, line in enumerate(text.splitlines(), 1):
        words = [word.strip("\"',") for word in re.sub(r"(^|\s)#.*", "", line).split()]
        if not words:
            continue
        command, arguments = words[0].lower(), words[1:]
        runs += command == "run"
        try:
            if runs > 1:
                raise ValueError("a script can have only one run")
            _apply(script, command, arguments, number)
        except ValueError as error:
            raise ScriptError(str(error), file, number) from None
    if not runs:
        raise ScriptError("it never starts the simulation: add the line 'run'", file)
    return script


def _apply(script: Script, command: str, arguments: list[str], line: int) -> None:
    if command not in _COMMANDS:
        raise ValueError(f"there is no command {command!r}.{suggest(command, _COMMANDS)}")
    if command in _SELECTING:
        script.selections.append(Selection(command, *_split_window(arguments), line))
    elif command == "log2files" and not arguments:
        script.to_files = True
    elif command == "logformat" and len(arguments) == 1:
        try:
            script.word_format = parse_choice(arguments[0], WORD_FORMATS)
        except ValueError as error:
            raise ValueError(f"the format {error}") from None
    elif command == "run" and len(arguments) <= 1:
        script.max_cycles = _cycle(arguments[0]) if arguments else None
    else:
        usage = {"logformat": "one format", "run": "at most a number of cycles"}
        raise ValueError(f"{command} takes {usage.get(command, 'no argument')}")


def _cycle(text: str) -> int:
    try:
        cycle = parse_int(text)
    except ValueError as error:
        raise ValueError(f"a cycle {error}") from None
    if cycle < 0:
        raise ValueError(f"a cycle cannot be {cycle}")
    return cycle


def _split_window(arguments: list[str]) -> tuple[list[str], Window]:
    patterns, bounds = [], {}
    words = iter(arguments)
    for word in words:
        if bound := {"from": "start", "to": "stop"}.get(word.lower()):
            bounds[bound] = _cycle(next(words, ""))
        else:
            patterns.append(word)
    window = Window(**bounds)
    if window.start > window.stop:
        raise ValueError(f"the window from {window.start} to {window.stop} is empty")
    return patterns, window


def _matches(pattern: str, names: Iterable[str]) -> list[str]:
    """A name that holds wildcard characters still matches itself."""
    wanted = pattern.lower()
    return [n for n in names if n.lower() == wanted or fnmatch.fnmatchcase(n.lower(), wanted)]


def _select(script: Script, command: str, names: list[str], what: str) -> dict[str, list[Window]]:
    chosen: dict[str, list[Window]] = {}
    for selection in script.selections:
        for pattern in (selection.patterns or ["*"]) if selection.command == command else []:
            found = _matches(pattern, names)
            if not found and selection.patterns:
                hint = suggest(pattern.strip("*?"), names)
                raise ScriptError(
                    f"no {what} matches {pattern!r}.{hint}", script.file, selection.line
                )
            for name in found:
                chosen.setdefault(name, []).append(selection.window)
    return chosen


def _covering(windows: list[Window]) -> Window:
    return Window(min(w.start for w in windows), max(w.stop for w in windows))


def _source_of_events(component: Component) -> Component:
    return component.link if isinstance(component, Queue) else component


def _parts_of(simulation: Simulation) -> dict[str, Component]:
    return {name: _source_of_events(part) for name, part in simulation.modules.items()}


def run_script(
    script: Script, simulation: Simulation | Turns, logs: Path, stdout: TextIO | None = None
) -> Outcome:
    """Runs the simulation, and records what the script asks for, in the folder `logs`."""
    if isinstance(simulation, Simulation):
        parts, arch = _parts_of(simulation), simulation.netlist.arch
    else:
        sections = map(
            simulation.simulation, range(len(simulation.sections) * bool(script.selections))
        )
        parts = {name: part for each in sections for name, part in _parts_of(each).items()}
        arch = simulation.sections[0].arch
    links = {name: part for name, part in parts.items() if isinstance(part, Link)}
    modules = [name for name, part in parts.items() if isinstance(part, Module)]
    logged = _select(script, "logon", list(parts), "module")
    traced = _select(script, "perfetto", modules, "module that is not a link")
    dumped = _select(script, "vcd", list(links), "link")
    limits = [limit for limit in (script.max_cycles, simulation.max_cycles) if limit is not None]
    simulation.max_cycles = min(limits, default=None)

    folder = LogFolder(logs)
    with contextlib.ExitStack() as closing:
        lines = (
            FileLogs(folder, list(logged)) if script.to_files else StreamLogs(stdout or sys.stdout)
        )
        closing.callback(lines.flush)
        if traced:
            trace = PerfettoTrace(folder.create(PERFETTO_FILE), arch.clock_hz)
            closing.callback(trace.close)
        if dumped:
            chosen = [(name, links[name], _covering(windows)) for name, windows in dumped.items()]
            waveform = Waveform(folder.create(VCD_FILE), chosen)
            closing.callback(lambda: waveform.close(simulation.cycle))

        @contextlib.contextmanager
        def watch(turn: Simulation, origin: int) -> Iterator[None]:
            for name, part in _parts_of(turn).items():
                if windows := [each for each in logged.get(name, ()) if each.stop >= origin]:
                    part.watch(Logger(part, lines, windows, script.word_format, origin))
                if name in traced and isinstance(part, Module):
                    trace.add(part, _covering(traced[name]), origin)
                if name in dumped and isinstance(part, Link):
                    waveform.signals[name].follow(part, origin)
            try:
                yield
            finally:
                if traced:
                    trace.end_turn(turn.cycle)

        if isinstance(simulation, Turns):
            return simulation.run(watch)
        with watch(simulation, 0):
            return simulation.run()
