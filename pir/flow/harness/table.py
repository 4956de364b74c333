"""Rows of results as CSV, and the difference between two sets of them."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from pir.errors import ConfigError
from pir.flow.files import write_whole
from pir.flow.gendir.status import PASSES
from pir.graph.blueprint import UNITS
from tungsten.formats import values
from tungsten.formats.files import FileError, read_text

COLUMNS = (
    *("app", "status", "cycles", *UNITS, "gbps", "peak_gbps", "verdict", "error", *PASSES),
    *("seconds", *(f"seconds_{name}" for name in PASSES)),
)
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
        if row.get("app") and row.get("status") and not repeats_header:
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
    earlier: dict[str, list[tuple[int, dict[str, str]]]] = {}
    for line, old in read_csv(saved).rows.items():
        earlier.setdefault(old["app"], []).append((line, old))
    found = []
    for row in rows:
        if not earlier.get(row["app"]):
            found.append(Change(row["app"], "status", "absent", row["status"], False))
            continue
        line, old = earlier[row["app"]].pop(0)
        try:
            found += _changes_of(old, row)
        except ValueError as error:
            raise ConfigError(str(error), str(saved), line) from None
    gone = [old for olds in earlier.values() for _, old in olds]
    return found + [Change(old["app"], "status", old["status"], "absent", False) for old in gone]


def _changes_of(old: Mapping[str, str], row: Mapping[str, Any]) -> list[Change]:
    status = old["status"].lower()
    if status != row["status"]:
        return [Change(row["app"], "status", status, row["status"], status == "passed")]
    found = []
    for name in ("cycles", *UNITS):
        if old.get(name) and row[name] is not None:
            try:
                before = read_count(old[name])
            except ValueError as error:
                raise ValueError(f"{name} {error}") from None
            if before != row[name]:
                worse = row[name] > before and status == "passed"
                found.append(Change(row["app"], name, str(before), str(row[name]), worse))
    return found
