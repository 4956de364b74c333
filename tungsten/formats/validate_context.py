"""The rules that one context of a netlist must keep."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from tungsten import netlist as nl
from tungsten.formats.values import suggest
from tungsten.ops import OPS

WORDS = range(2**32)
COUNTS = range(2**31 + 1)


class _Value(NamedTuple):
    origin: Literal["index", "input", "carry", "op", "read"]  # a carried input is a carry
    level: int
    vector: bool


def context_problems(
    context: nl.Context, unit: nl.Unit, netlist: nl.Netlist, words: int
) -> Iterator[str]:
    """What is wrong with a context whose links exist, in a unit with `words` of scratchpad."""
    rules = _Rules(context, netlist)
    yield from rules.definitions()
    yield from rules.loops()
    if context.access:
        yield from rules.access(context.access, unit, words)
    yield from rules.effects()
    yield from rules.guards()


class _Rules:
    def __init__(self, context: nl.Context, netlist: nl.Netlist) -> None:
        self.context = context
        self.links, self.first_link = netlist.links, netlist.first_link
        self.lanes = range(1, netlist.arch.lanes + 1)
        self.depth = len(context.counters)
        self.values: dict[str, _Value] = {}

    def define(self, name: str | None, value: _Value, lowest: int = 0) -> Iterator[str]:
        if not lowest <= value.level <= self.depth:
            yield f"{value.origin} {name or 'token'} has level {value.level}, which it cannot have"
        if name in self.values:
            yield f"register {name} is defined twice"
        if name is not None:
            self.values[name] = value

    def use(
        self, operand: nl.Operand, what: str, *, level: int | None = None, scalar: bool = False
    ) -> Iterator[str]:
        """With `level`, the operand is read while that level is the deepest to have its inputs."""
        if isinstance(operand, int):
            if operand not in WORDS:
                yield f"{what} is {operand}, which is no 32-bit word"
            return
        if operand not in self.values:
            hint = suggest(operand, self.values)
            yield f"{what} is {operand}, which has no value at that point.{hint}"
        value = self.values[operand]
        if scalar and value.vector:
            yield f"{what} is the vector {operand}, and must be a scalar"
        if level is not None and value.origin in ("op", "read"):
            yield f"{what} is {operand}, which exists only once the ops have run"
        if level is not None and value.origin != "carry" and value.level > level:
            yield f"{what} is {operand}, which belongs to a deeper level"

    def is_vector(self, operand: nl.Operand) -> bool:
        return isinstance(operand, str) and self.values[operand].vector

    def definitions(self) -> Iterator[str]:
        context = self.context
        for level, counter in enumerate(context.counters, 1):
            yield from self.define(counter.index, _Value("index", level, counter.lanes > 1))
            yield from self.define(counter.first, _Value("index", level, False))
        for item in context.inputs:
            vector, carried = (
                self.links[item.port.link - self.first_link].lanes > 1,
                item.init is not None,
            )
            value = _Value("carry" if carried else "input", item.level, vector)
            yield from self.define(item.register, value, lowest=int(carried))
        for carry in context.carries:
            yield from self.define(carry.register, _Value("carry", carry.level, False), lowest=1)
        for op in context.ops:
            if op.opcode not in OPS:
                yield f"{op.opcode} is no operation.{suggest(op.opcode, OPS)}"
            if len(op.args) != OPS[op.opcode].arity:
                yield f"{op.opcode} takes {OPS[op.opcode].arity} operands, not {len(op.args)}"
            if op.part and op.part.stages not in COUNTS:
                yield f"a part of {op.part.opcode} takes {op.part.stages} stages"
            for arg in op.args:
                yield from self.use(arg, f"an operand of {op.result}")
            vector = not OPS[op.opcode].combines and any(map(self.is_vector, op.args))
            yield from self.define(op.result, _Value("op", self.depth, vector))

    def loops(self) -> Iterator[str]:
        context = self.context
        for level, counter in enumerate(context.counters, 1):
            if counter.lanes not in (self.lanes if level == self.depth else [1]):
                yield f"counter {level} cannot have {counter.lanes} lanes"
            if counter.skip not in COUNTS or counter.stride not in COUNTS[counter.lanes :]:
                yield f"counter {level} needs skip >= 0 and stride >= lanes"
            for field in ("start", "stop", "step", "enable", "proceed"):
                if (operand := getattr(counter, field)) is not None:
                    what = f"the {field} of counter {level}"
                    yield from self.use(operand, what, level=level - 1, scalar=True)
        enablers = {item.register: item.enable for item in context.inputs if item.register}
        for item in context.inputs:
            what = f"of the input from link {item.port.link}"
            yield from self.use(item.enable, f"the enable {what}", level=item.level, scalar=True)
            if item.init is not None:
                scalar = self.links[item.port.link - self.first_link].lanes == 1
                yield from self.use(
                    item.init, f"the init {what}", level=item.level - 1, scalar=scalar
                )
            enable = item.enable
            for _ in enablers:
                enable = enablers.get(enable, 1) if isinstance(enable, str) else 1
            if enable in enablers:
                yield f"the enable {what} depends on itself"
        for carry in context.carries:
            what = f"the init of {carry.register}"
            yield from self.use(carry.init, what, level=carry.level - 1, scalar=True)

    def access(self, access: nl.Access, unit: nl.Unit, words: int) -> Iterator[str]:
        if access.lanes not in self.lanes:
            yield f"its access cannot have {access.lanes} lanes"
        if access.buffers not in COUNTS[1:] or not 0 <= access.buffer_level <= self.depth:
            yield f"its access cannot have {access.buffers} buffers at level {access.buffer_level}"
        yield from self.use(access.address, "its address")
        yield from self.use(access.enable, "the enable of its access")
        if access.masked and not any(i.register == access.address for i in self.context.inputs):
            yield "its access is masked, so its address must be an input"

        reach = len(WORDS) if access.kind == "request" else words
        if (
            access.size not in COUNTS
            or not 0 <= access.base <= reach - access.size * access.buffers
        ):
            yield f"its access reaches outside the {reach} words that there are"
        if access.kind == "request":
            if access.link is None:
                yield "its request has no link"
        elif not words:
            yield f"only a PMU can {access.kind}"
        elif access.kind not in ("read", "write"):
            if access.queue is None or not 0 <= access.queue < len(unit.queues):
                yield f"its unit has no queue {access.queue}"
            elif (queue := unit.queues[access.queue]).lanes != access.lanes and (
                access.kind == "peek" or not queue.packed
            ):
                yield "its access and its queue differ in lanes"

        if access.kind in nl.READS:
            if isinstance(access.data, int):
                yield "it reads into an immediate"
            else:
                yield from self.define(access.data, _Value("read", self.depth, access.lanes > 1))
        elif access.data is not None:
            yield from self.use(access.data, "the data that it writes")
        elif access.kind != "request":
            yield f"it has no data to {access.kind}"

    def effects(self) -> Iterator[str]:
        for carry in self.context.carries:
            yield from self.use(carry.next, f"the next value of {carry.register}", scalar=True)
        for output in self.context.outputs:
            what = f"its output on link {output.link}"
            yield from self.at_end(output.level, [output.value, output.enable], what)
            yield from self.use(output.enable, f"the enable of {what}", scalar=True)
        for tap in self.context.taps:
            what = f"its tap of site {tap.site}"
            operands = [tap.enable, *tap.values]
            yield from self.at_end(tap.level, operands, what)
            if tap.limit is not None and not 0 <= tap.limit <= (
                2**31 if tap.kind == "bounds" else 2**62
            ):
                yield f"{what} cannot have the limit {tap.limit}"
            if tap.kind == "record":
                continue
            if not tap.values or (tap.kind == "bounds" and tap.limit is None):
                yield f"{what} has nothing to check"
            if any(isinstance(o, str) and self.values[o].origin == "read" for o in operands):
                yield f"{what} fires before the access, so it cannot watch what is read"

    def guards(self) -> Iterator[str]:
        access = self.context.access
        for guard in self.context.guards:
            what = f"its guard of site {guard.site}"
            if access is None or access.kind not in ("read", "write", "request"):
                yield f"{what} has no access to check"
            if not 0 <= guard.level <= self.depth or len(guard.places) != self.depth + 1:
                yield f"{what} does not match its {self.depth} counters"

    def at_end(self, level: int, operands: list[nl.Operand], what: str) -> Iterator[str]:
        """Checks operands that are read as an iteration of `level` ends."""
        if not 0 <= level <= self.depth:
            yield f"{what} has level {level}, which it cannot have"
        for operand in operands:
            held = None if level == self.depth else self.depth
            yield from self.use(operand, f"an operand of {what}", level=held)
