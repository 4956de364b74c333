"""Keeps an element that a loop uses again and again in a variable, instead of in memory."""

from collections import defaultdict

from pir.graph.analysis.dependence import Dependences
from pir.graph.program.build import constant, known
from pir.graph.program.nodes import (
    Access,
    Block,
    Carry,
    Final,
    Hazard,
    Load,
    Loop,
    Memory,
    Statement,
    Store,
    Value,
    walk,
)
from pir.graph.program.rewrite import Cloner, Emitter, expand, hazards_of, substitute
from pir.passes.program.hoisting import (
    can_tell_if_entered,
    entered,
    first_values,
    hoist,
    is_hoistable,
)
from pir.passes.state import ProgramState
from tungsten.number_types import BOOLEAN


def promote(state: ProgramState) -> None:
    while _Promoter(state).run():  # each round moves an element out of one more loop
        pass


class _Promoter:
    def __init__(self, state: ProgramState) -> None:
        self.state = state
        self.dependences = Dependences(state.program)
        self.scopes = self.dependences.scopes
        self.replacements: dict[Value, Value] = {}
        self.changed = False

    def run(self) -> bool:
        expand(self.state.program.body, self._visit)
        substitute(self.state.program, self.replacements)
        return self.changed

    def _visit(self, loop: Statement, block: Block) -> None:
        after: Block = []
        if isinstance(loop, Loop) and can_tell_if_entered(loop):
            by_memory: dict[Memory, list[Access]] = defaultdict(list)
            for access in walk(loop.body):
                if isinstance(access, Access):
                    by_memory[access.memory].append(access)
            for memory, accesses in by_memory.items():
                made_outside = loop not in self.scopes.home(memory).loops
                analysed = all(access in self.scopes.places for access in accesses)
                if memory.space != "fifo" and made_outside and analysed:
                    for group in self._groups(loop, accesses):
                        self._promote(loop, group, block, after)
        block += [loop, *after]

    def _groups(self, loop: Loop, accesses: list[Access]) -> list[list[Access]]:
        """The accesses to each fixed element that nothing else in the loop can disturb."""
        depth = self.scopes.depth(loop)
        groups: dict[object, list[Access]] = defaultdict(list)
        for access in accesses:
            if access in loop.body and all(
                is_hoistable(i, depth, self.scopes) for i in access.indices
            ):
                forms = (self.dependences.facts.form(index) for index in access.indices)
                groups[tuple(form.key() for form in forms)].append(access)

        def undisturbed(group: list[Access]) -> bool:
            written = any(isinstance(access, Store) for access in group)
            # Some access must be certain, or the element may be out of range or another task's.
            certain = any(a.enable is None and isinstance(a, Store) == written for a in group)
            return certain and not any(
                self.dependences.overlap(self.dependences.subscripts(group[0], other), depth)
                for other in accesses
                if other not in group and (written or isinstance(other, Store))
            )

        def checkable(group: list[Access]) -> bool:
            """Whether it can be told before the loop if the element will be read unwritten."""
            return all(
                (isinstance(access, Store) or Hazard.UNWRITTEN in access.hazards)
                and is_hoistable(
                    access.enable or loop.start, depth, self.scopes, first_values(loop)
                )
                for access in _deciding(group)
            )

        return [
            group
            for group in groups.values()
            if any(isinstance(a, Load) for a in group) and undisturbed(group) and checkable(group)
        ]

    def _check_on_entry(self, loop: Loop, group: list[Access], first: Load, before: Block) -> None:
        """Makes the load before the loop fail just where one in its first iteration would."""
        first.order, first.hazards = loop.order, hazards_of(group) & Hazard.RACE
        clone, emit = Cloner(), Emitter(before, first.loc)
        clone.values |= first_values(loop)
        needed: Value = constant(0, BOOLEAN)
        for access in reversed(_deciding(group)):
            reads = constant(isinstance(access, Load), BOOLEAN)
            if reads.bits:
                first.hazards, first.loc = first.hazards | Hazard.UNWRITTEN, access.loc
            if access.enable is None:
                needed = reads
            else:
                happens = hoist(access.enable, self.scopes.depth(loop), self.scopes, before, clone)
                needed = emit("select", happens, reads, needed)
        if known(needed) is None:
            first.enable = emit.both(first.enable, needed)

    def _promote(self, loop: Loop, group: list[Access], before: Block, after: Block) -> None:
        depth = self.scopes.depth(loop)
        clone = Cloner()
        model = next(access for access in group if isinstance(access, Load))
        memory = model.memory
        indices = [hoist(index, depth, self.scopes, before, clone) for index in model.indices]
        enable = entered(loop, Emitter(before, model.loc))
        name = model.name or memory.name
        first = Load(
            memory=memory, indices=indices, enable=enable, type=model.type, name=name, loc=model.loc
        )
        self._check_on_entry(loop, group, first, before)
        before.append(first)
        stores = [access for access in group if isinstance(access, Store)]
        current: Value = first
        if stores:
            loc = stores[-1].loc
            final = Final(type=first.type, name=name, loc=loc)
            current = Carry(
                init=first, next=first, final=final, type=first.type, name=name, loc=loc
            )
            loop.carries.append(current)
            last = Store(memory=memory, indices=indices, value=final, enable=enable, loc=loc)
            last.order, last.hazards = loop.order, hazards_of(stores)
            after.append(last)

        body: Block = []
        for statement in loop.body:
            if statement not in group:
                body.append(statement)
            elif isinstance(statement, Load):
                self.replacements[statement] = current
            elif isinstance(statement, Store):
                emit = Emitter(body, statement.loc)
                enabled, value = statement.enable, statement.value
                current = value if enabled is None else emit("select", enabled, value, current)
        loop.body = body
        if stores:
            loop.carries[-1].next = current
        self.changed = True
        self.state.decide(model.loc, f"one element of {memory.name} stays in a register")


def _deciding(group: list[Access]) -> list[Access]:
    """The accesses that decide whether an element is read unwritten; none if it cannot be.

    Some access is certain, so the first iteration decides.
    """
    certain = next(n for n, access in enumerate(group) if access.enable is None)
    deciding = group[: certain + 1]
    loads = (access for access in deciding if isinstance(access, Load))
    return deciding if Hazard.UNWRITTEN in hazards_of(loads) else []
