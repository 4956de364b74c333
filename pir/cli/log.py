"""Prints a row for each app that was run in these folders, or below them.

With --diff, the exit status is 1 if an app that passed is gone, no longer passes, or takes more
cycles or units."""

import json
import sys
from argparse import Namespace
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from pir.cli.parsing import FAILED, PASSED, Parser
from pir.flow.gendir.status import PASSES
from pir.flow.harness import table
from pir.flow.harness.rows import collect
from pir.graph.blueprint import UNITS

EXAMPLES = """\
pir log gen
pir log gen/Tst_pirTest/GEMM_0 --json
pir log gen --csv before.csv
pir log gen --diff before.csv"""


def add_arguments(parser: Parser) -> None:
    add = parser.add_argument
    add(
        "folders",
        metavar="GENDIR",
        type=Path,
        nargs="*",
        default=[Path("gen")],
        help="default: gen",
    )
    add("--json", action="store_true", help="print a JSON list")
    add("--csv", metavar="FILE", type=Path, help="also save the rows")
    add("--diff", metavar="FILE", type=Path, help="compare with rows that --csv saved")


def run(arguments: Namespace) -> int:
    rows = collect(arguments.folders)
    changes = table.changes(arguments.diff, rows) if arguments.diff else []
    if arguments.csv:
        table.write_csv(arguments.csv, table.COLUMNS, map(table.flat, rows))
    if arguments.json:
        for row in rows if arguments.diff else []:
            row["changes"] = [change._asdict() for change in changes if change.app == row["app"]]
        print(json.dumps(rows, indent=1))
        for change in changes:
            if change.after == "absent":  # it has no row
                print(_describe(change), file=sys.stderr)
    elif arguments.diff:
        for change in changes:
            print(_describe(change))
        print(f"{len(changes) or 'no'} difference{'s' * (len(changes) != 1)} from {arguments.diff}")
    else:
        _print_table(rows)
    return FAILED if any(change.worse for change in changes) else PASSED


def _print_table(rows: list[dict[str, Any]]) -> None:
    """No cell is wrapped or cut short, so that a row can be searched for."""
    figures = [Column(name, justify="right") for name in ("cycles", "GB/s", *UNITS)]
    shown = Table(
        "app",
        "status",
        *PASSES,
        *figures,
        "verdict",
        "error",
        box=None,
        header_style=None,
        pad_edge=False,
    )
    for row in rows:
        shown.add_row(*(Text("-" if cell is None else str(cell)) for cell in _cells(row)))
    console = Console(width=sys.maxsize)
    with console.capture() as text:
        console.print(shown)
    print(*map(str.rstrip, text.get().splitlines()), sep="\n")


def _cells(row: dict[str, Any]) -> list[object]:
    return [
        *(row["app"], row["status"], *map(row["passes"].get, PASSES), row["cycles"]),
        None if row["gbps"] is None else f"{row['gbps']:.1f}",
        *(*map(row.get, UNITS), row["verdict"], row["error"].partition("\n")[0]),
    ]


def _describe(change: table.Change) -> str:
    text = f"{change.app}: {change.what} {change.before} -> {change.after}"
    if change.what != "status" and int(change.before):
        text += f" ({int(change.after) / int(change.before) - 1:+.1%})"
    return text + ("  REGRESSION" if change.worse else "")
