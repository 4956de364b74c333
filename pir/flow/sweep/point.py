"""One point of a sweep: all that a worker is sent, and what it does with it."""

import contextlib
import io
import re
import threading
import warnings
from dataclasses import dataclass
from typing import Any

from pir.errors import ConfigError
from pir.flow import steps, table
from pir.flow.app import App
from pir.flow.check import Reference
from pir.flow.config import Config, layered
from pir.flow.fingerprint import code_digest
from pir.flow.inputs import Inputs
from pir.flow.journal import Journal
from pir.flow.registry import find_app
from pir.flow.run import Run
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


def _simulate(app: App, assignment: Assignment, prefix: str, journal: Journal) -> Run:
    parameters = {
        name: prefix + value if isinstance(value, str) and assignment.bundle.holds(value) else value
        for name, value in assignment.parameters.items()
    }
    case = app.case(**parameters)
    config = layered(assignment.config, case.kernel, assignment.home)
    staged = steps.stage(case.kernel, case.args, case.params)
    design = steps.build(journal, staged, config, assignment.chip)
    with journal.step(steps.simulation_name(design)) as step:
        run = steps.simulate(journal, step, design, Inputs.pack(design.blueprint, staged.args))
        steps.record_diagnosis(step, run)
        run.check()
        Reference(case).check(run)
    return run


def _suspects(run: Run) -> list[str]:
    """The options that the verdict concerns, and every name on the lines that it concerns."""
    names = list(_OPTIONS_AT_FAULT.get(run.report["verdict"], ()))
    advised = [each for each in run.report["suggestions"] if "line" in each]
    for blamed in [*advised, *run.report["lines"][:2]]:
        source = run.design.blueprint.sources.get(blamed["file"], "").splitlines()
        for line in source[blamed["line"] - 1 : blamed["line"]]:
            names += re.findall(r"par\s*=\s*(\w+)", line) or re.findall(r"[^\W\d]\w*", line)
    return names
