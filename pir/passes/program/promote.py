"""Keeps an element that a loop uses again and again in a variable, instead of in memory."""

from collections import defaultdict

from pir.graph.analysis.dependence import Dependences
from pir.graph.program.nodes import (
    Access,
    Block,
    Carry,
    Final,
    Load,
    Loop,
    Memory,
    Statement,
    Store,
    Value,
    walk,
)
from pir.graph.program.rewrite import Cloner, Emitter, expand, substitute
from pir.passes.program.hoisting import can_tell_if_entered, entered, hoist, is_hoistable
from pir.passes.state import ProgramState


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

        return [
            g for g in groups.values() if any(isinstance(a, Load) for a in g) and undisturbed(g)
        ]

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
            after.append(Store(memory=memory, indices=indices, value=final, enable=enable, loc=loc))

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
