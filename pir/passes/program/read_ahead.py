"""Lets a load go ahead without waiting for the variable that says whether it is needed.

    ok = ok and a[i] > 0        x = a[i] if i in range(len(a))
                           ->   if ok: check that i is in range
                                ok = ok and x > 0

Otherwise each iteration waits for the memory's whole latency, and the loop can have no lanes.
"""

from collections import defaultdict

from pir.graph.analysis.affine import Facts
from pir.graph.analysis.conditions import all_of, implies, terms
from pir.graph.analysis.scopes import Scopes
from pir.graph.program.nodes import Access, Block, Bounds, Carry, Load, Loop, Node, Value
from pir.graph.program.rewrite import Emitter
from pir.passes.state import ProgramState

Carries = dict[Node | None, set[Carry]]
Check = tuple[int, Value | None]  # an index is below this length, where this condition holds


def read_ahead(state: ProgramState) -> None:
    facts = Facts(state.program.body)
    for loop in Scopes(state.program).loops:
        if loop.stop is not None and loop.carries:
            _Reader(state, facts, loop).run()


class _Reader:
    def __init__(self, state: ProgramState, facts: Facts, loop: Loop) -> None:
        self.state, self.facts, self.loop = state, facts, loop
        self.checks: dict[Value, list[Check]] = defaultdict(list)
        self.waits_for: Carries = defaultdict(set, {carry: {carry} for carry in loop.carries})
        self.feeds: Carries = defaultdict(set)
        for carry in loop.carries:
            self.feeds[carry.next].add(carry)
        for statement in reversed(loop.body):
            for operand in statement.operands():
                self.feeds[operand] |= self.feeds[statement]

    def run(self) -> None:
        body: Block = []
        for statement in self.loop.body:
            start = len(body)
            if isinstance(statement, Access):
                enable = statement.enable
                if isinstance(statement, Load) and (needless := self._needless_waits(statement)):
                    self._go_ahead(statement, needless, body)
                for index, length in zip(statement.indices, statement.memory.shape, strict=False):
                    self.checks[index].append((length, enable))
            body.append(statement)
            for new in body[start:]:
                self.waits_for[new] = set().union(*(self.waits_for[x] for x in new.operands()))
        self.loop.body = body

    def _needless_waits(self, load: Load) -> set[Carry]:
        """The variables that hold up both the load and, through it, the loop."""
        if load.memory.space == "fifo" or load.hazards:
            return set()
        carries = self.waits_for[load.enable]
        if not (self.loop.par > 1 and self.feeds[load] and not self._unchecked(load)):
            carries = carries & self.feeds[load]
        return set() if any(self.waits_for[index] & carries for index in load.indices) else carries

    def _unchecked(self, load: Load) -> list[int]:
        """The axes on which only the load itself would find its index out of range."""
        return [
            axis
            for axis, (index, length) in enumerate(
                zip(load.indices, load.memory.shape, strict=True)
            )
            if not self.facts.within(index, length)
            and not any(n <= length and implies(load.enable, c) for n, c in self.checks[index])
        ]

    def _go_ahead(self, load: Load, carries: set[Carry], body: Block) -> None:
        emit, memory = Emitter(body, load.loc), load.memory
        for axis in self._unchecked(load):
            index, length = load.indices[axis], memory.shape[axis]
            check = emit.emit(Bounds(value=index, limit=length, memory=memory, axis=axis))
            check.enable, check.order = load.enable, load.order
        kept = [term for term in terms(load.enable) if not self.waits_for[term] & carries]
        for index, length in zip(load.indices, memory.shape, strict=True):
            if not self.facts.within(index, length):
                kept.append(emit("ult", index, length))
        load.enable = all_of(kept, emit)
        names = " or ".join(carry.name for carry in self.loop.carries if carry in carries)
        self.state.decide(load.loc, f"{memory.name} is read without waiting for {names}")
