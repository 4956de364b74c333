"""The passes from a kernel to a run, and what each leaves in the generated folder."""

import contextlib
import sys
import time
import warnings
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from pir.cost.bill import TOTALS
from pir.diagnose.layer_text import layer_lines
from pir.errors import CompileError, ParWarning
from pir.flow import routing
from pir.flow.design_file import encode_design, save_design
from pir.flow.gendir import folder as paths
from pir.flow.gendir import pass_logs, scripted
from pir.flow.gendir.journal import Event, Journal, Step
from pir.flow.gendir.status import PASSES
from pir.flow.options.config import Config
from pir.flow.options.settings import LOWERING, OPTIONS
from pir.flow.rare_gc import collecting_rarely
from pir.flow.simulation import result
from pir.flow.simulation.result import Result
from pir.flow.simulation.setup import Origin, Setup
from pir.graph.blueprint import Blueprint, listing_text
from pir.graph.listings import listing, stages_of
from pir.graph.program.nodes import Program
from pir.lang.frontend.staging import stage_call
from pir.lang.kernel import Kernel
from pir.passes.state import Options
from pir.placement.checker import check_netlist
from tungsten.arch import Arch


class StagedCall(NamedTuple):
    """A call of a kernel, once the front end has made its program."""

    program: Program
    args: list[Any]  # every positional parameter's, those left to defaults or given by name too
    seconds: float
    origin: Origin


@collecting_rarely()
def stage(kernel: Any, args: Sequence[Any], params: Mapping[str, Any]) -> StagedCall:
    _refuse_options(kernel, params)
    start = time.perf_counter()
    staged = stage_call(kernel, args, params)
    values = [a.value for a in staged.arguments]
    seconds = time.perf_counter() - start
    return StagedCall(staged.program, values, seconds, Origin(kernel, staged.params))


def _refuse_options(kernel: Any, params: Mapping[str, Any]) -> None:
    """`simulate(k, net="p2p")` is an easy slip."""
    for name in params:
        is_option = name in OPTIONS and isinstance(kernel, Kernel)
        if is_option and name not in kernel.signature.parameters:
            message = f"`{name}` is an option, not a parameter of {kernel.__name__}()"
            raise CompileError(f"{message}; pass config=pir.Config({name}=...)", *kernel.location)


def build(
    journal: Journal, staged: StagedCall, config: Config, chip: Arch | None = None
) -> Blueprint:
    """Runs every pass but the simulations."""
    chip = chip or config.chip()
    genpir(journal, staged)
    blueprint = gentst(journal, staged.program, config, chip)
    return blueprint if config.net == "p2p" else runproute(journal, blueprint, config)


def genpir(journal: Journal, staged: StagedCall, key: str = "") -> None:
    program = staged.program
    with journal.step("genpir", key, staged.seconds) as step:
        step.say(f"kernel {program.name} at {program.loc.file}:{program.loc.line}")
        if journal.folder:
            forget(journal, "genpir")
            journal.leave(step, pass_logs.staging_log(program, staged.seconds))


@collecting_rarely()
def gentst(
    journal: Journal, program: Program, config: Config, chip: Arch, key: str = ""
) -> Blueprint:
    from pir.passes.lower import lower

    settings = config.settings()
    is_brief = journal.folder is None or settings.fast or program.model is not None
    with journal.step("gentst", key) as step:
        forget(journal, "gentst")
        step.say(f"chip {chip.name}: {chip.rows} by {chip.cols}, {chip.dram.tech}")
        with _noting_warnings(journal, step):
            listed, progress = settings.debug or not is_brief, journal.bar(step.name)
            options = Options(
                **settings.pick(*LOWERING), keep_listings=listed, progress=progress, map=journal.map
            )
            blueprint = lower(program, chip, options)
        records = [record for section in blueprint.sections for record in section.passes]
        for section in blueprint.sections:
            check_netlist(section.netlist)
        for record in records:
            step.say(f"{record.seconds:8.3f} s  {record.name}: {record.purpose}")
        step.result.figures = resources = blueprint.resources()
        step.say(", ".join(f"{count} {kind}" for kind, count in resources.items()))
        if journal.folder:
            journal.leave(step, pass_logs.lowering_logs(records, settings.debug))
            journal.leave(step, {paths.VIRTUAL_DESIGN: encode_design(blueprint, config)})
        elif settings.debug:
            print(*map(pass_logs.heading, records), sep="", end="", file=sys.stderr)
    return blueprint


