"""Runs `tungsten/script` again on the design and data of the last simulation, without compiling.

It rewrites the logs, state.json, report.json and gsim.html. It does not check the results."""

from argparse import Namespace
from pathlib import Path

from pir.cli.console import Narrator, say_if_slow
from pir.cli.parsing import PASSED, Parser, add_options, config_from
from pir.flow.gendir.revisit import simulate_again
from pir.flow.options.settings import SIMULATION

EXAMPLES = """\
pir sim gen/Tst_pirTest/GEMM_0
pir sim --engine simpy --max-cycles 1000"""


def add_arguments(parser: Parser) -> None:
    parser.add_argument("folder", metavar="GENDIR", type=Path, nargs="?", help="default: here")
    add_options(parser, SIMULATION)


def run(arguments: Namespace) -> int:
    say_if_slow()
    ended = simulate_again(arguments.folder, config_from(arguments), Narrator())
    print(ended.summary())
    ended.check()
    print(*ended.findings, sep="\n")
    return PASSED
