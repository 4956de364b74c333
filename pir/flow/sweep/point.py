"""One point of a sweep: all that a worker is sent, and what it does with it."""

import contextlib
import io
import re
import threading
import warnings
from dataclasses import dataclass
from typing import Any

from pir.errors import ConfigError
from pir.flow import steps
from pir.flow.gendir.fingerprint import code_digest
from pir.flow.gendir.journal import Journal
from pir.flow.harness import table
from pir.flow.harness.app import App
from pir.flow.harness.check import Reference
from pir.flow.harness.registry import find_app
from pir.flow.options.config import Config
from pir.flow.options.layers import layered
from pir.flow.simulation.inputs import Inputs
from pir.flow.simulation.result import Result
from pir.flow.simulation.setup import Setup
from pir.flow.sweep.bundle import Bundle
from tungsten.arch import Arch

# A point changes the working directory, standard output and the warning filters.
_ONE_AT_A_TIME = threading.Lock()
_OPTIONS_AT_FAULT = {
    "dram-bound": ("mem_channels", "mem_tech"),
    "network": ("net",),
    "retiming": ("retime", "fifo_depth"),
}


@dataclass(frozen=True)
class Assignment:
    app: str
    file: str | None  # None: the app ships with PIR
    bundle: Bundle
    code: str  # the digest of the sweep's own PIR
    parameters: dict[str, Any]
    home: Config  # the `.pirconf` of whoever sweeps
    config: Config
    chip: Arch


def run_point(assignment: Assignment) -> tuple[dict[str, str], list[str]]:
    """Gives the point's row, and the names that its diagnosis points to, likeliest first."""
    if assignment.code != code_digest():
        raise ConfigError("a worker has another version of PIR than the sweep; install the same")
    with (
        _ONE_AT_A_TIME,
        assignment.bundle.unpacked() as prefix,
        contextlib.redirect_stdout(io.StringIO()),
        warnings.catch_warnings(action="ignore"),
    ):
        journal, suspects = Journal(assignment.app, None), []
        with contextlib.suppress(Exception), journal.concluding():
            app = find_app(f"{prefix}{assignment.file}:" * bool(assignment.file) + assignment.app)
            suspects = _suspects(_simulate(app, assignment, prefix, journal))
    if prefix:
        journal.status.error = journal.status.error.replace(prefix, "")
    return table.flat(journal.status.row()), suspects


def _simulate(app: App, assignment: Assignment, prefix: str, journal: Journal) -> Result:
    parameters = {
        name: prefix + value if isinstance(value, str) and assignment.bundle.holds(value) else value
        for name, value in assignment.parameters.items()
    }
    case = app.case(**parameters)
    config = layered(assignment.config, case.kernel, assignment.home)
    staged = steps.stage(case.kernel, case.args, case.params)
    blueprint = steps.build(journal, staged, config, assignment.chip)
    with journal.step(steps.simulation_name(blueprint)) as step:
        inputs = Inputs.pack(blueprint, staged.args)
        run = steps.simulate(journal, step, Setup(blueprint, config, inputs, staged.origin))
        steps.record_diagnosis(step, run)
        run.check()
        Reference(case).check(run)
    return run


def _suspects(run: Result) -> list[str]:
    """The options that the verdict concerns, and every name on the lines that it concerns."""
    names = list(_OPTIONS_AT_FAULT.get(run.report["verdict"], ()))
    advised = [each for each in run.report["suggestions"] if "line" in each]
    for blamed in [*advised, *run.report["lines"][:2]]:
        source = run.blueprint.sources.get(blamed["file"], "").splitlines()
        for line in source[blamed["line"] - 1 : blamed["line"]]:
            names += re.findall(r"par\s*=\s*(\w+)", line) or re.findall(r"[^\W\d]\w*", line)
    return names
