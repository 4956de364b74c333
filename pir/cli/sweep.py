"""Runs apps at every point of a grid of parameters, options and keys of the chip.

Each point's row is saved as it ends, and a rerun does only what is missing. A page beside the
CSV plots cycles, area, energy and units against each other. A point that does not fit or deadlocks
is a row like any other; the exit status is 1 if a point gives an error or a wrong result."""

from argparse import Namespace
from pathlib import Path

from pir.cli.console import say_if_slow
from pir.cli.parsing import (
    FAILED,
    PASSED,
    Parser,
    add_options,
    assignments,
    config_from,
    positive,
)
from pir.errors import ConfigError
from pir.flow.options.settings import CHIP, LOWERING, ROUTING, SIMULATION
from pir.flow.sweep.driver import sweep
from pir.flow.sweep.tune import GOALS

EXAMPLES = """\
pir sweep -a DotProduct_0 --grid ip=1,4,16 --grid mem-tech=DDR4,HBM2 --out dot.csv
pir sweep -a GEMM_0 --grid ts=16,32,64 loop_j=1,2,4,8 loop_i=1,2,4 --tune --out gemm.csv
pir sweep -a MatMul_0 -a Softmax_0 --grid lanes=8,16 pcu.stages=4,6 --out chips.csv
pir sweep -a my_kernels.py --grid op=1,2,4 --scheduler tcp://head:8786 --out mine.csv"""


def add_arguments(parser: Parser) -> None:
    add = parser.add_argument
    add("-a", "--app", action="append", help="a name, FILE.py[:NAME] or MODEL.onnx; may repeat")
    add("--grid", metavar="K=V1,V2", nargs="+", action="extend", help="an axis; may repeat")
    add("--out", metavar="FILE.csv", type=Path, help="the table, which a rerun completes")
    add("--param", metavar="K=V", action="append", default=[], help="fix a parameter; may repeat")
    add("--scheduler", metavar="ADDRESS", help="an existing Dask scheduler")
    add("-t", dest="workers", metavar="N", type=positive, help="local workers; default: one a core")
    add(
        "--tune",
        nargs="?",
        const=True,
        default=False,
        metavar="|".join(GOALS),
        help="search for the least of this, in a fifth of the points; default: cycles",
    )
    add("--max-area", metavar="MM2", type=float, help="leave out the chips that are larger")
    add(
        "--baseline",
        metavar="K=V",
        nargs="+",
        action="extend",
        default=[],
        help="the point to compare with; default: each axis's first value",
    )
    add_options(parser, (*CHIP, *LOWERING, *ROUTING, *SIMULATION))


def run(arguments: Namespace) -> int:
    for flag, value in (
        ("-a", arguments.app),
        ("--grid", arguments.grid),
        ("--out", arguments.out),
    ):
        if not value:
            raise ConfigError(f"{flag} is required; see `pir sweep --help`")
    grid = {key: text.split(",") for key, text in assignments("--grid", arguments.grid).items()}
    say_if_slow()
    rows = sweep(
        arguments.app,
        grid,
        arguments.out,
        params=assignments("--param", arguments.param),
        config=config_from(arguments),
        scheduler=arguments.scheduler,
        workers=arguments.workers,
        tune=arguments.tune,
        max_area=arguments.max_area,
        baseline=assignments("--baseline", arguments.baseline),
        say=print,
    )
    passed = [row for row in rows if row["status"] == "passed"]
    failed = any(row["status"] == "failed" for row in rows) or (arguments.tune and not passed)
    return FAILED if failed else PASSED
