"""Compiles a program: cuts it into sections if that helps, and tries again if one does not fit."""

import warnings
from contextlib import suppress
from copy import deepcopy
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

from msgspec import structs

from pir.cost.design_time import predicted_cycles
from pir.errors import ConfigError, FitError, ParWarning
from pir.graph.blueprint import Blueprint
from pir.graph.model import with_node_names
from pir.graph.program.build import known
from pir.graph.program.nodes import Block, Loc, Loop, Program, walk
from pir.graph.program.text import program_listing
from pir.graph.recursion import deep_recursion
from pir.graph.sections import repeated
from pir.passes.lesser_chips import lesser_chips
from pir.passes.lowering import Lowering
from pir.passes.pipeline import OPTIONAL_PASSES
from pir.passes.schedule.blocking.planner import Planner
from pir.passes.schedule.sections.cuts import Cuts, choose_cuts, further_cut
from pir.passes.schedule.sections.join import join
from pir.passes.schedule.sections.likeness import Shape
from pir.passes.schedule.sections.split import split
from pir.passes.schedule.sites import has_arrays
from pir.passes.state import Attempt, Options
from tungsten.arch import Arch

_PYTHON_FRAMES = 100_000
_SHARES = 0.96, 0.84, 0.7, 0.5, 0.25, 0  # of the chip, that nests are spread over in each attempt
_EAGER_ATTEMPTS = 3
_MOST_LINKS = 2_000  # in frugal attempts, after which only one lesser chip is tried
_SURELY_FASTER = 1.05

Lowered = tuple[list[tuple[str, Loc]], Blueprint]  # with each `par` that was refused


class _Step(NamedTuple):
    """A section to compile."""

    program: Program
    options: Options
    further: Cuts  # if it does not fit


def lower(program: Program, arch: Arch, options: Options | None = None) -> Blueprint:
    """Compiles a program to unplaced netlists. Uses the program up."""
    options = options or Options()
    if unknown := [name for name in options.skip if name not in OPTIONAL_PASSES]:
        raise ConfigError(f"{unknown[0]} is not one of the optional passes {OPTIONAL_PASSES}")
    with deep_recursion(_PYTHON_FRAMES):
        staged = program_listing(program)
        refusals, blueprint = (_faster_way if options.auto else _as_asked)(program, arch, options)
    blueprint.program, blueprint.model = staged, program.model
    for record in (record for each in blueprint.sections for record in each.passes):
        record.decisions = [with_node_names(text, program.model) for text in record.decisions]
    for message, loc in dict.fromkeys(refusals if options.warns else ()):
        warnings.warn_explicit(message, ParWarning, loc.file, loc.line)
    return blueprint


def _faster_way(program: Program, arch: Arch, options: Options) -> Lowered:
    """With `auto`, loops that were tuned by hand may still be best left alone."""
    loops = [each for each in walk(program.body) if isinstance(each, Loop)]
    if all(loop.par == 1 for loop in loops) and any(known(loop.stop) is None for loop in loops):
        with suppress(FitError):  # nothing is tuned, and a prediction would be a guess
            return _as_asked(deepcopy(program), arch, options)
    found, errors = [], []
    for auto in (True, False):
        try:
            found.append(_as_asked(deepcopy(program), arch, replace(options, auto=auto)))
        except FitError as error:
            errors.append(error)
    if not found:
        raise errors[0]
    if errors:
        return found[0]
    (_, scheduled), (_, plain) = found
    if predicted_cycles(scheduled) * _SURELY_FASTER < predicted_cycles(plain):
        return found[0]
    record = next(each for each in scheduled.passes if each.name == "RaiseLoops")
    record.decisions.append("all loops stay as written, since that is predicted to be no slower")
    plain.passes.insert(1, structs.replace(record, listing=None))
    return found[1]


def _as_asked(program: Program, arch: Arch, options: Options) -> Lowered:
    records = Lowering(program, Attempt(arch, options), arch).prepare()
    refusals, blueprint = _in_sections(program, arch, options)
    blueprint.passes[:0] = records
    return refusals, blueprint


