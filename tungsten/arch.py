"""What a chip is made of: the contents of an architecture file."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from tungsten.number_types import WORD_BYTES
from tungsten.ops import OPS

BURST_BYTES = 64

# The ranges are checked whenever an architecture is read, from its own file or from a netlist.
Count = Annotated[int, Meta(ge=0, le=4096)]
Positive = Annotated[int, Meta(ge=1, le=4096)]
Side = Annotated[int, Meta(ge=1, le=256)]
Clocks = Annotated[int, Meta(ge=0, le=1_000_000)]
Bytes = Annotated[int, Meta(ge=64, le=2**28, extra={"unit": "B"})]
EdgeCount = Annotated[int, Meta(ge=1, le=4096, extra={"auto": True})]
Latency = Annotated[int, Meta(ge=0, le=10**9)]
Depth = Annotated[int, Meta(ge=1, le=65536)]
Price = Annotated[float, Meta(ge=0, le=1e9)]
Prices = tuple[Annotated[float, Meta(ge=1e-6, le=1e9)], ...]
AddressField = Literal["channel", "rank", "bank_group", "bank", "row", "column"]


class Spec(Struct, frozen=True, forbid_unknown_fields=True):
    """The base of every section of an architecture file."""


class Ports(Spec, frozen=True):
    """Ports by width. A link may use a port that is wider than it needs."""

    vector: Count
    scalar: Count
    control: Count


class TileSpec(Spec, frozen=True):
    """The resources of one kind of tile. Its contexts share all of them."""

    inputs: Ports
    outputs: Ports
    contexts: Count = 0
    stages: Count = 0
    counters: Count = 0
    registers: Count = 0  # per stage


class SramSpec(Spec, frozen=True):
    """The scratchpad in a PMU. Every element takes a 32-bit word."""

    bytes: Bytes
    banks: Side
    latency: Positive

    @property
    def words(self) -> int:
        return self.bytes // WORD_BYTES


class StaticSpec(Spec, frozen=True):
    """The circuit-switched network."""

    wires: Ports  # between neighbouring switches, in each direction
    hop_latency: Positive
    hop_buffer: Positive


class DynamicSpec(Spec, frozen=True):
    """The packet-switched network. A flit holds one element of any link."""

    virtual_channels: Annotated[int, Meta(ge=1, le=32)]
    channel_flits: Side  # the depth of a virtual channel
    router_stages: Annotated[int, Meta(ge=1, le=16)]
    link_latency: Side  # between routers, for flits and for credits


class NetworkSpec(Spec, frozen=True):
    static: StaticSpec
    dynamic: DynamicSpec
    p2p_latency: Positive


class DramTiming(Spec, frozen=True):
    """JEDEC's parameters, in DRAM clocks. `_s` is between bank groups and `_l` within one."""

    cl: Clocks
    cwl: Clocks
    trcd: Clocks
    trp: Clocks
    tras: Clocks
    trfc: Clocks
    trefi: Clocks  # 0: no refresh
    trrd_s: Clocks
    trrd_l: Clocks
    tfaw: Clocks
    twtr_s: Clocks
    twtr_l: Clocks
    twr: Clocks
    trtp: Clocks
    tccd_s: Clocks
    tccd_l: Clocks
    trtrs: Clocks


class DramPower(Spec, frozen=True):
    """The supply, and JEDEC's currents in mA for each device of a rank."""

    devices: Side
    vdd: Price
    idd0: Price  # opening and closing rows
    idd2n: Price  # standing by, with all rows closed
    idd3n: Price  # with a row open
    idd4r: Price
    idd4w: Price
    idd5: Price  # refreshing


class DramDevice(Spec, frozen=True):
    """One channel: its devices and its controller."""

    tck_ns: Annotated[float, Meta(ge=0.01, le=1000, extra={"unit": "ns"})]
    bus_bits: Literal[16, 32, 64, 128, 256]
    ranks: Literal[1, 2, 4, 8]
    bank_groups: Literal[1, 2, 4, 8]
    banks_per_group: Literal[1, 2, 4, 8, 16]
    row_bytes: Bytes
    timing: DramTiming
    power: DramPower
    dual_command: bool  # a row command and a column command may share a clock
    read_queue: Positive
    write_queue: Positive
    bank_queue: Side
    oldest_first: bool  # of the banks that are ready; or else they take turns
    row_hit_cap: Positive  # the accesses after which a row may close though hits wait
    idle_writes: Count  # more waiting writes than this go as soon as the banks are idle
    write_timeout: Clocks  # the longest that a write gives way to reads
    mapping: tuple[AddressField, ...]  # of a burst's number, least significant first
    hashed: bool  # higher address bits permute the channels, bank groups and banks

    @property
    def burst_clocks(self) -> int:
        """How long a burst holds the data bus, which moves data on both edges of the clock."""
        return BURST_BYTES * 8 // (2 * self.bus_bits)


