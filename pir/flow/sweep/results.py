"""A sweep's CSV file, which is also its record of what has been done."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from pir.cost.bill import TOTALS
from pir.errors import ConfigError
from pir.flow.gendir.status import OUTCOMES
from pir.flow.harness import table
from pir.flow.sweep.grid import Grid, Trial
from pir.flow.sweep.point import NO_KEY
from pir.graph.blueprint import UNITS

# `study` comes last, so that a row that was cut short is never taken for a whole one.
FIELDS = (*table.COLUMNS, "limited_by", "study")


class Results:
    """A row's `study` is the key of what its point compiled and ran."""

    def __init__(self, path: Path, apps: Sequence[str], grid: Grid) -> None:
        self.apps = apps
        self.path = path
        self.grid = grid
        self.columns = [*grid.keys, *FIELDS]
        self.rows: dict[Trial, dict[str, str]] = {}  # known to be up to date
        self.saved: dict[Trial, dict[str, str]] = {}  # by an earlier sweep, and not yet confirmed
        self.off_grid: list[dict[str, str]] = []
        if clash := set(grid.keys) & set(FIELDS):
            raise ConfigError(f"cannot sweep {min(clash)}, which is also a column of the results")
        if path.is_dir() or (path.is_file() and path.stat().st_size):
            self._read()

    def _read(self) -> None:
        saved = table.read_csv(self.path)
        older = set(saved.columns) | set(TOTALS)  # a table may be from before there were costs
        if older != set(self.columns):
            keys = ", ".join(column for column in saved.columns if column not in FIELDS)
            held = f"a sweep over {keys}" if set(FIELDS) <= older else "another table"
            raise ConfigError(f"this file holds {held}; choose another --out", str(self.path))
        rows = {line: row for line, row in saved.rows.items() if row.get("study")}
        is_ours = any(row["app"] in self.apps for row in rows.values())
        for line, row in rows.items():
            if not is_ours:
                message = f"this file holds a sweep of {row['app']}; choose another --out"
                raise ConfigError(message, str(self.path), line)
            try:
                self._typed(row)
            except ValueError as error:
                raise ConfigError(f"a figure {error}", str(self.path), line) from None
            point = self.grid.locate(row)
            if point is None or row["app"] not in self.apps:
                self.off_grid.append(row)
            elif row["study"] != NO_KEY and row.get("status") in OUTCOMES:
                self.saved[row["app"], point] = row

    def confirm(self, keys: Mapping[Trial, str | None]) -> None:
        """Keeps the saved rows whose points still have their keys, and drops the others."""
        self.rows |= {at: row for at, row in self.saved.items() if row["study"] == keys[at]}
        self.saved = {}
        self.save()

    def add(self, trial: Trial, row: dict[str, str], key: str, limited_by: Iterable[str]) -> None:
        labels = {"limited_by": " ".join(limited_by), "study": key}
        self.rows[trial] = self.grid.cells(trial[1]) | row | labels
        self.save()

    def save(self) -> None:
        on_grid = [row for _, row in sorted((self.saved | self.rows).items())]
        table.write_csv(self.path, self.columns, on_grid + self.off_grid)

    def typed(self) -> dict[Trial, dict[str, Any]]:
        """The rows that are up to date, with numbers for text, and None for empty figures."""
        return {
            (app, point): self._typed(row)
            | {axis.key: axis.values[at] for axis, at in zip(self.grid.axes, point, strict=True)}
            for (app, point), row in sorted(self.rows.items())
        }

    @staticmethod
    def _typed(row: dict[str, str]) -> dict[str, Any]:
        whole = ("cycles", *UNITS)
        real = [name for name in table.COLUMNS if name.endswith("gbps") or "seconds" in name]
        real += TOTALS
        numbers: dict[str, Any] = dict.fromkeys([*whole, *real])
        numbers |= {name: table.read_count(row[name]) for name in whole if row.get(name)}
        numbers |= {name: float(row[name].replace(",", ".")) for name in real if row.get(name)}
        if row.get("operations"):  # a spreadsheet writes so large a count as 2,7E+11
            numbers["operations"] = round(numbers["operations"])
        return row | numbers
