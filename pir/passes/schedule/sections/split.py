"""Makes a program of each section.

Arrays that pass between sections get fixed places in DRAM. Numbers become arguments, which the
host keeps. A loop around sections keeps its index, its variables and its condition there too.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from pir.graph.program.build import constant, known
from pir.graph.program.nodes import (
    Access,
    Alloc,
    Block,
    Const,
    Loop,
    Memory,
    Nest,
    Op,
    Param,
    Program,
    Value,
    walk,
)
from pir.graph.program.rewrite import Cloner, Emitter
from pir.passes.memory.lay_out import bytes_in_dram
from pir.passes.program.hoisting import entered
from pir.passes.schedule.sections.cuts import Cuts
from tungsten.netlist import Host
from tungsten.number_types import BOOLEAN


@dataclass(eq=False)
class Section:
    statements: Block  # of the whole program
    around: tuple[Loop, ...]  # those that the host runs
    sets: dict[Value, Value] = field(default_factory=dict)  # the host's variables, as it ends
    turn: Host = field(default_factory=Host)  # only what its host is to do next


@dataclass
class Split:
    sections: list[Section]
    programs: list[Program]
    placed: dict[Memory, Memory]  # each array of the whole program that has a fixed place


def split(program: Program, cuts: Cuts) -> Split:
    return _Splitter(program, cuts).run()


class _Splitter:
    def __init__(self, program: Program, cuts: Cuts) -> None:
        self.program, self.cuts = program, cuts
        self.sections: list[Section] = []
        self.homes: dict[Memory, tuple[Loop, ...]] = {}  # of what is allocated between sections
        self.kept: dict[Value, Param] = {}
        opened = (loop for loop, is_open in cuts.items() if is_open and isinstance(loop, Loop))
        self.finals: dict[Value, Value] = {c.final: c for loop in opened for c in loop.carries}
        self.condition = Value(type=BOOLEAN, name="proceed")
        self.scalars = [each for each in program.parameters if isinstance(each, Param)]

    def run(self) -> Split:
        self.divide(self.program.body, ())
        self.sections[-1].turn.following = None
        users: dict[Memory, list[Section]] = {}
        for section in self.sections:
            for memory in dict.fromkeys(_memories(section.statements)):
                users.setdefault(memory, []).append(section)
        local = {
            memory
            for memory, (first, *others) in users.items()
            if memory.space != "lut"
            and memory.data is None
            and memory not in self.program.parameters
            if not others and self.homes.get(memory, first.around) == first.around
        }
        placed = self.place(
            {m: s for m, s in users.items() if m not in local and m.space == "dram"}
        )
        clones = [_Importer(self, section, placed, local) for section in self.sections]
        last = clones[-1]
        last.results = [last.value(value) for value in self.program.results]
        return Split(self.sections, [clone.program() for clone in clones], placed)

    def divide(self, block: Block, around: tuple[Loop, ...]) -> Section:
        """Gives the last section of a block."""
        section = self.start(around)
        for statement in block:
            if self.cuts.get(statement) is False and section.statements:
                section = self.start(around)
            if isinstance(statement, Alloc):
                self.homes[statement.memory] = around
            elif isinstance(statement, Loop) and self.cuts.get(statement):
                first = len(self.sections)
                last = self.divide(statement.body, (*around, statement))
                self.steer(statement, section, last, first)
                section = self.start(around)
            else:
                section.statements.append(statement)
        return section

    def start(self, around: tuple[Loop, ...]) -> Section:
        self.sections.append(Section([], around, turn=Host(following=len(self.sections) + 1)))
        return self.sections[-1]

    def steer(self, loop: Loop, before: Section, last: Section, first: int) -> None:
        """Has the section before a loop, and the last one in it, tell the host how it goes on."""
        goes_in = entered(loop, Emitter(before.statements, loop.loc)) or constant(1, BOOLEAN)
        before.sets = {loop.index: loop.start, self.condition: goes_in}
        before.sets |= {carry: carry.init for carry in loop.carries}
        emit, step = Emitter(last.statements, loop.loc), known(loop.step) or 0
        if loop.proceed:
            again = loop.proceed.next
        else:  # by the distance left, since the next index may overflow
            assert loop.stop
            ends = (loop.stop, loop.index) if step > 0 else (loop.index, loop.stop)
            again = emit("ult", abs(step), emit("isub", *ends))
        last.sets = {loop.index: emit("iadd", loop.index, loop.step), self.condition: again}
        last.sets |= {carry: carry.next for carry in loop.carries}
        for turn in (before.turn, last.turn):
            turn.following, turn.otherwise = first, len(self.sections)
            turn.test = self.scalars.index(self.keep(self.condition))

    def keep(self, value: Value) -> Param:
        value = self.finals.get(value, value)
        if value not in self.kept:
            name, loc = value.name or "kept", value.loc
            self.kept[value] = Param(name=name, type=value.type, dtype=value.type, loc=loc)
            self.scalars.append(self.kept[value])
        return self.kept[value]

    def place(self, users: dict[Memory, list[Section]]) -> dict[Memory, Memory]:
        """Temporaries whose lives do not overlap share a place."""
        program, numbers = self.program, range(len(self.sections))
        lives = {
            m: numbers for m in (*program.parameters, *program.returned) if isinstance(m, Memory)
        }
        for memory, sections in users.items():
            # It lasts through every loop that it was made outside of.
            depth = len(self.homes.get(memory, ()))
            loops = {section.around[depth] for section in sections if section.around[depth:]}
            alive = [n for n, s in enumerate(self.sections) if s in sections or loops & {*s.around}]
            lives.setdefault(
                memory, range(alive[0], alive[-1] + 1) if memory.temporary else numbers
            )
        placed: dict[Memory, Memory] = {}
        taken: list[tuple[int, int, range]] = []
        for memory, life in lives.items():
            size, address = bytes_in_dram(memory), 0
            for start, stop, other in sorted(taken, key=lambda each: each[0]):
                if start < address + size and (life[0] in other or other[0] in life):
                    address = max(address, stop)
            taken.append((address, address + size, life))
            placed[memory] = replace(memory, temporary=False, address=address)
        self.dram_bytes = max((stop for _, stop, _ in taken), default=0)
        return placed


def _memories(block: Block) -> Iterator[Memory]:
    return (each.memory for each in walk(block) if isinstance(each, Access))


class _Importer(Cloner):
    """Copies a section. It works out earlier operations again, and asks the host for the rest."""

    def __init__(
        self, whole: _Splitter, section: Section, placed: dict[Memory, Memory], local: set[Memory]
    ) -> None:
        super().__init__(placed)
        self.whole, self.section, self.results = whole, section, list[Value]()
        self.own: set[object] = set(walk(section.statements))
        for each in list(self.own):
            if isinstance(each, Loop):
                self.own |= {each.index, *each.carries, *(carry.final for carry in each.carries)}
            elif isinstance(each, Nest):
                self.own |= {*each.indices}
        used = dict.fromkeys(_memories(section.statements))
        made = [memory for memory in used if memory in local and memory in whole.homes]
        self.memories |= {memory: replace(memory) for memory in made if memory not in placed}
        self.body: Block = [Alloc(memory=self.memories[memory], loc=memory.loc) for memory in made]
        self.shared = [
            placed[memory]
            for memory in used
            if memory in placed and memory not in (*made, *whole.program.parameters)
        ]
        for statement in section.statements:
            clone = self(statement)  # which may first add operations to the body
            self.body.append(clone)
        self.sets = {whole.keep(name): self.value(value) for name, value in section.sets.items()}

    def value(self, value: Value) -> Value:
        if value in self.values or value in self.own or isinstance(value, Const | Param):
            return super().value(value)
        if not isinstance(value, Op):
            return self.whole.keep(value)
        clone = self(value)
        self.body.append(clone)
        return clone

    def program(self) -> Program:
        whole, kernel = self.whole, self.whole.program
        sets = self.sets | {kept: self.values[v] for v, kept in whole.kept.items() if v in self.own}
        self.section.turn.keeps = [whole.scalars.index(kept) for kept in sets]
        results = [*sets.values(), *self.results]
        given = [self.memories[p] if isinstance(p, Memory) else p for p in kernel.parameters]
        return replace(
            kernel,
            parameters=[*given, *whole.kept.values(), *self.shared],
            body=self.body,
            results=results,
            result_types=kernel.result_types if self.results else [each.type for each in results],
            returned=[None] * len(results),
            returns_tuple=True,
            dram_bytes=whole.dram_bytes,
        )