class DramSpec(Spec, frozen=True):
    tech: str
    channels: Side
    latency: Latency  # chip cycles that every access takes on top
    device: DramDevice | None = None  # None: ideal, with no limit on bandwidth


class LoadSpec(Spec, frozen=True):
    """How the host configures the chip for a section."""

    tile_bytes: Bytes  # for each tile that is used, with its share of the switches
    bytes_per_cycle: Annotated[int, Meta(ge=1, le=2**28)]

    def cycles(self, tiles: int, table_words: int = 0) -> int:
        return -(-(tiles * self.tile_bytes + table_words * WORD_BYTES) // self.bytes_per_cycle)


class TileAreas(Spec, frozen=True):
    unit: Price  # one lane of one stage
    register: Price
    buffer_word: Price
    control: Price  # a context, a counter or a control port


class Areas(Spec, frozen=True):
    pcu: TileAreas
    pmu: TileAreas  # and those of DAGs and MCs, whose registers are a PCU's
    sram_kib: Price
    sram_bank: Price
    channel: Price
    crosspoint_bit: Price
    hop_buffer_bit: Price
    router_bit: Price
    router_slot_bit: Price


class Energies(Spec, frozen=True):
    iadd: Price
    imul: Price
    fadd: Price
    fmul: Price
    logic: Price
    idiv: Price
    fdiv: Price
    function: Price
    stage: Price
    register: Price
    switch_hop: Price
    router_hop: Price
    router_flit: Price
    bank_port: Price
    bank_kib: Prices
    bank_read: Prices
    bank_write: Prices
    switch_clock: Price
    router_clock: Price


class CostSpec(Spec, frozen=True):
    """The prices of a technology. `configs/technology/28nm.yaml` explains each."""

    tech: str
    um2: Areas
    pj: Energies
    static_mw_per_mm2: Price


class Arch(Spec, frozen=True):
    name: str
    clock_hz: Annotated[float, Meta(ge=1e6, le=1e11, extra={"unit": "Hz"})]
    rows: Side
    cols: Side
    pattern: tuple[tuple[Literal["pcu", "pmu"], ...], ...]  # rows of a block that tiles the grid
    dags: EdgeCount  # these two are spread over the west and east edges
    mcs: EdgeCount
    lanes: Literal[1, 2, 4, 8, 16]
    fifo_depth: Depth
    pcu: TileSpec
    pmu: TileSpec
    dag: TileSpec
    mc: TileSpec
    host: TileSpec
    sram: SramSpec
    op_stages: dict[str, Side]  # for every operation but the reductions
    network: NetworkSpec
    mc_buffer: Annotated[int, Meta(ge=16, le=65536)]  # the requests, and bursts, that an MC holds
    load: LoadSpec
    dram: DramSpec
    cost: CostSpec

    @property
    def clock_ghz(self) -> float:
        return self.clock_hz / 1e9

    @property
    def peak_gbps(self) -> float:
        """The most that DRAM can move. Ideal memory is limited only by the MCs."""
        device = self.dram.device
        if device is None:
            return self.mcs * BURST_BYTES * self.clock_ghz
        return self.dram.channels * BURST_BYTES / (device.burst_clocks * device.tck_ns)

    def kind_at(self, x: int, y: int) -> str:
        """The kind of the tile in column x and row y of the grid, counted from the north-west."""
        row = self.pattern[y % len(self.pattern)]
        return row[x % len(row)]

    def tile(self, kind: str) -> TileSpec:
        spec: TileSpec = getattr(self, kind)
        return spec

    def stages_of(self, opcode: str, lanes: int) -> int:
        """The stages that an operation takes in a context of so many lanes."""
        if combines := OPS[opcode].combines:
            return max(1, (lanes - 1).bit_length()) * self.op_stages[combines]
        return self.op_stages[opcode]

    def pipeline_cycles(self, kind: str, used: int) -> int:
        """A cycle for each of the tile's stages if a context uses any, and otherwise one.

        Only a design of version 1 can use more than there are. It passes through them again.
        """
        stages = max(1, self.tile(kind).stages)
        return max(1, -(-used // stages) * stages)
