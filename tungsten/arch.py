"""What a chip is made of: the contents of an architecture file."""

from msgspec import Struct

from tungsten.ops import OPS


class Ports(Struct, frozen=True, forbid_unknown_fields=True):
    """Ports by width. A link may use a port that is wider than it needs."""

    vector: int
    scalar: int
    control: int


class TileSpec(Struct, frozen=True, forbid_unknown_fields=True):
    """The resources of one kind of tile. Its contexts share all of them."""

    inputs: Ports
    outputs: Ports
    contexts: int = 0
    stages: int = 0
    counters: int = 0
    registers: int = 0  # per stage


class SramSpec(Struct, frozen=True, forbid_unknown_fields=True):
    """The scratchpad in a PMU. Every element takes a 32-bit word."""

    bytes: int
    banks: int
    latency: int


class Arch(Struct, frozen=True, forbid_unknown_fields=True):
    name: str
    rows: int
    cols: int
    lanes: int
    fifo_depth: int
    pcu: TileSpec
    pmu: TileSpec
    dag: TileSpec
    mc: TileSpec
    host: TileSpec
    sram: SramSpec
    op_stages: dict[str, int]  # the operations that take more than one stage

    def tile(self, kind: str) -> TileSpec:
        spec: TileSpec = getattr(self, kind)
        return spec

    def stages_of(self, opcode: str, lanes: int) -> int:
        """The stages that an operation takes in a context of so many lanes."""
        if OPS[opcode].combines:
            return max(1, (lanes - 1).bit_length())
        return self.op_stages.get(opcode, 1)
