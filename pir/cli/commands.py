"""Choosing a command, and turning its errors into a message and an exit status."""

import importlib
import os
import sys
from collections.abc import Sequence

import pir
from pir.cli.parsing import FAILED, WRONG_USAGE, Parser
from pir.flow.files import describe_os_error
from pir.flow.interrupts import holding_ctrl_c
from tungsten.formats.values import suggest

COMMANDS = {
    "test": "compile, simulate and check apps",
    "log": "print a row for each app that was run",
    "sim": "run a generated folder's script again, without compiling",
    "annotate": "draw the last run on the graph, as gsim.html",
    "sweep": "run an app over a grid of parameters and options",
}
EXAMPLES = """\
pir test -a GEMM_0
pir test -a my_kernels.py --net p2p
pir log gen
pir sweep -a DotProduct_0 --grid ip=1,4,16 --out dot.csv
pir test --help"""


def run(argv: Sequence[str]) -> int:
    """Gives the exit status."""
    try:
        return _dispatch(list(argv))
    except pir.ConfigError as error:
        return _complain(str(error), WRONG_USAGE)
    except pir.Error as error:
        return _complain(f"{type(error).__name__}: {error}", FAILED)
    except BrokenPipeError:
        # Python flushes standard output as it exits, which would complain again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return FAILED
    except OSError as error:
        return _complain(describe_os_error(error), FAILED)


def _dispatch(argv: list[str]) -> int:
    name = argv[0] if argv else ""
    if name not in COMMANDS:
        listing = "".join(f"\n  {command:10}{purpose}" for command, purpose in COMMANDS.items())
        parser = Parser("pir", f"{pir.__doc__}\n\ncommands:{listing}", EXAMPLES)
        parser.usage = "pir [--version] COMMAND ..."
        parser.read(argv[:1] if name.startswith("-") else [])
        problem = f"unknown command {name!r}." if name else "name a command."
        parser.error(problem + suggest(name, COMMANDS))
    with holding_ctrl_c():
        command = importlib.import_module(f"pir.cli.{name}")
    parser = Parser(f"pir {name}", command.__doc__ or "", command.EXAMPLES)
    command.add_arguments(parser)
    return int(command.run(parser.read(argv[1:])))


def _complain(message: str, status: int) -> int:
    print(f"pir: error: {message}", file=sys.stderr)
    return status
