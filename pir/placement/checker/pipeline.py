"""Checks one context: its lanes, operations and registers."""

from collections.abc import Iterator

from tungsten.netlist import Context, Netlist, Operand
from tungsten.ops import OPS


class Pipeline:
    """Follows a context's registers through its stages. `faults` also counts `stages`."""

    def __init__(self, netlist: Netlist, kind: str, context: Context) -> None:
        self.arch = netlist.arch
        self.links = netlist.links
        self.kind = kind
        # Version 1 had other prices, and held carries to a limit of their own.
        self.is_version_1 = netlist.version == 1
        self.context = context
        self.stages = 0
        self.lanes = context.counters[-1].lanes if context.counters else 1
        self.widths: dict[Operand | None, int] = {}  # the lanes of each register
        for counter in context.counters:
            self.widths[counter.index] = counter.lanes
            self.widths[counter.first] = 1
        for taken in context.inputs:
            self.widths[taken.register] = self.links[taken.port.link].lanes
        self.widths.update({carry.register: 1 for carry in context.carries})

    def faults(self) -> Iterator[str]:
        yield from self._counter_faults()
        yield from self._op_faults()
        yield from self._access_faults()
        yield from self._output_faults()
        yield from self._register_faults()

    def _width(self, *operands: Operand) -> int:
        return max((self.widths.get(operand, 1) for operand in operands), default=1)

    def _counter_faults(self) -> Iterator[str]:
        if not 1 <= self.lanes <= self.arch.lanes:
            yield f"has {self.lanes} lanes, and the chip has {self.arch.lanes}"
        if any(counter.lanes != 1 for counter in self.context.counters[:-1]):
            yield "has lanes on a counter that is not the innermost"

    def _op_faults(self) -> Iterator[str]:
        for op in self.context.ops:
            info = OPS.get(op.opcode)
            if info is None or info.arity != len(op.args):
                yield f"has {op.opcode} with {len(op.args)} operands, which no stage can do"
                continue
            for operand in op.args:
                if isinstance(operand, str) and operand not in self.widths:
                    yield f"gives {op.opcode} the register {operand}, which no earlier stage sets"
            width = self._width(*op.args)
            whole = OPS.get(op.part.opcode, info) if op.part else info
            if self.kind != "pcu" and (whole.floating or whole.combines):
                yield f"has {whole.name}, which only a PCU can do"
            if self.kind == "dag" and width > 1:
                yield f"has {op.opcode} on a vector, and a DAG is scalar"
            price = self.arch.stages_of(op.opcode, max(width, self.lanes))
            self.stages += 1 if self.is_version_1 else op.part.stages if op.part else price
            self.widths[op.result] = 1 if info.combines else width

    def _access_faults(self) -> Iterator[str]:
        if (access := self.context.access) is None:
            return
        if not 1 <= access.lanes <= self.arch.lanes:
            yield f"accesses memory with {access.lanes} lanes, and the chip has {self.arch.lanes}"
        if access.buffers < 1:
            yield f"accesses memory with {access.buffers} buffers"
        if self.kind == "dag" and self._width(access.enable) > 1:
            yield "enables its requests by a vector, and a DAG is scalar"
        if access.kind in ("read", "pop", "peek"):
            self.widths[access.data] = access.lanes
        if access.link is not None and not access.dense:
            lanes = self.links[access.link].lanes
            if access.lanes > lanes:
                yield f"sends {access.lanes} addresses at once on a link with {lanes} lanes"

    def _output_faults(self) -> Iterator[str]:
        for output in self.context.outputs:
            link, width = self.links[output.link], self._width(output.value)
            if width > link.lanes:
                yield f"sends {width} lanes on link {link.id}, which has {link.lanes}"
            if link.kind == "control" and isinstance(output.value, int) and output.value > 1:
                yield f"sends {output.value} on link {link.id}, which has one bit"

    def _register_faults(self) -> Iterator[str]:
        context, have = self.context, self.arch.tile(self.kind).registers
        carries = {carry.register for carry in context.carries}
        # Walking back from the last stage: what is needed later, and is already made.
        live: set[Operand | None] = {carry.next for carry in context.carries}
        for output in context.outputs:
            live |= {output.value, output.enable}
        if access := context.access:
            live |= {access.address, access.enable, access.data}
            if access.kind in ("read", "pop", "peek"):
                live.discard(access.data)
        most = 0
        for op in reversed(context.ops[1:]):
            live.discard(op.result)
            live.update(op.args)
            most = max(most, sum(isinstance(name, str) for name in live - carries))
        need = max(most, len(carries)) if self.is_version_1 else most + len(carries)
        if need > have:
            yield (
                f"needs {need} registers between two stages, {len(carries)} of them for carries,"
                f" and has {have}"
            )
