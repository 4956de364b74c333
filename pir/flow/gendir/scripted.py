"""Simulating in a generated folder: under its script, and leaving all that `bin/sim` needs."""

import io
import re
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from pir.errors import ConfigError
from pir.flow.design_file import encode_design
from pir.flow.files import replacing
from pir.flow.gendir import folder as paths
from pir.flow.gendir.folder import Folder, json_text
from pir.flow.rare_gc import collecting_rarely
from pir.flow.simulation.result import Result, simulate
from pir.flow.simulation.setup import Runnable, Setup

if TYPE_CHECKING:
    from tungsten.record.script import Script
    from tungsten.simulation import Outcome

Write = Callable[[str], None]

# What a simulation leaves, in an order of removal that never leaves a file without its context.
FILES = (
    paths.STATE,
    paths.REPORT,
    paths.SIMULATED_DESIGN,
    paths.EXPECTED,
    paths.INPUTS,
    paths.ANNOTATE,
)

_ANNOTATE = '''\
#!/usr/bin/env python3
"""Writes gsim.html, using the PIR that made this folder. Takes --format=cycle or --format=pct."""

import os
import signal
import sys

signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])  # until PIR can answer Ctrl-C

import shutil

PYTHON = {python!a}
PIR = {pir!a}

folder = os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))
arguments = ["annotate", folder] + sys.argv[1:]
if os.path.exists(PYTHON) and os.path.isdir(os.path.join(PIR, "pir")):
    os.environ.pop("PYTHONHOME", None)
    os.environ["PYTHONPATH"] = PIR
    os.execv(PYTHON, [PYTHON, "-P", "-m", "pir"] + arguments)
if shutil.which("pir"):
    os.execvp("pir", ["pir"] + arguments)
sys.exit("The PIR that made this folder is gone. Run another's bin/annotate.py in " + folder)
'''


class _Stream(io.StringIO):
    def __init__(self, write: Write) -> None:
        super().__init__()
        self._write = write

    def write(self, text: str) -> int:
        self._write(text)
        return len(text)


def provide_script(folder: Folder) -> None:
    from tungsten.record.script import DEFAULT_SCRIPT

    folder.write_once(paths.SCRIPT, DEFAULT_SCRIPT)


def prepare(folder: Folder, setup: Setup) -> None:
    """Leaves all that `bin/sim` needs. The design comes last: without it, the rest is not used."""
    folder.clear(*FILES)
    provide_script(folder)
    folder.claim([paths.INPUTS])
    with replacing(folder / paths.INPUTS) as file:
        setup.inputs.save(file)
    launcher = _ANNOTATE.format(python=sys.executable, pir=str(Path(__file__).parents[3]))
    design = encode_design(setup.blueprint, setup.config)
    folder.write({paths.ANNOTATE: launcher, paths.SIMULATED_DESIGN: design})
    mode = (folder / paths.ANNOTATE).stat().st_mode
    (folder / paths.ANNOTATE).chmod(mode | (mode & 0o444) >> 2)  # who may read it may run it


@collecting_rarely()
def simulate_in(folder: Folder, setup: Setup, output: Write, progress: Write) -> Result:
    """Gives the result however the run ends, having written its state and its report."""
    result = simulate(setup, progress, partial(_run_script, folder, setup, output))
    if result.printed:
        output(result.printed)
    folder.write({paths.STATE: json_text(result.state)})
    folder.write({paths.REPORT: json_text(result.report)})
    return result


def _run_script(folder: Folder, setup: Setup, output: Write, simulation: Runnable) -> "Outcome":
    from tungsten.record.script import ScriptError, read_script, run_script

    # They go first, so that they never stand beside the logs of another run.
    results = [name for name in (paths.STATE, paths.REPORT) if (folder / name).is_file()]
    earlier = {name: (folder / name).read_bytes() for name in results}
    folder.clear(*results)
    try:
        provide_script(folder)
        script = read_script(folder / paths.SCRIPT)
        if setup.blueprint.netlist.net != setup.config.net:
            _leave_out_routers(script)
        return run_script(script, simulation, folder / paths.LOGS, _Stream(output))
    except ScriptError as error:
        folder.write(earlier)  # nothing has run
        raise ConfigError(error.message, error.file, error.line) from None


def _leave_out_routers(script: "Script") -> None:
    """The run on the ideal network that precedes the routed one has none."""
    selections = []
    for selection in script.selections:
        kept = [
            each for each in selection.patterns if not re.match(r"(s\d+_)?router", each.lower())
        ]
        if kept or not selection.patterns:
            selections.append(selection._replace(patterns=kept))
    script.selections = selections
