"""Turns each access's indices into one address, and notes which indices need a bounds check."""

from collections import defaultdict
from collections.abc import Hashable

from pir.graph.analysis.affine import Facts
from pir.graph.analysis.flat import flattened
from pir.graph.analysis.scopes import Scopes
from pir.graph.contexts.memory import Check, MemoryLayout
from pir.graph.program.build import known
from pir.graph.program.form import Form
from pir.graph.program.nodes import Access, Block, Index, Statement, Value
from pir.graph.program.rewrite import Emitter, expand
from pir.passes.state import MemoryState
from tungsten.number_types import I32


def address(state: MemoryState) -> None:
    scopes, facts = Scopes(state.program), Facts(state.program.body)

    shared: dict[Hashable, dict[Hashable, Value]] = defaultdict(dict)

    def visit(statement: Statement, block: Block) -> None:
        if isinstance(statement, Access) and statement.memory.space != "fifo":
            # The parts of a tile share their addresses, in case a PMU has no stage left for one.
            tile = statement.memory.first_part
            made = shared[tile, scopes.places[statement][:2]] if tile else {}
            _address(statement, Emitter(block, statement.loc), state, scopes, facts, made)
        block.append(statement)

    expand(state.program.body, visit)


def is_dense(access: Access, layout: MemoryLayout, scopes: Scopes, facts: Facts) -> bool:
    """Whether lane k reaches the word k after lane 0's, so that one scalar addresses them all."""
    if scopes.lanes(access) == 1:
        return access.memory.space == "dram"
    loop = scopes.places[access].loops[-1]

    def lane_step(form: Form) -> int | None:
        if any(scopes.lanes(atom) > 1 for atom in form.terms if atom is not loop.index):
            return None
        step, factor = known(loop.step), form.terms.get(loop.index, 0)
        return None if step is None else step * factor

    forms = [facts.form(index) for index in access.indices]
    checkable = all(lane_step(forms[axis]) in (0, 1) for axis in _unproven(access, facts))
    return checkable and not layout.skew and lane_step(flattened(forms, layout.pitches, facts)) == 1


def _unproven(access: Access, facts: Facts) -> list[int]:
    lengths, indices = access.memory.shape, [] if access.is_in_range else access.indices
    return [k for k, index in enumerate(indices) if not facts.within(index, lengths[k])]


def _address(
    access: Access,
    emit: Emitter,
    state: MemoryState,
    scopes: Scopes,
    facts: Facts,
    made: dict[Hashable, Value],
) -> None:
    layout, path = state.plan.layouts[access.memory], state.plan.paths[access]
    loop = scopes.places[access].loops[-1] if path.dense and scopes.lanes(access) > 1 else None

    def value_of(form: Form) -> Value:
        # Outer terms go first, so that whatever is computed elsewhere is narrow.
        ranks = {a: (scopes.lanes(a), scopes.depth(a)) for a in form.terms if a in scopes.places}
        form = Form(
            dict(sorted(form.terms.items(), key=lambda t: ranks.get(t[0], (1, 0)))), form.offset
        )
        if loop is not None and loop.index in form.terms:
            loop.first = loop.first or Index(type=I32, name=f"{loop.index.name}0", loc=loop.loc)
            form = form.replacing(loop.index, Form({loop.first: 1}))
        if (key := form.key()) not in made:
            made[key] = emit.linear(form)
        return made[key]

    forms = [facts.form(index) for index in access.indices]
    checked: list[Value] = []
    for axis in _unproven(access, facts):
        follows = loop is not None and loop.index in forms[axis].terms
        checked.append(value_of(forms[axis]) if loop else access.indices[axis])
        forms[axis] = facts.form(checked[-1]) if known(checked[-1]) else Form({checked[-1]: 1})
        path.checks.append(Check(axis, len(checked), follows))

    flat = flattened(forms, layout.pitches, facts)
    if layout.skew:
        plain = value_of(flat)
        flat = Form({plain: 1, emit("ushr", plain, layout.skew): 1})
    access.indices = [value_of(flat.shifted(-layout.offset)), *checked]
