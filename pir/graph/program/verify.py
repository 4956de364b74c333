"""States the invariants of a program, and checks them."""

from __future__ import annotations

from pir.graph.program import nodes as ir
from pir.graph.program.invalid import require
from tungsten.ops import OPS


def verify_program(program: ir.Program, addressed: bool = False) -> None:
    """Once a program is `addressed`, an access's indices no longer match its memory's axes."""
    verifier = _Verifier(addressed)
    for parameter in program.parameters:
        verifier.define(parameter, program.loc)
    verifier.block(program.body)
    for result in program.results:
        verifier.use(result, program.loc)
    require(len(program.results) == len(program.result_types), "a result has no type", program.loc)


def _is_constant(thing: ir.Value | ir.Memory) -> bool:
    return isinstance(thing, ir.Memory) and (thing.space == "lut" or thing.data is not None)


def _describe(thing: ir.Node | ir.Memory) -> str:
    what = thing.opcode if isinstance(thing, ir.Op) else type(thing).__name__
    name = getattr(thing, "name", "")
    return f"{what} `{name}`" if name else f"{what} of line {thing.loc.line}"


class _Verifier:
    def __init__(self, addressed: bool) -> None:
        self.addressed = addressed
        self.seen: set[ir.Node | ir.Memory] = set()
        self.visible: dict[ir.Node | ir.Memory, None] = {}  # in order, so that scopes can end

    def define(self, thing: ir.Node | ir.Memory, loc: ir.Loc) -> None:
        if thing in self.seen:
            require(False, f"{_describe(thing)} appears twice", loc)
        self.seen.add(thing)
        self.visible[thing] = None

    def use(self, thing: ir.Value | ir.Memory, loc: ir.Loc) -> None:
        if isinstance(thing, ir.Const):
            require(0 <= thing.bits < 1 << 32, f"the constant {thing.bits} is not a word", loc)
        elif thing not in self.visible and not _is_constant(thing):
            require(False, f"{_describe(thing)} is used where it is not defined", loc)

    def end_scope(self, size: int) -> list[ir.Node | ir.Memory]:
        """Hides, and gives, what was defined since `size` things were visible."""
        return [self.visible.popitem()[0] for _ in range(len(self.visible) - size)]

    def block(self, block: ir.Block) -> None:
        for statement in block:
            loc = statement.loc
            require(loc.line > 0, f"a {type(statement).__name__} has no source line", loc)
            for operand in statement.operands():
                self.use(operand, loc)
            self.statement(statement, loc)
            self.define(statement, loc)

    def statement(self, statement: ir.Statement, loc: ir.Loc) -> None:
        match statement:
            case ir.Op(opcode=opcode, args=args):
                fits = opcode in OPS and OPS[opcode].arity == len(args)
                require(fits, f"there is no `{opcode}` with {len(args)} operands", loc)
            case ir.Alloc(memory=memory):
                require(not _is_constant(memory), "a constant is allocated", loc)
                self.define(memory, loc)
            case ir.Access(memory=memory, indices=indices):
                self.access(memory, len(indices), isinstance(statement, ir.Store), loc)
            case ir.Nest():
                self.nest(statement, loc)
            case ir.Message(values=values, types=types):
                require(len(values) == len(types), "a message's value has no type", loc)
            case ir.If():
                self.branch(statement, loc)
            case ir.Loop():
                self.loop(statement, loc)
            case ir.Parallel():
                self.parallel(statement)

    def access(self, memory: ir.Memory, rank: int, writes: bool, loc: ir.Loc) -> None:
        self.use(memory, loc)
        expected = 0 if memory.space == "fifo" else len(memory.shape)
        fits = rank == expected or self.addressed
        require(fits, f"`{memory.name}` takes {expected} indices, not {rank}", loc)
        require(not (writes and _is_constant(memory)), f"`{memory.name}` is constant", loc)

    def nest(self, nest: ir.Nest, loc: ir.Loc) -> None:
        axes = {len(each) for each in (nest.indices, nest.extents, nest.most)}
        require(len(axes) == 1 and bool(nest.indices), "the axes of a nest are incomplete", loc)
        has_term = any(isinstance(last, ir.Term) for last in nest.body[-1:])
        require(has_term == isinstance(nest, ir.Reduce), "only a reduction ends with a term", loc)
        size = len(self.visible)
        for index in nest.indices:
            self.define(index, loc)
        self.block(nest.body)
        self.end_scope(size)

    def branch(self, statement: ir.If, loc: ir.Loc) -> None:
        size = len(self.visible)
        for block, side in ((statement.then, "then"), (statement.otherwise, "otherwise")):
            self.block(block)
            for join in statement.joins:
                self.use(getattr(join, side), loc)
            self.end_scope(size)
        for join in statement.joins:
            self.define(join, loc)

    def loop(self, loop: ir.Loop, loc: ir.Loc) -> None:
        require(loop.proceed is None or loop.proceed in loop.carries, "`proceed` is lost", loc)
        require(min(loop.lanes, loop.stride) >= 1, "a loop has no lanes", loc)
        size = len(self.visible)
        for carry in loop.carries:
            self.use(carry.init, loc)
        for value in filter(None, (loop.index, loop.first, *loop.carries)):
            self.define(value, loc)
        self.block(loop.body)
        for carry in loop.carries:
            self.use(carry.next, loc)
        self.end_scope(size)
        for carry in loop.carries:
            self.define(carry.final, loc)

    def parallel(self, statement: ir.Parallel) -> None:
        size, results = len(self.visible), []
        for task in statement.tasks:
            self.block(task.body)
            defined = self.end_scope(size)
            results += [] if task.daemon else defined
        self.visible |= dict.fromkeys(results)
