"""Rows of results as CSV, and the difference between two sets of them."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from pir.cost.bill import TOTALS
from pir.errors import ConfigError
from pir.flow.files import write_whole
from pir.flow.gendir.status import PASSES, STATUSES
from pir.graph.blueprint import UNITS
from tungsten.formats import values
from tungsten.formats.files import FileError, read_text

COLUMNS = (
    *("app", "status", "cycles", *UNITS, "gbps", "peak_gbps", "verdict", "error", *PASSES),
    *("seconds", *(f"seconds_{name}" for name in PASSES), *TOTALS),
)
_COUNTS = ("cycles", *UNITS)
_FORMULA = re.compile(r"[=@\t\r]|[+-](?![\d.]+(e[+-]?\d+)?$)")
_DELIMITERS = ",;\t|"
_LARGEST_FILE = 1 << 28


def flat(row: Mapping[str, Any]) -> dict[str, str]:
    """A row of `bin/log --json`, with a column for each pass's status and time."""
    cells = {**row, **row["passes"], "seconds": round(sum(row["seconds"].values()), 4)}
    cells |= {f"seconds_{name}": seconds for name, seconds in row["seconds"].items()}
    cells["error"] = " ".join(row["error"].split())
    return {name: "" if cells.get(name) is None else str(cells[name]) for name in COLUMNS}


def write_csv(path: Path, columns: Sequence[str], rows: Iterable[Mapping[str, str]]) -> None:
    text = io.StringIO()
    writer = csv.DictWriter(text, columns, extrasaction="ignore", lineterminator="\n")
    writer.writeheader()
    writer.writerows({column: _quoted(cell) for column, cell in row.items()} for row in rows)
    write_whole(path, text.getvalue())


class Table(NamedTuple):
    columns: list[str]
    rows: dict[int, dict[str, str]]  # by line


def read_csv(path: Path) -> Table:
    """Reads a table that we wrote, also after a spreadsheet has saved it again."""
    try:
        lines = io.StringIO(read_text(path, _LARGEST_FILE), newline=None).readlines()
        for titles, line in enumerate(lines):
            if {"app", "status"} <= set(map(values.fold, re.split(f'[{_DELIMITERS}"]', line))):
                return _read_rows(lines[titles:], titles)
    except FileError as error:
        raise ConfigError(error.message, error.file, error.line) from None
    except csv.Error as error:
        raise ConfigError(str(error), str(path)) from None
    raise ConfigError("not a table of results: it has no columns app and status", str(path))


def _read_rows(lines: list[str], titles: int) -> Table:
    """The first line is the header, which had so many lines above it."""
    delimiter = csv.Sniffer().sniff(lines[0], _DELIMITERS).delimiter
    reader = csv.DictReader(lines, delimiter=delimiter, skipinitialspace=True)
    names = [name.strip() for name in reader.fieldnames or ()]
    # A grid's key may be any name, so only our own are matched loosely.
    own = {values.fold(name): name for name in reversed(names)} | {name: name for name in names}
    spelled = {own[column]: column for column in COLUMNS if column in own}
    reader.fieldnames = [spelled.get(name, name) for name in names]
    rows = {}
    for cells in reader:
        row = {name: _unquoted(cell) for name, cell in cells.items() if name and cell is not None}
        repeats_header = row.get("status") == own.get("status")
        if row.get("app") and not repeats_header:
            rows[titles + reader.line_num] = row
    return Table([name for name in reader.fieldnames if name], rows)


def read_count(cell: str) -> int:
    """A count is whole, so the points in 131.000 can only mark thousands."""
    grouped = re.fullmatch(r"[1-9]\d{0,2}([.']\d{3})+", cell)
    return values.parse_int(re.sub("[.']", "", cell) if grouped else cell)


def _quoted(cell: str) -> str:
    """The quote keeps a spreadsheet from running text as a formula."""
    return f"'{cell}" if _FORMULA.match(cell) else cell


def _unquoted(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell, 1) else cell.strip()


class Change(NamedTuple):
    app: str
    what: str
    before: str
    after: str
    worse: bool


def changes(saved: Path, rows: Sequence[Mapping[str, Any]]) -> list[Change]:
    """How each app's status, cycles and units differ from those in a saved CSV."""
    earlier: dict[str, list[dict[str, Any]]] = {}
    apps = {row["app"] for row in rows}
    for line, old in read_csv(saved).rows.items():
        if old.get("status") or old["app"] in apps:  # and not a spreadsheet's row of totals
            try:
                earlier.setdefault(old["app"], []).append(_compared(old))
            except ValueError as error:
                raise ConfigError(str(error), str(saved), line) from None
    if not earlier:
        raise ConfigError("this table has no rows to compare with", str(saved))
    absent = {"status": "absent"}
    pairs = [(row["app"], (earlier.get(row["app"]) or [absent]).pop(0), row) for row in rows]
    pairs += [(app, old, absent) for app, gone in earlier.items() for old in gone]
    return [change for pair in pairs for change in _changes_of(*pair)]


def _compared(row: Mapping[str, str]) -> dict[str, Any]:
    """The cells that are compared, as values."""
    read: dict[str, Any] = {}
    try:
        name = "status"
        read[name] = values.parse_choice(row.get(name, ""), STATUSES)
        for name in filter(row.get, _COUNTS):
            read[name] = read_count(row[name])
    except ValueError as error:
        raise ValueError(f"{name} {error}") from None
    return read


def _changes_of(app: str, old: Mapping[str, Any], new: Mapping[str, Any]) -> list[Change]:
    passed = old["status"] == "passed"
    if old["status"] != new["status"]:
        return [Change(app, "status", old["status"], new["status"], passed)]
    return [
        Change(app, name, str(old[name]), str(new[name]), passed and new[name] > old[name])
        for name in _COUNTS
        if name in old and new[name] not in (None, old[name])
    ]
