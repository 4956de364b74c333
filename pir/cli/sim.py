"""Runs `tungsten/script` again on the design and data of the last simulation, without compiling.

It rewrites the logs, state.json, report.json and gsim.html, and checks the results against those
that `pir test` left in the folder."""

from argparse import Namespace
from pathlib import Path

from pir.cli.console import Narrator, say_if_slow
from pir.cli.parsing import PASSED, Parser, add_options, config_from
from pir.flow.gendir.folder import EXPECTED
from pir.flow.gendir.revisit import revisited, simulate_again
from pir.flow.harness.check import Mismatch, check_run
from pir.flow.harness.expectation import Expectation
from pir.flow.options.settings import SIMULATION
from pir.flow.simulation.result import Result

EXAMPLES = """\
pir sim gen/Tst_pirTest/GEMM_0
pir sim --engine simpy --max-cycles 1000"""


def add_arguments(parser: Parser) -> None:
    parser.add_argument("folder", metavar="GENDIR", type=Path, nargs="?", help="default: here")
    add_options(parser, SIMULATION)


def run(arguments: Namespace) -> int:
    say_if_slow()
    config, narrator = config_from(arguments), Narrator()
    with revisited(arguments.folder, narrator) as folder:
        ended = simulate_again(folder, config, narrator)
        print(ended.summary())
        ended.check()
        print(_checked(ended, folder / EXPECTED))
    print(*ended.findings, sep="\n")
    return PASSED


def _checked(ended: Result, expected: Path) -> str:
    if not expected.exists():
        return "not checked: the folder holds no expected results; `pir test` leaves them"
    try:
        summary, weakness = check_run(ended, Expectation.load(expected))
    except Mismatch as error:
        raise Mismatch(error.message, str(expected)) from None
    return f"{summary}\nwarning: {weakness}" if weakness else summary
