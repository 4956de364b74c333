"""The program as text that reads like the kernel.

An unnamed operation or read that is used once is written where it is used. A name that the kernel
gives to several values is numbered: `total`, `total.1`, `total.2`.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable

import numpy as np

from pir.graph.blueprint import Line
from pir.graph.program import nodes as ir
from pir.graph.program.build import float_of, known, signed
from tungsten.number_types import BOOLEAN, F32, U32, NumberType
from tungsten.ops import OPS

_ATOM, _POWER, _UNARY, _PRODUCT, _SUM, _COMPARISON, _CHOICE = 12, 11, 10, 9, 8, 3, 1
_INFIX = {  # by the function of an operation
    "pow": ("**", _POWER),
    "mul": ("*", _PRODUCT),
    "truediv": ("/", _PRODUCT),
    "floordiv": ("//", _PRODUCT),
    "mod": ("%", _PRODUCT),
    "add": ("+", _SUM),
    "sub": ("-", _SUM),
    "lshift": ("<<", 7),
    "rshift": (">>", 7),
    "and": ("&", 6),
    "xor": ("^", 5),
    "or": ("|", 4),
    "lt": ("<", _COMPARISON),
    "le": ("<=", _COMPARISON),
    "eq": ("==", _COMPARISON),
    "ne": ("!=", _COMPARISON),
}
_LONGEST_EXPRESSION = 10  # operations written in one place
_SHOWN_WORDS = 8  # of a table


def program_listing(program: ir.Program) -> list[Line]:
    return _Printer(program).lines


def _number(bits: int, type: NumberType) -> str:
    if type is F32:
        return str(np.float32(float_of(bits)))
    return str(bool(bits) if type is BOOLEAN else bits if type is U32 else signed(bits))


def _memory_type(memory: ir.Memory) -> str:
    return f"{memory.dtype}[{', '.join(map(str, memory.shape))}]"


class _Printer:
    def __init__(self, program: ir.Program) -> None:
        self.lines: list[Line] = []
        self.depth = 0
        self.names: dict[ir.Value | ir.Memory, str] = {}
        self.taken: Counter[str] = Counter()
        self.defines: list[str] = []
        self.uses: list[str] = []
        self.folded = _folded(program)

        parameters = ", ".join(
            f"{self.define(p)}: {p.type if isinstance(p, ir.Param) else _memory_type(p)}"
            for p in program.parameters
        )
        scalar_types, scalars = iter(program.result_types), iter(program.results)
        types = ", ".join(_memory_type(m) if m else next(scalar_types) for m in program.returned)
        result = f" -> ({types})" if program.returns_tuple else f" -> {types}" if types else ""
        self.add(f"def {program.name}({parameters}){result}:", program.loc)
        self.depth = 1
        self.tables(program.body)
        self.block(program.body)
        if returned := [memory or next(scalars) for memory in program.returned]:
            shown = (self.use(x) if isinstance(x, ir.Memory) else self.value(x) for x in returned)
            self.add(f"return {', '.join(shown)}", returned[-1].loc)

    def add(self, text: str, loc: ir.Loc) -> None:
        defines, uses = self.defines, list(dict.fromkeys(self.uses))
        self.lines.append(
            Line(
                text=text,
                depth=self.depth,
                file=loc.file,
                line=loc.line,
                defines=defines,
                uses=uses,
            )
        )
        self.defines, self.uses = [], []

    def name(self, thing: ir.Value | ir.Memory) -> str:
        if thing not in self.names:
            count = self.taken[thing.name]
            self.taken[thing.name] += 1
            numbered = f"{thing.name}.{count}" if thing.name else f"%{count}"
            self.names[thing] = thing.name if thing.name and not count else numbered
        return self.names[thing]

    def define(self, thing: ir.Value | ir.Memory) -> str:
        self.defines.append(self.name(thing))
        return self.defines[-1]

    def use(self, thing: ir.Value | ir.Memory) -> str:
        self.uses.append(self.name(thing))
        return self.uses[-1]

    def value(self, value: ir.Value, level: int = 0) -> str:
        """A value, in parentheses if it binds less tightly than `level`."""
        if isinstance(value, ir.Const):
            text = _number(value.bits, value.type)
            own = _UNARY if text.startswith("-") else _ATOM
        elif isinstance(value, ir.Op) and value in self.folded:
            text, own = self.operation(value)
        elif isinstance(value, ir.Load) and value in self.folded:
            return self.element(value)
        else:
            return self.use(value)
        return f"({text})" if own < level else text

    def values(self, values: Iterable[ir.Value]) -> str:
        return ", ".join(self.value(value) for value in values)

    def operation(self, op: ir.Op) -> tuple[str, int]:
        show, args, function = self.value, op.args, OPS[op.opcode].function
        if op.opcode == "xor" and op.type is BOOLEAN and known(args[1]) == 1:
            return f"not {show(args[0], _UNARY)}", _CHOICE + 1
        if function in _INFIX:
            symbol, level = _INFIX[function]
            left = show(args[0], level + (level in (_POWER, _COMPARISON)))
            return f"{left} {symbol} {show(args[1], level + 1)}", level
        if op.opcode == "fneg":
            return f"-{show(args[0], _POWER)}", _UNARY
        if op.opcode == "imad":
            product = f"{show(args[0], _PRODUCT)} * {show(args[1], _UNARY)}"
            return f"{product} + {show(args[2], _PRODUCT)}", _SUM
        if op.opcode == "select":
            then, condition = show(args[1], _CHOICE + 1), show(args[0], _CHOICE + 1)
            return f"{then} if {condition} else {show(args[2], _CHOICE)}", _CHOICE
        return f"{function}({self.values(args)})", _ATOM

    def tables(self, body: ir.Block) -> None:
        for statement in ir.walk(body):
            memory = statement.memory if isinstance(statement, ir.Load | ir.Bounds) else None
            if not memory or memory in self.names:
                continue
            if memory.data is not None:
                self.add(f"{self.define(memory)} = constant({_memory_type(memory)})", memory.loc)
            elif memory.words is not None:
                shown = [_number(word, memory.dtype) for word in memory.words[:_SHOWN_WORDS]]
                items = ", ".join(shown + ["..."] * (len(memory.words) > _SHOWN_WORDS))
                self.add(
                    f"{self.define(memory)} = lut({_memory_type(memory)}, {items})", memory.loc
                )

    def block(self, block: ir.Block) -> None:
        for statement in block:
            if isinstance(statement, ir.Loop):
                self.loop(statement)
            elif isinstance(statement, ir.Nest):
                self.nest(statement)
            elif isinstance(statement, ir.If):
                self.branch(statement)
            elif isinstance(statement, ir.Parallel):
                self.parallel(statement)
            elif statement not in self.folded:
                self.add(self.simple(statement) + self.guard(statement), statement.loc)

    def nested(self, block: ir.Block, loc: ir.Loc, carries: Iterable[ir.Carry] = ()) -> None:
        self.depth += 1
        before = len(self.lines)
        self.block(block)
        for carry in carries:
            self.add(
                f"next {self.use(carry)} = {self.value(carry.next)}",
                carry.next.loc if carry.next.loc.line else loc,
            )
        if len(self.lines) == before:
            self.add("pass", loc)
        self.depth -= 1

    def guard(self, statement: ir.Statement) -> str:
        enable = statement.enable if isinstance(statement, ir.Effect) else None
        return f" when {self.value(enable)}" if enable else ""

    def simple(self, statement: ir.Statement) -> str:
        if isinstance(statement, ir.Store):
            self.define(statement.memory)
        match statement:
            case ir.Op():
                return self.assignment(statement, self.operation(statement)[0])
            case ir.Alloc(memory=memory):
                sizes = ", ".join(map(str, memory.shape))
                space = "array" if memory.temporary and memory.space == "dram" else memory.space
                return f"{self.define(memory)} = {space}({memory.dtype}, {sizes})"
            case ir.Load(memory=memory) if memory.space == "fifo":
                reader = f"reader={statement.reader}" if statement.reader else ""
                method = "peek" if statement.peek else "get"
                return self.assignment(statement, f"{self.use(memory)}.{method}({reader})")
            case ir.Load():
                return self.assignment(statement, self.element(statement))
            case ir.Store(memory=memory, value=value) if memory.space == "fifo":
                return f"{self.use(memory)}.put({self.value(value)})"
            case ir.Store(value=value):
                return f"{self.element(statement)} = {self.value(value)}"
            case ir.Term(value=value):
                return f"term {self.value(value)}"
            case ir.Bounds(value=value, limit=limit, extent=extent):
                check = f"check 0 <= {self.value(value, _COMPARISON + 1)} < {limit}"
                unless = f" unless {self.value(extent, _COMPARISON + 1)} > 0" if extent else ""
                return f"{check} for {self.use(statement.memory)}{unless}"
            case ir.Message():
                return self.message(statement)
        raise TypeError(f"{type(statement).__name__} has no text")

    def assignment(self, value: ir.Value, text: str) -> str:
        return f"{self.define(value)}: {value.type} = {text}"

    def element(self, access: ir.Access) -> str:
        return f"{self.use(access.memory)}[{self.values(access.indices)}]"

    def message(self, statement: ir.Message) -> str:
        parts = ", ".join([repr(statement.template), *map(self.value, statement.values)])
        if isinstance(statement, ir.Assert):
            return f"assert {self.value(statement.condition)}, {parts}"
        if isinstance(statement, ir.Trace):
            shown = {"string": parts, "number": self.values(statement.values), "timestamp": ""}
            return f"trace({statement.key!r}).{statement.entry}({shown[statement.entry]})"
        return f"print({parts})"

    def nest(self, nest: ir.Nest) -> None:
        axes = zip(nest.indices, nest.extents, strict=True)
        parts = [f"{self.define(index)} < {self.value(n, _COMPARISON + 1)}" for index, n in axes]
        head = ", ".join(parts + ([] if nest.par is None else [f"par={_par(nest.par)}"]))
        if isinstance(nest, ir.Reduce):
            head = self.assignment(nest, f"reduce {OPS[nest.opcode].function} over {head}")
        else:
            head = f"nest {head}"
        self.add(f"{head}{self.guard(nest)}:", nest.loc)
        self.nested(nest.body, nest.loc)

    def branch(self, statement: ir.If) -> None:
        loc = statement.loc
        if statement.then:
            self.add(f"if {self.value(statement.condition)}:", loc)
            self.nested(statement.then, loc)
        if statement.otherwise:
            self.add(
                "else:" if statement.then else f"if not {self.value(statement.condition, _UNARY)}:",
                loc,
            )
            self.nested(statement.otherwise, loc)
        for join in statement.joins:
            then, otherwise = (
                self.value(side, _CHOICE + 1) for side in (join.then, join.otherwise)
            )
            choice = f"{then} if {self.value(statement.condition)} else {otherwise}"
            self.add(self.assignment(join, choice), join.loc)

    def loop(self, loop: ir.Loop) -> None:
        for carry in loop.carries:
            self.add(f"carry {self.assignment(carry, self.value(carry.init))}", carry.loc)
        defaults = {"sequential": False, "lanes": 1, "skip": 0, "stride": 1}
        options = [f"par={_par(loop.par)}"] * (loop.par != 1) + [
            f"{k}={getattr(loop, k)}" for k, usual in defaults.items() if getattr(loop, k) != usual
        ]
        condition = self.use(loop.proceed) if loop.proceed else "True"
        if loop.kind == "while":
            head = " ".join(["while", condition, *options])
        else:
            bounds = (
                [loop.start, loop.step] if loop.stop is None else [loop.start, loop.stop, loop.step]
            )
            if known(loop.step) == 1:
                bounds = bounds[loop.stop is not None and known(loop.start) == 0 : -1]
            counter = "count" if loop.stop is None else "range"
            span = f"{counter}({', '.join([self.values(bounds), *options])})"
            head = f"for {self.define(loop.index)} in {span}"
            head += f" while {condition}" if loop.proceed else ""
        self.add(f"{head}{self.guard(loop)}:", loop.loc)
        self.nested(loop.body, loop.loc, loop.carries)
        for carry in loop.carries:
            if carry is not loop.proceed:
                self.add(self.assignment(carry.final, f"final {self.use(carry)}"), loop.loc)

    def parallel(self, statement: ir.Parallel) -> None:
        self.add("parallel:", statement.loc)
        self.depth += 1
        for task in statement.tasks:
            place = f" at {task.at}" if task.at else ""
            self.add(f"{'daemon' if task.daemon else 'task'} {task.name}{place}:", task.loc)
            self.nested(task.body, task.loc)
        self.depth -= 1


def _users(program: ir.Program) -> dict[ir.Value, list[ir.Statement | None]]:
    """Where each value is written in the text. None stands for a carry, a join or a result."""
    users: dict[ir.Value, list[ir.Statement | None]] = defaultdict(list)
    others = list(program.results)
    for statement in ir.walk(program.body):
        for operand in statement.operands():
            users[operand].append(statement)
        if isinstance(statement, ir.Loop):
            others += [value for carry in statement.carries for value in carry.operands()]
        elif isinstance(statement, ir.If):
            for join in statement.joins:
                others += [statement.condition, *join.operands()]
    for value in others:
        users[value].append(None)
    return users


def _folded(program: ir.Program) -> set[ir.Statement]:
    """The operations and reads to write inside the one statement, of their line, that uses them."""
    users, sizes = _users(program), dict[ir.Node, int]()
    waiting: dict[ir.Value, ir.Statement] = {}  # no effect has come between these and here
    folded: set[ir.Statement] = set()
    for statement in ir.walk(program.body):
        sizes[statement] = 1
        for operand in statement.operands():
            inner = waiting.get(operand)
            size = sizes[statement] + sizes.get(operand, 0)
            if inner and inner.loc == statement.loc and size <= _LONGEST_EXPRESSION:
                sizes[statement] = size
                folded.add(inner)
        reads = isinstance(statement, ir.Load) and statement.indices and not statement.enable
        if not (isinstance(statement, ir.Value) and (reads or isinstance(statement, ir.Op))):
            waiting.clear()
        elif not statement.name and len(users[statement]) == 1:
            waiting[statement] = statement
    return folded


def _par(par: int) -> str:
    return '"lanes"' if par == ir.ALL_LANES else str(par)
