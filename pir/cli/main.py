"""The `pir` command. It imports next to nothing until it is ready for Ctrl-C."""

import io
import sys
from collections.abc import Sequence

from pir.flow.interrupts import holding_ctrl_c


def main(argv: Sequence[str] | None = None) -> int:
    """Gives the exit status."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace", line_buffering=True)
    try:
        with holding_ctrl_c():
            from pir.cli.commands import run
        return run(sys.argv[1:] if argv is None else argv)
    except KeyboardInterrupt:
        print("pir: error: interrupted", file=sys.stderr)
        return 1
