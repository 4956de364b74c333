"""The calls that compile and simulate from Python."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any

from pir.errors import ConfigError
from pir.flow import pages, steps
from pir.flow.config import Config, layered
from pir.flow.design import Design, listing, stage_named
from pir.flow.files import describe_os_error
from pir.flow.inputs import Inputs
from pir.flow.journal import Journal
from pir.flow.run import Run
from pir.graph.blueprint import listing_text


def compile(kernel: Any, /, *args: Any, config: Config | None = None, **params: Any) -> Design:
    """Compiles a kernel for the shapes and types of `args`; their values do not matter."""
    with _compiling(kernel, args, params, config) as (journal, design, _):
        pages.draw(journal, design)
    return design


def simulate(kernel: Any, /, *args: Any, config: Config | None = None, **params: Any) -> Run:
    """Compiles a kernel and runs it on the chip, updating arrays in place."""
    with _compiling(kernel, args, params, config) as (journal, design, bound):
        return _run(journal, design, Inputs.pack(design.blueprint, bound), bound)


def ir_string(
    kernel: Any, /, *args: Any, stage: str = "program", config: Config | None = None, **params: Any
) -> str:
    """A kernel's IR as text, at the stage `program`, `contexts`, `units` or `device`."""
    from pir.graph.program.text import program_listing

    stage, config = stage_named(stage), layered(config, kernel)
    staged = steps.stage(kernel, args, params)
    if stage == "program":
        return listing_text(program_listing(staged.program))
    if stage != "device":
        config |= Config(net="p2p")
    design = steps.build(Journal(staged.program.name, None), staged, config)
    return listing_text(listing(design.blueprint, stage))


def run_design(design: Design, args: Sequence[Any]) -> Run:
    inputs = Inputs.pack(design.blueprint, args)
    with _journal(design.blueprint.kernel, design.config) as journal:
        if journal.earlier.app == journal.status.app:
            journal.status.passes |= journal.earlier.passes
        return _run(journal, design, inputs, args)


def _run(journal: Journal, design: Design, inputs: Inputs, args: Sequence[Any]) -> Run:
    run = None
    try:
        with journal.step(steps.simulation_name(design)) as step:
            run = steps.simulate(journal, step, design, inputs)
            run.update(args)
            run.check()
    finally:
        pages.draw(journal, design, run)
    return run


@contextlib.contextmanager
def _compiling(
    kernel: Any, args: Sequence[Any], params: dict[str, Any], config: Config | None
) -> Iterator[tuple[Journal, Design, list[Any]]]:
    """Gives the open journal, the design, and the value of every positional parameter."""
    config = layered(config, kernel)
    staged = steps.stage(kernel, args, params)
    with _journal(staged.program.name, config) as journal:
        design = steps.build(journal, staged, config)
        steps.announce(design)
        yield journal, design, staged.args


@contextlib.contextmanager
def _journal(name: str, config: Config) -> Iterator[Journal]:
    try:
        with Journal.opened(name, config.gendir) as journal:
            yield journal
    except OSError as error:
        if config.gendir is None:
            raise
        raise ConfigError(f"cannot write to gendir: {describe_os_error(error)}") from error
