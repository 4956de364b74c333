"""Running a design on Tungsten, alone or under the script of a generated folder."""

import io
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pir.errors import ConfigError
from pir.flow import folder as paths
from pir.flow.design import Design
from pir.flow.files import replacing
from pir.flow.folder import Folder, json_text
from pir.flow.inputs import Inputs, array_in
from pir.flow.run import Run, traffic

if TYPE_CHECKING:
    from tungsten.record.script import Script
    from tungsten.simulation import Outcome, Simulation

Write = Callable[[str], None]

# What a simulation leaves, in an order of removal that never leaves a file without its context.
FILES = (paths.STATE, paths.REPORT, paths.SIMULATED_DESIGN, paths.INPUTS, paths.ANNOTATE)

_ANNOTATE = '''\
#!/usr/bin/env python3
"""Writes gsim.html, using the PIR that made this folder. Takes --format=cycle or --format=pct."""

import os
import shutil
import sys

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


def prepare(folder: Folder, design: Design, inputs: Inputs) -> None:
    """Leaves all that `bin/sim` needs. The design comes last: without it, the rest is not used."""
    folder.clear(*FILES)
    provide_script(folder)
    folder.claim([paths.INPUTS])
    with replacing(folder / paths.INPUTS) as file:
        inputs.save(file)
    launcher = _ANNOTATE.format(python=sys.executable, pir=str(Path(__file__).parents[2]))
    folder.write({paths.ANNOTATE: launcher, paths.SIMULATED_DESIGN: design.encode()})
    (folder / paths.ANNOTATE).chmod(0o755)


def run_design(
    folder: Folder | None, design: Design, inputs: Inputs, output: Write, progress: Write
) -> Run:
    """Gives the run however it ends, and leaves `inputs` as they were."""
    simulation = _simulation(design, inputs, progress)
    written = [each for each in design.blueprint.parameters if each.written]
    before = [array_in(inputs.image, each).copy() for each in written]
    outcome = _run_script(folder, design, simulation, output) if folder else simulation.run()
    after = {each.name: array_in(inputs.image, each).copy() for each in written}
    for parameter, array in zip(written, before, strict=True):
        array_in(inputs.image, parameter)[...] = array
    run = Run(design, inputs, after, outcome)
    if run.printed:
        output(run.printed)
    if folder:
        folder.write({paths.STATE: json_text(run.state)})
        folder.write({paths.REPORT: json_text(run.report)})
    return run


def _simulation(design: Design, inputs: Inputs, progress: Write) -> "Simulation":
    from pir.graph.counts import expected_counts
    from tungsten.formats.validate import InvalidNetlist
    from tungsten.simulation import Simulation

    def report(cycle: int, dram: dict[str, Any]) -> None:
        progress(traffic(cycle, dram))

    blueprint, settings = design.blueprint, design.config.settings()
    try:
        return Simulation(
            blueprint.netlist,
            inputs.image,
            inputs.words,
            engine=settings.engine,
            jitter=settings.jitter,
            max_cycles=settings.max_cycles,
            expected=expected_counts(blueprint.counts, inputs.words),
            progress=report,
        )
    except InvalidNetlist as error:
        raise ConfigError(f"the design of {blueprint.kernel} is not valid: {error}") from error


def _run_script(
    folder: Folder, design: Design, simulation: "Simulation", output: Write
) -> "Outcome":
    from tungsten.record.script import ScriptError, read_script, run_script

    # They go first, so that they never stand beside the logs of another run.
    results = [name for name in (paths.STATE, paths.REPORT) if (folder / name).is_file()]
    earlier = {name: (folder / name).read_bytes() for name in results}
    folder.clear(*results)
    try:
        provide_script(folder)
        script = read_script(folder / paths.SCRIPT)
        if design.blueprint.netlist.net != design.config.net:
            _leave_out_routers(script)
        return run_script(script, simulation, folder / paths.LOGS, _Stream(output))
    except ScriptError as error:
        folder.write(earlier)  # nothing has run
        raise ConfigError(error.message, error.file, error.line) from None


def _leave_out_routers(script: "Script") -> None:
    """The run on the ideal network that precedes the routed one has none."""
    selections = []
    for selection in script.selections:
        kept = [each for each in selection.patterns if not each.lower().startswith("router")]
        if kept or not selection.patterns:
            selections.append(selection._replace(patterns=kept))
    script.selections = selections