@collecting_rarely()
def runproute(journal: Journal, blueprint: Blueprint, config: Config, key: str = "") -> Blueprint:
    settings, lines = config.settings(), list[str]()
    with journal.step("runproute", key) as step:
        forget(journal, "runproute")

        def log(line: str) -> None:
            lines.append(line)
            step.say(line)

        start = time.perf_counter()
        routed = routing.routed(blueprint, settings, log, journal.bar(step.name), journal.map)
        seconds = time.perf_counter() - start
        if journal.folder:
            journal.leave(step, {paths.ROUTED_DESIGN: encode_design(routed, config)})
            if settings.debug:
                journal.leave(step, pass_logs.routing_log(routed, lines, seconds))
    return routed


def announce(blueprint: Blueprint, config: Config) -> None:
    """Does what `print_ir` and `serialize` ask for."""
    settings = config.settings()
    for name in stages_of(blueprint) if settings.print_ir else ():
        print(f"# {blueprint.kernel}: {name}\n{listing_text(listing(blueprint, name))}")
    if settings.serialize:
        save_design(Path(settings.serialize), blueprint, config)


def simulation_name(blueprint: Blueprint) -> str:
    return "runp2p" if blueprint.netlist.net == "p2p" else "runhybrid"


def simulate(journal: Journal, step: Step, setup: Setup) -> Result:
    """Gives the result however the run ends; `Result.check` raises what went wrong."""

    def output(text: str) -> None:
        if journal.folder:
            step.log.write(text)
        if journal.listener:
            journal.tell(Event("output", step.name, text))
        else:
            sys.stdout.write(text)

    def progress(text: str) -> None:
        step.say(text)
        journal.tell(Event("progress", step.name, text))

    if not journal.folder:
        run = result.simulate(setup, progress)
        output(run.printed)
        return run
    scripted.prepare(journal.folder, setup)
    run = scripted.simulate_in(journal.folder, setup, output, progress)
    step.say(run.summary())
    record_diagnosis(step, run)
    journal.seal(step.result, *scripted.FILES)
    return run


def record_diagnosis(step: Step, run: Result) -> None:
    dram = run.state["dram"]
    step.result.figures = run.blueprint.resources() | {
        "cycles": run.cycles,
        "gbps": dram["gbps"],
        "peak_gbps": dram["peak_gbps"],
        "verdict": run.report["verdict"],
        **{name: run.state["cost"][name] for name in TOTALS},
    }
    if run.status in ("done", "limit"):  # a deadlock's findings are in its message
        step.result.findings = [*layer_lines(run.report.get("layers", [])), *run.findings]
        step.say("\n".join(step.result.findings))


def forget(journal: Journal, name: str) -> None:
    """Removes what an earlier run of a compiler pass left, and all that was made from it."""
    if not journal.folder:
        return
    stale = [paths.ROUTED_DESIGN, pass_logs.ROUTING_LOG]
    if name != "runproute":
        stale += [*scripted.FILES, paths.LAYOUTS, "log/0", "pir/", "info/"]
    spared = pass_logs.STAGING_LOG if name == "gentst" else ""
    later = PASSES[PASSES.index(name) + 1 :]
    journal.folder.clear(*stale, *map(paths.pass_log, later), sparing=spared)


@contextlib.contextmanager
def _noting_warnings(journal: Journal, step: Step) -> Iterator[None]:
    """Puts the block's warnings in the log. They reach the caller too, if nobody is listening."""
    if not journal.folder:
        yield
        return
    try:
        with warnings.catch_warnings(record=True, action="always", category=ParWarning) as caught:
            yield
    finally:
        for each in caught or ():
            text = f"{each.filename}:{each.lineno}: {each.category.__name__}: {each.message}"
            step.warn(text)
            if not journal.listener:
                warnings.warn_explicit(each.message, each.category, each.filename, each.lineno)
