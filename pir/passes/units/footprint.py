"""What each unit of a netlist needs of a tile, and which kinds of tile could be it."""

from collections.abc import Iterable
from dataclasses import dataclass

from pir.graph.units.demand import Demand, registers_used, stages_used, widths
from tungsten.arch import Arch
from tungsten.netlist import READS, Context, LinkKind, Netlist, Operand, Unit, UnitKind
from tungsten.ops import OPS


@dataclass(frozen=True)
class Footprint:
    demand: Demand
    kinds: tuple[UnitKind, ...]  # the tiles that can do its operations, whatever their size

    def __add__(self, other: "Footprint") -> "Footprint":
        return Footprint(
            self.demand + other.demand, tuple(k for k in self.kinds if k in other.kinds)
        )

    def fitting(self, arch: Arch) -> list[UnitKind]:
        return [kind for kind in self.kinds if self.demand.fits(arch, kind)]


def footprints(netlist: Netlist) -> list[Footprint]:
    inputs: list[list[LinkKind]] = [[] for _ in netlist.units]
    outputs: list[list[LinkKind]] = [[] for _ in netlist.units]
    for link in netlist.links:
        outputs[link.source].append(link.kind)
        for sink in link.sinks:
            inputs[sink.unit].append(link.kind)
    return [
        Footprint(
            Demand(
                contexts=len(unit.contexts) + len(unit.merges),
                stages=stages_used(unit, netlist.arch),
                counters=sum(len(context.counters) for context in unit.contexts),
                words=words(unit),
                inputs=widths(inputs[number]),
                outputs=widths(outputs[number]),
                registers=max(map(_registers, unit.contexts), default=0),
            ),
            _kinds(unit, has_vectors="vector" in (*inputs[number], *outputs[number])),
        )
        for number, unit in enumerate(netlist.units)
    ]


def words(unit: Unit) -> int:
    """The scratchpad words up to the last that the unit uses."""
    accesses = [c.access for c in unit.contexts if c.access and c.access.kind in ("read", "write")]
    ends = [access.base + access.size * access.buffers for access in accesses]
    ends += [queue.base + queue.depth * queue.lanes for queue in unit.queues]
    return max(ends, default=0)


def _registers(context: Context) -> int:
    def named(operands: Iterable[Operand | None]) -> set[str]:
        return {operand for operand in operands if isinstance(operand, str)}

    last = named(carry.next for carry in context.carries)
    last |= named(each for sent in context.outputs for each in (sent.value, sent.enable))
    if access := context.access:
        last |= named([access.address, access.enable, access.data])
        last -= named([access.data] if access.kind in READS else [])
    ops = [(op.result, named(op.args)) for op in context.ops]
    return registers_used(ops, last, [carry.register for carry in context.carries])


def _kinds(unit: Unit, has_vectors: bool) -> tuple[UnitKind, ...]:
    if unit.kind in ("host", "mc") or words(unit):
        return (unit.kind,)
    ops = [OPS[(op.part or op).opcode] for context in unit.contexts for op in context.ops]
    if unit.pin or any(op.floating or op.combines for op in ops):
        return ("pcu",)
    if has_vectors or unit.merges or any(map(_uses_lanes, unit.contexts)):
        return "pcu", "pmu"
    return "pcu", "pmu", "dag"


def _uses_lanes(context: Context) -> bool:
    innermost = context.counters[-1] if context.counters else None
    return innermost is not None and innermost.lanes > 1 and innermost.index is not None
