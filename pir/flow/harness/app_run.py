"""Takes one app through the passes of `bin/test`, reusing those whose result still stands."""

import contextlib
import dataclasses
import traceback
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec

import tungsten
from pir.errors import Deadlock, Error
from pir.flow import steps
from pir.flow.design_file import read_design
from pir.flow.files import file_digest
from pir.flow.forks import forked_map
from pir.flow.gendir import folder as paths
from pir.flow.gendir import pages, scripted
from pir.flow.gendir.fingerprint import code_digest, digest, program_digest
from pir.flow.gendir.folder import Folder
from pir.flow.gendir.journal import Event, Journal, Listener
from pir.flow.gendir.status import PASSES, VERSION, Status, ending, is_our_fault, read_status
from pir.flow.harness.app import App, Case
from pir.flow.harness.check import Reference
from pir.flow.harness.expectation import Expectation
from pir.flow.options.config import Config
from pir.flow.options.layers import layered
from pir.flow.options.settings import LOWERING, ROUTING, SIMULATION
from pir.flow.simulation.inputs import Inputs
from pir.flow.simulation.setup import Setup
from pir.flow.simulation.what_if import what_if
from pir.graph.blueprint import Blueprint


@dataclasses.dataclass(frozen=True)
class Job:
    app: App
    overrides: Mapping[str, Any]
    config: Config
    parent: Path  # of its folder, unless `gendir` is set
    alone: bool = True  # `gendir` is its folder, and not the parent
    draws: bool = True  # whether graphs are on by default
    rerun: frozenset[str] = frozenset()
    what_if: bool = False

    def root(self, config: Config) -> Path:
        if config.gendir and self.alone:
            return Path(config.gendir)
        return Path(config.gendir or self.parent, self.app.name)


def run_app(job: Job, listener: Listener) -> Status:
    """Gives the app's status, whatever goes wrong."""
    status = Status(VERSION, job.app.name)
    try:
        config, case, staged = layered(job.config), None, None
        try:
            case = job.app.case(**job.overrides)
            config = layered(job.config, case.kernel)
            staged = steps.stage(case.kernel, case.args, case.params)
        except Exception as error:
            failure = error
        if not job.draws and not config.vdot:
            config = Config(dot=False) | config
        with Journal.opened(job.app.name, job.root(config), listener) as journal:
            status, journal.map = journal.status, forked_map if job.alone else map
            if case is None or staged is None:
                with journal.step("genpir"):
                    steps.forget(journal, "genpir")
                    raise failure
            _AppRun(job, journal, config, case, staged).run()
    except (Exception, KeyboardInterrupt) as error:
        status.status, status.error = ending(error)
        if is_our_fault(error):
            listener(Event("note", text=traceback.format_exc()))
    return status


def data_digest(case: Case, staged: steps.StagedCall) -> str:
    """Of what a simulation is given, and of what it should give."""
    results, rtol, atol, *_ = Expectation.of(case.expect or {}, case.rtol, case.atol, "expect")
    return digest(staged.args, case.expect is None, list(results.items()), rtol, atol)


def record_crash(job: Job, cause: str) -> Status:
    """Writes the status of an app whose process died before it could."""
    status = Status(VERSION, job.app.name, "failed", cause)
    with (
        contextlib.suppress(Error, OSError),
        Folder.opened(job.root(layered(job.config))) as folder,
    ):
        left = read_status(folder.root)
        status.passes = left.passes if left and left.status == "running" else {}
        status.abandon("failed", cause)
        folder.write({paths.STATUS: paths.json_text(status)})
    return status


