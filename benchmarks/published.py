"""The published results: a CSV file with a row for each program of the reference families."""

import argparse
import csv
import fnmatch
from pathlib import Path
from typing import Any, NamedTuple

from pir.flow.harness.app import App
from pir.flow.harness.registry import find_app


class Row(NamedTuple):
    family: str
    name: str
    params: dict[str, Any]
    cycles: int
    units: int
    compile_seconds: float
    build_seconds: float

    @property
    def app(self) -> App:
        """Any app of the family will do, as the row gives every parameter."""
        return find_app(f"{self.family}_0")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, help="published results: see docs/reference-figures.md")
    parser.add_argument("names", nargs="*", help="only these families, apps or wildcards")


def chosen_rows(parser: argparse.ArgumentParser, options: argparse.Namespace) -> list[Row]:
    try:
        with options.file.open(newline="", encoding="utf-8-sig") as file:
            rows = [_row(record) for record in csv.DictReader(file)]
    except OSError as error:
        parser.error(f"cannot read {options.file}: {error.strerror}")
    except KeyError as error:
        parser.error(f"{options.file} has no column {error}")
    except (TypeError, ValueError) as error:
        parser.error(f"{options.file} has a malformed row: {error}")
    patterns = options.names or ["*"]
    rows = [
        row
        for row in rows
        if any(row.family == each or fnmatch.fnmatchcase(row.name, each) for each in patterns)
    ]
    if not rows:
        parser.error(f"no row of {options.file} matches {' '.join(patterns)}")
    return rows


def _row(record: dict[str, str]) -> Row:
    pairs = (pair.split("=") for pair in record["params"].split())
    return Row(
        record["family"],
        record["config"],
        {name: _value(text) for name, text in pairs},
        int(record["cycles"]),
        sum(int(record[kind]) for kind in ("pcu", "pmu", "dag")),
        float(record.get("compile_s") or "nan"),
        float(record.get("build_s") or "nan"),
    )


def _value(text: str) -> int | float | str:
    if ":" in text:
        return text
    return int(text) if text.isdigit() else float(text)
