"""What a run adds to each edge, in the two formats of `gsim.html`."""

from typing import Literal, NamedTuple, get_args

from pir.errors import ConfigError
from pir.graph.units.context_text import link_text
from pir.views.subject import Subject

Format = Literal["pct", "cycle"]
FORMATS: tuple[Format, ...] = get_args(Format)


class Annotation(NamedTuple):
    notes: list[str]
    tone: Literal["", "complete", "stalling", "starving"] = ""


def choose_format(subject: Subject, asked: str | None) -> Format:
    if asked is None:
        return "pct" if subject.state and subject.state["status"] == "done" else "cycle"
    for format in FORMATS:
        if format == asked:
            return format
    raise ConfigError(f"unknown annotation format {asked!r}: choose {' or '.join(FORMATS)}")


def annotate(subject: Subject, link: int, format: Format) -> Annotation:
    return _percentages(subject, link) if format == "pct" else _elements(subject, link)


def _percentages(subject: Subject, link: int) -> Annotation:
    notes = []
    for label, counter in (("a", "active"), ("!v", "starve"), ("!r", "stall")):
        percent = 100 * subject.share(link_text(link), counter)
        notes.append(f"{label}:{percent:.{1 if 0 < percent < 9.95 else 0}f}%")
    return Annotation(notes)


def _elements(subject: Subject, link: int) -> Annotation:
    counters = subject.counters(link_text(link))
    sent, expected = counters.get("active", 0), subject.expected.get(link)
    notes = [f"[{sent}]"]
    if link in subject.finished_links if expected is None else sent >= expected:
        return Annotation(notes, "complete")
    if expected is not None:
        notes.append(f"of {expected}")
    if counters.get("full"):
        return Annotation(notes, "stalling")
    return Annotation(notes, "starving" if counters.get("empty") else "")