@dataclasses.dataclass
class _AppRun:
    """The kernel is always staged: its program shows whether anything that it uses has changed."""

    job: Job
    journal: Journal
    config: Config
    case: Case
    staged: steps.StagedCall

    def __post_init__(self) -> None:
        assert self.journal.folder
        self.folder = self.journal.folder
        self.settings = self.config.settings()
        self.reference = Reference(self.case)
        self.designs: dict[str, Blueprint] = {}  # by file
        self.latest: str | None = None  # the file of the most finished design
        self.simulated: str | None = None  # the pass whose state the folder holds

    def run(self) -> None:
        try:
            self._run_passes()
        except (Error, KeyboardInterrupt) as error:
            with contextlib.suppress(OSError):
                self._conclude()
                if isinstance(error, Deadlock) and self.simulated and error.run:
                    self._what_if(None)
            raise
        self._conclude()
        self._what_if(self.journal.status.row()["cycles"])

    def _what_if(self, cycles: int | None) -> None:
        if self.job.what_if and self.latest:
            report = paths.read_json(self.folder / paths.REPORT, dict[str, Any]) or {}
            lines = what_if(self._setup(self.latest), cycles, report.get("suggestions", []))
            self.folder.write({paths.WHAT_IF: "".join(f"{line}\n" for line in lines)})
            self._note(*lines)

    def _run_passes(self) -> None:
        journal, settings, program = self.journal, self.settings, self.staged.program
        key = digest(code_digest(), program_digest(program))
        if not self._reuse("genpir", key):
            steps.genpir(journal, self.staged, key)

        chip = self.config.chip()
        key = digest(key, chip, settings.pick(*LOWERING, "debug", "fast"))
        if not self._reuse("gentst", key):
            virtual = steps.gentst(journal, program, self.config, chip, key)
            self.designs[paths.VIRTUAL_DESIGN] = virtual
        self._simulate("runp2p", paths.VIRTUAL_DESIGN, key, last=settings.net == "p2p")
        if settings.net == "p2p":
            return

        key = digest(key, settings.pick(*ROUTING))
        if not self._reuse("runproute", key):
            virtual = self._design(paths.VIRTUAL_DESIGN)
            self.designs[paths.ROUTED_DESIGN] = steps.runproute(journal, virtual, self.config, key)
        self._simulate("runhybrid", paths.ROUTED_DESIGN, key, last=True)

    def _simulate(self, name: str, file: str, design_key: str, last: bool) -> None:
        self.latest = file
        if last and (self.settings.print_ir or self.settings.serialize):
            steps.announce(self._design(file), self.config)
        scripted.provide_script(self.folder)
        script = file_digest(self.folder / paths.SCRIPT)
        key = digest(design_key, self._data_key, script, self.settings.pick(*SIMULATION))
        # The last simulation replaces the files of the one before it.
        if self._reuse(name, key, *(() if last else scripted.FILES)):
            self.simulated = name if last else None
            return
        with self.journal.step(name, key) as step:
            run = steps.simulate(self.journal, step, self._setup(file)._replace(checks_advice=last))
            self.simulated = name
            try:
                run.check()
                summary, weakness = self.reference.check(run)
            finally:
                if self.reference.expectation:  # for `bin/sim`
                    self.journal.leave(step, {paths.EXPECTED: self.reference.expectation.encode()})
            step.say(summary)
            if last and weakness:
                step.warn(weakness)
            if name == "runp2p" and (warning := self.reference.deadlock_warning(run)):
                step.warn(warning)

    def _conclude(self) -> None:
        passes = self.journal.status.passes
        self.folder.clear(paths.WHAT_IF, *(paths.pass_log(n) for n in PASSES if n not in passes))
        if self.simulated and passes[self.simulated].status != "failed":
            self._note(*passes[self.simulated].findings)
        if self.latest:
            self._draw(self.latest)
        shown = paths.GSIM if (self.folder / paths.GSIM).is_file() else ""
        self._note(f"see {self.folder / shown}")

    def _draw(self, file: str) -> None:
        results = [paths.STATE, paths.REPORT] if self.simulated else []
        if self.simulated == "runp2p":
            file = paths.VIRTUAL_DESIGN
        files = [file_digest(self.folder / name) for name in (file, *results)]
        drawn = (self.settings.draws_units, self.settings.vdot)
        key = digest(code_digest(), files, drawn, self.staged.program.sources)
        if self.journal.stands(self.journal.earlier.pages, key):
            self.journal.status.pages = self.journal.earlier.pages
            return
        state, report = (
            paths.read_json(self.folder / name, dict[str, Any]) if self.simulated else None
            for name in (paths.STATE, paths.REPORT)
        )
        pages.draw(self.journal, self._design(file), self.config, state, report, key)

    def _reuse(self, name: str, key: str, *ignored: str) -> bool:
        return name not in self.job.rerun and self.journal.reuse(name, key, *ignored)

    def _design(self, file: str) -> Blueprint:
        if file not in self.designs:
            saved, _ = read_design(self.folder / file)
            # The text around the kernel may have changed, but none of the kernel's lines has moved.
            self.designs[file] = msgspec.structs.replace(saved, sources=self.staged.program.sources)
        return self.designs[file]

    def _setup(self, file: str) -> Setup:
        return Setup(self._design(file), self.config, self._inputs, self.staged.origin)

    @cached_property
    def _inputs(self) -> Inputs:
        assert self.latest
        return Inputs.pack(self._design(self.latest), self.staged.args)

    @cached_property
    def _data_key(self) -> str:
        return digest(data_digest(self.case, self.staged), tungsten.COMPILED)

    def _note(self, *lines: str) -> None:
        for line in lines:
            self.journal.tell(Event("note", text=line))
