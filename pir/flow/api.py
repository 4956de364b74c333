"""The calls that compile and simulate from Python."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any

from pir.flow import steps
from pir.flow.design import Design, Run, opened_journal, run_design, stage_named
from pir.flow.gendir import pages
from pir.flow.gendir.journal import Journal
from pir.flow.options.config import Config
from pir.flow.options.layers import layered
from pir.flow.simulation.inputs import Inputs
from pir.graph.blueprint import listing_text
from pir.graph.listings import listing
from pir.graph.program.text import program_listing
from pir.lang.kernel import bound


def compile(kernel: Any, /, *args: Any, config: Config | None = None, **params: Any) -> Design:
    """Compiles a kernel for the shapes and types of `args`; their values do not matter."""
    with _compiling(kernel, args, params, config) as (journal, design, _):
        if journal.folder:
            pages.draw(journal, design.blueprint, design.config)
    return design


def simulate(kernel: Any, /, *args: Any, config: Config | None = None, **params: Any) -> Run:
    """Compiles a kernel and runs it on the chip, updating arrays in place."""
    with _compiling(kernel, args, params, config) as (journal, design, values):
        return run_design(journal, design, Inputs.pack(design.blueprint, values), values)


def ir_string(
    kernel: Any, /, *args: Any, stage: str = "program", config: Config | None = None, **params: Any
) -> str:
    """A kernel's IR as text, at the stage `program`, `contexts`, `units` or `device`."""
    stage, config = stage_named(stage), layered(config, kernel)
    staged = steps.stage(bound(kernel), args, params)
    if stage == "program":
        return listing_text(program_listing(staged.program))
    if stage != "device":
        config |= Config(net="p2p")
    blueprint = steps.build(Journal(staged.program.name, None), staged, config)
    return listing_text(listing(blueprint, stage))


@contextlib.contextmanager
def _compiling(
    kernel: Any, args: Sequence[Any], params: dict[str, Any], config: Config | None
) -> Iterator[tuple[Journal, Design, list[Any]]]:
    """Gives the open journal, the design, and the value of every positional parameter."""
    config = layered(config, kernel)
    staged = steps.stage(bound(kernel), args, params)
    with opened_journal(staged.program.name, config) as journal:
        blueprint = steps.build(journal, staged, config)
        steps.announce(blueprint, config)
        yield journal, Design(blueprint, config, staged.origin), staged.args
