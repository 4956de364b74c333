"""Draws the counters of the last simulation on the graph of units, as pir/out/dot/gsim.html."""

from argparse import Namespace
from pathlib import Path

from pir.cli.parsing import PASSED, Parser
from pir.errors import ConfigError
from pir.flow.gendir.revisit import annotate
from tungsten.formats.values import parse_choice

EXAMPLES = """\
pir annotate gen/Tst_pirTest/GEMM_0
pir annotate --format=cycle"""


def add_arguments(parser: Parser) -> None:
    parser.add_argument("folder", metavar="GENDIR", type=Path, nargs="?", help="default: here")
    parser.add_argument(
        "--format",
        metavar="cycle|pct",
        help="elements sent (default after a deadlock), or shares of the run (after success)",
    )


def run(arguments: Namespace) -> int:
    try:
        form = arguments.format and parse_choice(arguments.format, ("cycle", "pct"))
    except ValueError as error:
        raise ConfigError(f"--format {error}") from None
    print(annotate(arguments.folder, form or None))
    return PASSED
