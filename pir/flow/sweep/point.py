"""One point of a sweep: all that a worker is sent, and what it does with it."""

import contextlib
import io
import os
import re
import threading
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from pir.errors import ConfigError, Error, FitError
from pir.flow import steps
from pir.flow.gendir.fingerprint import code_digest, digest, program_digest
from pir.flow.gendir.journal import Journal
from pir.flow.gendir.status import VERSION, Status
from pir.flow.harness import table
from pir.flow.harness.app import Case
from pir.flow.harness.app_run import data_digest
from pir.flow.harness.check import Reference
from pir.flow.harness.models import SUFFIX
from pir.flow.harness.registry import find_app
from pir.flow.options.config import Config
from pir.flow.options.layers import layered
from pir.flow.options.settings import CHIP, LOWERING, ROUTING, SIMULATION
from pir.flow.simulation.inputs import Inputs
from pir.flow.simulation.result import Result
from pir.flow.simulation.setup import Setup
from pir.flow.sweep.bundle import Bundle
from tungsten.arch import Arch

NO_KEY = "none"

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
    code: str  # the digest of the sweep's own PIR
    parameters: dict[str, Any]
    home: Config  # the `.pirconf` of whoever sweeps
    config: Config
    chip: Arch | str  # or why there can be no such chip
    chip_options: dict[str, Any]  # those that gave that chip


class Outcome(NamedTuple):
    row: dict[str, str]
    key: str  # NO_KEY if the same point might end otherwise
    suspects: list[str]  # the names that the diagnosis points to, likeliest first


class _Work(NamedTuple):
    """All that a point compiles and runs."""

    case: Case
    staged: steps.StagedCall
    config: Config
    chip: Arch

    def key(self) -> str:
        """It starts with a letter, so that no spreadsheet takes it for a number."""
        program = program_digest(self.staged.program, os.path.basename)
        options = self.config.settings().pick(*LOWERING, *ROUTING, *SIMULATION)
        data = data_digest(self.case, self.staged)
        return "s" + digest(code_digest(), program, data, self.chip, options)[:15]


def find_key(bundle: Bundle, assignment: Assignment) -> str:
    """The key that the point's row would have. It costs the app's function and the front end."""
    with _at_work(bundle, assignment) as prefix, contextlib.suppress(Exception):
        return _prepare(bundle, assignment, prefix).key()
    return NO_KEY


def run_point(bundle: Bundle, assignment: Assignment) -> Outcome:
    journal, key, suspects = Journal(assignment.app, None), NO_KEY, []
    with _at_work(bundle, assignment) as prefix:
        try:
            with journal.concluding():
                work = _prepare(bundle, assignment, prefix)
                key = work.key()
                suspects = _suspects(_simulate(work, journal))
        except Error:
            pass  # its row tells
        except Exception:  # such as running out of memory
            key = NO_KEY
    if prefix:
        journal.status.error = journal.status.error.replace(prefix, "")
    return Outcome(table.flat(journal.status.row()), key, suspects)


def died(assignment: Assignment) -> Outcome:
    status = Status(VERSION, assignment.app, "failed", "the worker died, also with only this point")
    return Outcome(table.flat(status.row()), NO_KEY, [])


@contextlib.contextmanager
def _at_work(bundle: Bundle, assignment: Assignment) -> Iterator[str]:
    """Gives the prefix of the bundle's files."""
    if assignment.code != code_digest():
        raise ConfigError("a worker has another version of PIR than the sweep; install the same")
    with (
        _ONE_AT_A_TIME,
        bundle.unpacked() as prefix,
        contextlib.redirect_stdout(io.StringIO()),
        warnings.catch_warnings(action="ignore"),
    ):
        yield prefix


def _prepare(bundle: Bundle, assignment: Assignment, prefix: str) -> _Work:
    file = assignment.file and prefix + assignment.file
    app = find_app(
        file if file and file.endswith(SUFFIX) else f"{file}:" * bool(file) + assignment.app
    )
    defaults = {name: value for name, value in app.parameters().items() if value is not None}
    case = app.case(**bundle.moved(defaults | assignment.parameters, prefix))
    config = layered(assignment.config, case.kernel, assignment.home)
    # The parameters may have chosen a kernel that asks for another chip.
    foreseen = config.settings().pick(*CHIP) == assignment.chip_options
    chip = assignment.chip if foreseen else config.chip()
    if isinstance(chip, str):
        raise FitError(f"there can be no such chip: {chip}")
    return _Work(case, steps.stage(case.kernel, case.args, case.params), config, chip)


def _simulate(work: _Work, journal: Journal) -> Result:
    case, staged, config, chip = work
    blueprint = steps.build(journal, staged, config, chip)
    with journal.step(steps.simulation_name(blueprint)) as step:
        inputs = Inputs.pack(blueprint, staged.args)
        setup = Setup(blueprint, config, inputs, staged.origin, checks_advice=False)
        run = steps.simulate(journal, step, setup)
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