def _first_cuts(program: Program, arch: Arch, options: Options) -> Cuts:
    if options.opt_level < 2 or "BlockNests" in options.skip:
        return choose_cuts(program.body, arch, None)
    planner = Planner(program, arch, _SHARES[0])
    planner.search_ahead(options.map)
    return choose_cuts(program.body, arch, planner)


def _in_sections(program: Program, arch: Arch, options: Options) -> Lowered:
    """Scalar loops alone mean what they say, and so are cut only with `auto`."""
    may_cut = options.auto or has_arrays(program)
    cuts = _first_cuts(program, arch, options) if may_cut else Cuts()
    compiled: dict[object, tuple[Shape, Lowered]] = {}

    def lowered(step: _Step) -> Lowered:
        refusals, design = _first_that_fits(step.program, arch, step.options)
        return refusals, structs.replace(design, constants=[]) if cuts else design

    def step_for(number: int, section: Program, statements: Block) -> _Step:
        further = further_cut(statements, arch) if may_cut else Cuts()
        is_last_hope = options.may_be_frugal and not further  # a cut beats a frugal design
        return _Step(
            section, replace(options, may_be_frugal=is_last_hope, is_loaded=number > 0), further
        )

    if not cuts:
        whole = step_for(0, program, program.body)
        try:
            return lowered(whole)
        except FitError:
            if not (cuts := whole.further):
                raise
    while True:
        parts = split(program, cuts)
        shapes = [Shape(section) for section in parts.programs]
        steps = [step_for(n, parts.programs[n], x.statements) for n, x in enumerate(parts.sections)]
        # The text after each pass is that of one section, so keeping it means running them all.
        keys = [
            object() if options.keep_listings else (shape.key, step.options)
            for shape, step in zip(shapes, steps, strict=True)
        ]
        new = [steps[keys.index(key)] for key in dict.fromkeys(keys) if key not in compiled]
        fresh, refusals, designs = options.map(lowered, new), [], list[Blueprint]()
        try:
            for key, shape in zip(keys, shapes, strict=True):
                options.progress(len(designs), len(shapes))
                if key not in compiled:
                    compiled[key] = shape, next(fresh)
                earlier, (warned, design) = compiled[key]
                designs.append(
                    design if earlier is shape else repeated(design, shape.likeness(earlier))
                )
                refusals += warned
        except FitError:
            if not (further := steps[len(designs)].further):
                raise
            cuts |= further
        else:
            return refusals, join(program, parts, designs, shapes)


def _first_that_fits(program: Program, arch: Arch, options: Options) -> Lowered:
    """Tries for speed, then with smaller nests and fewer copies of scratchpads, then frugally."""
    most_copies, shares, attempts = None, list(_SHARES), 0
    while attempts < _EAGER_ATTEMPTS:
        attempt = Attempt(arch, options, most_copies=most_copies, share=shares[0])
        lowering = Lowering(deepcopy(program), attempt, arch)
        try:
            return attempt.warnings, lowering.run()
        except FitError as error:
            failure = error
            if any(record.name == "BlockNests" and record.decisions for record in lowering.records):
                shares.pop(0)
                continue
            if not lowering.memory.plan.layouts:  # no choice was made that thrift could change
                raise
        if not lowering.memory.copies or not lowering.nearly_fits():
            break
        most_copies, attempts = lowering.memory.copies * 2 // 3, attempts + 1
    if not options.may_be_frugal:
        raise failure
    return _frugally(program, arch, options)


def _frugally(program: Program, arch: Arch, options: Options) -> Lowered:
    """Larger tiles lead to larger contexts, which may pack worse. So it plans for smaller too."""
    errors, spent = [], 0
    for plan in chain([arch], lesser_chips(arch)):
        attempt = Attempt(plan, options, frugal=True, most_copies=0)
        lowering = Lowering(deepcopy(program), attempt, arch)
        try:
            return attempt.warnings, lowering.run()
        except FitError as error:
            errors.append(error)
        if lowering.units is None or (plan is arch and not lowering.nearly_fits()):
            break
        spent += len(lowering.units.netlist.links)
        if plan is not arch and spent > _MOST_LINKS:
            break
    raise errors[0]
