"""Moves the part of a DRAM array that every iteration of a loop updates into a scratchpad."""

from dataclasses import replace
from math import prod

from pir.graph.analysis.affine import Facts
from pir.graph.analysis.scopes import Scopes
from pir.graph.program.nodes import (
    Access,
    Alloc,
    Block,
    Hazard,
    Index,
    Load,
    Loop,
    Statement,
    Store,
    walk,
)
from pir.graph.program.rewrite import Cloner, Emitter, expand, hazards_of, section
from pir.passes.program.hoisting import can_tell_if_entered, entered, hoist, is_hoistable
from pir.passes.state import ProgramState
from tungsten.number_types import I32


def keep_on_chip(state: ProgramState) -> None:
    scopes, facts = Scopes(state.program), Facts(state.program.body)
    around: dict[Statement, tuple[Block, Block]] = {}
    for loop in scopes.loops:  # outer loops first, since they save the most
        inside = [access for access in walk(loop.body) if isinstance(access, Access)]
        for memory in dict.fromkeys(each.memory for each in inside if each.memory.space == "dram"):
            accesses = [access for access in inside if access.memory is memory]
            if _is_revisited(loop, accesses, scopes, facts):
                _move(loop, accesses, *around.setdefault(loop, ([], [])), scopes, state)

    def visit(statement: Statement, block: Block) -> None:
        before, after = around.get(statement, ([], []))
        block += [*before, statement, *after]

    expand(state.program.body, visit)


def _is_revisited(loop: Loop, accesses: list[Access], scopes: Scopes, facts: Facts) -> bool:
    """Whether each iteration reads and writes the same elements, in one nest of inner loops."""
    depth, model = scopes.depth(loop), accesses[0]
    place = scopes.places[model]
    sweeps = place.loops[depth + 1 :]
    forms = [facts.form(index) for index in model.indices]
    indices = {sweep.index for sweep in sweeps}
    fixed = [atom for form in forms for atom in form.terms if atom not in indices]
    fixed += [bound for sweep in sweeps for bound in sweep.operands()]
    return (
        can_tell_if_entered(loop)
        and bool(sweeps)
        and all(s.stop is not None and any(s.index in f.terms for f in forms) for s in sweeps)
        and all(is_hoistable(value, depth, scopes) for value in fixed)
        and place.tasks == scopes.places[loop].tasks
        and all(scopes.places[access][:2] == place[:2] for access in accesses)
        and all([*map(facts.form, access.indices)] == forms for access in accesses)
        and any(isinstance(access, Load) for access in accesses)
        and any(isinstance(access, Store) and access.enable is None for access in accesses)
    )


def _move(
    loop: Loop,
    accesses: list[Access],
    before: Block,
    after: Block,
    scopes: Scopes,
    state: ProgramState,
) -> None:
    depth, model = scopes.depth(loop), accesses[0]
    array, sweeps = model.memory, scopes.places[model].loops[depth + 1 :]
    axes = [k for k, index in enumerate(model.indices) if not is_hoistable(index, depth, scopes)]
    cache = section(array, axes)
    if not 0 < prod(cache.shape) <= state.arch.sram.words:
        return
    facts = Facts([loop])
    enable = entered(loop, Emitter(before, model.loc))
    before.append(Alloc(memory=cache, loc=model.loc))
    for source, target, block in ((array, cache, before), (cache, array, after)):
        clone = Cloner()
        for sweep in sweeps:
            for bound in sweep.operands():
                hoist(bound, depth, scopes, block, clone)
            lanes = min(sweep.par, state.arch.lanes) if sweep is sweeps[-1] else 1
            copy = replace(sweep, body=[], carries=[], kind="copy", par=1, label=None)
            copy.map_operands(clone.value)
            copy.lanes, copy.stride, copy.sequential = lanes, lanes, False
            copy.index = clone.values[sweep.index] = Index(type=I32, loc=model.loc)
            if sweep is sweeps[0] and enable is not None:
                copy.enable = Emitter(block, model.loc).both(copy.enable, enable)
            block.append(copy)
            block = copy.body
        whole = []
        for form in map(facts.form, model.indices):
            terms = {hoist(a, depth, scopes, block, clone): n for a, n in form.terms.items()}
            whole.append(Emitter(block, model.loc).linear(form._replace(terms=terms)))
        indices = {array: whole, cache: [whole[axis] for axis in axes]}
        load = Load(memory=source, indices=indices[source], type=array.dtype.word, loc=model.loc)
        store = Store(memory=target, indices=indices[target], value=load, loc=model.loc)
        store.hazards = hazards_of(accesses) if target is array else Hazard.NONE
        load.order = store.order = model.order
        block += [load, store]
    for access in accesses:
        access.hazards = Hazard.NONE
        access.memory, access.indices = cache, [access.indices[axis] for axis in axes]
    state.decide(model.loc, f"{array.name} stays on the chip for the loop at line {loop.loc.line}")
