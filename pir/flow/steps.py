"""The passes from a kernel to a run, and what each leaves in the generated folder."""

import contextlib
import inspect
import sys
import time
import warnings
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import msgspec

from pir.errors import CompileError, ParWarning
from pir.flow import bench, pass_logs
from pir.flow import folder as paths
from pir.flow.collector import collecting_rarely
from pir.flow.config import Config
from pir.flow.design import STAGES, Design, Origin
from pir.flow.inputs import Inputs
from pir.flow.journal import Event, Journal, Step
from pir.flow.options import LOWERING, OPTIONS
from pir.flow.run import Run
from pir.flow.status import PASSES
from pir.graph.program.nodes import Program
from pir.lang.arguments import bind_arguments, location_of
from pir.lang.kernel import Kernel
from pir.lang.numbers import from_word
from tungsten.arch import Arch


class Staged(NamedTuple):
    program: Program
    args: list[Any]  # every positional parameter's, those left to defaults or given by name too
    seconds: float
    origin: Origin


@collecting_rarely()
def stage(kernel: Any, args: Sequence[Any], params: Mapping[str, Any]) -> Staged:
    from pir.lang.frontend.staging import stage_call

    _refuse_options(kernel, params)
    start = time.perf_counter()
    program = stage_call(kernel, tuple(args), dict(params)).program
    bound, constants = bind_arguments(kernel, args, params)
    values = [from_word(a.word, a.dtype) if a.array is None else a.array for a in bound]
    return Staged(program, values, time.perf_counter() - start, Origin(kernel, constants))


def _refuse_options(kernel: Any, params: Mapping[str, Any]) -> None:
    """`simulate(k, net="p2p")` is an easy slip."""
    for name in params:
        is_option = name in OPTIONS and isinstance(kernel, Kernel)
        if is_option and name not in inspect.signature(kernel.function).parameters:
            message = f"`{name}` is an option, not a parameter of {kernel.__name__}()"
            raise CompileError(
                f"{message}; pass config=pir.Config({name}=...)", *location_of(kernel)
            )


def build(journal: Journal, staged: Staged, config: Config, chip: Arch | None = None) -> Design:
    """Runs every pass but the simulations."""
    chip = chip or config.chip()
    genpir(journal, staged)
    design = gentst(journal, staged, config, chip)
    return design if config.net == "p2p" else runproute(journal, design)


def genpir(journal: Journal, staged: Staged, key: str = "") -> None:
    program = staged.program
    with journal.step("genpir", key, staged.seconds) as step:
        step.say(f"kernel {program.name} at {program.loc.file}:{program.loc.line}")
        if journal.folder:
            forget(journal, "genpir")
            journal.leave(step, pass_logs.staging_log(program, staged.seconds))


@collecting_rarely()
def gentst(journal: Journal, staged: Staged, config: Config, chip: Arch, key: str = "") -> Design:
    from pir.passes.lower import lower
    from pir.passes.state import Options
    from pir.placement.checker import check_netlist

    settings = config.settings()
    listed = settings.debug or (journal.folder is not None and not settings.fast)
    with journal.step("gentst", key) as step:
        forget(journal, "gentst")
        step.say(f"chip {chip.name}: {chip.rows} by {chip.cols}, {chip.dram.tech}")
        with _noting_warnings(journal, step):
            options = Options(**settings.pick(*LOWERING), keep_listings=listed)
            blueprint = lower(staged.program, chip, options)
        check_netlist(blueprint.netlist)
        design = Design(blueprint, config, staged.origin)
        for record in blueprint.passes:
            step.say(f"{record.seconds:8.3f} s  {record.name}: {record.purpose}")
        step.say(", ".join(f"{count} {kind}" for kind, count in design.resources.items()))
        step.result.figures = dict(design.resources)
        if journal.folder:
            journal.leave(step, pass_logs.lowering_logs(blueprint.passes, settings.debug))
            journal.leave(step, {paths.VIRTUAL_DESIGN: design.encode()})
        elif settings.debug:
            print(*map(pass_logs.heading, blueprint.passes), sep="", end="", file=sys.stderr)
    return design


@collecting_rarely()
def runproute(journal: Journal, design: Design, key: str = "") -> Design:
    from pir.placement.place_route import place_and_route

    settings, lines = design.config.settings(), list[str]()
    with journal.step("runproute", key) as step:
        forget(journal, "runproute")

        def log(line: str) -> None:
            lines.append(line)
            step.say(line)

        start = time.perf_counter()
        netlist = place_and_route(
            design.blueprint.netlist, settings.net, seed=settings.seed, fast=settings.fast, log=log
        )
        seconds = time.perf_counter() - start
        blueprint = msgspec.structs.replace(design.blueprint, netlist=netlist)
        routed = Design(blueprint, design.config, design.origin)
        if journal.folder:
            journal.leave(step, {paths.ROUTED_DESIGN: routed.encode()})
            if settings.debug:
                journal.leave(step, pass_logs.routing_log(routed.blueprint, lines, seconds))
    return routed


def announce(design: Design) -> None:
    """Does what `print_ir` and `serialize` ask for."""
    settings = design.config.settings()
    for name in STAGES if settings.print_ir else ():
        print(f"# {design.blueprint.kernel}: {name}\n{design.ir_string(name)}")
    if settings.serialize:
        design.save(settings.serialize)


def simulation_name(design: Design) -> str:
    return "runp2p" if design.blueprint.netlist.net == "p2p" else "runhybrid"


def simulate(journal: Journal, step: Step, design: Design, inputs: Inputs) -> Run:
    """Gives the run however it ends; `Run.check` raises what went wrong."""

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

    if journal.folder:
        bench.prepare(journal.folder, design, inputs)
    run = bench.run_design(journal.folder, design, inputs, output, progress)
    if journal.folder:
        step.say(run.summary())
        record_diagnosis(step, run)
        journal.seal(step.result, *bench.FILES)
    return run


def record_diagnosis(step: Step, run: Run) -> None:
    dram = run.state["dram"]
    step.result.figures = run.design.resources | {
        "cycles": run.cycles,
        "gbps": dram["gbps"],
        "peak_gbps": dram["peak_gbps"],
        "verdict": run.report["verdict"],
    }
    if run.status in ("done", "limit"):  # a deadlock's findings are in its message
        step.result.findings = run.findings
        step.say("\n".join(run.findings))


def forget(journal: Journal, name: str) -> None:
    """Removes what an earlier run of a compiler pass left, and all that was made from it."""
    if not journal.folder:
        return
    stale = [paths.ROUTED_DESIGN, pass_logs.ROUTING_LOG]
    if name != "runproute":
        stale += [*bench.FILES, paths.LAYOUT, "log/0", "pir/", "info/"]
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
