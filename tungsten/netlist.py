"""The configuration of a chip: units, the contexts in them, and the links between them.

A context is a nest of counters around a pipeline. With counters 1..n it behaves as

    take the inputs of level 0
    for each iteration of counter 1:
        take the inputs of level 1
        ...
            for each iteration of counter n:
                take the inputs of level n
                run the ops, then the access
                fire the taps and send the outputs of level n
                update the carries
        ...
        fire the taps and send the outputs of level 1
    fire the taps and send the outputs of level 0

One firing goes down this nest and comes back up as far as loops have ended, and there is at most
one per cycle. A firing that finds a loop empty turns back there, without running the ops. A
counted loop ends in the firing of its last iteration. A loop with a `proceed` register or a
carried input cannot look ahead, so it ends in an extra firing that turns back.

Fields named `file`, `line`, `name`, `role`, `loop` and `memory` are labels: they change nothing.
"""

from typing import Literal

from msgspec import Struct, msgpack

from tungsten.arch import Arch

VERSION = 2
LINKS_IN_A_SECTION = 100_000

# The name of a register in the same context, or an immediate word in 0..2**32-1. A register is a
# vector if it is the index of a counter with lanes, an input from a link with lanes, a read with
# lanes, or the result of an op, not a reduction, on a vector. Scalars are broadcast as needed.
Operand = str | int

UnitKind = Literal["pcu", "pmu", "dag", "mc", "host"]
LinkKind = Literal["vector", "scalar", "control"]
Layer = Literal["vector", "scalar", "control", "dynamic"]  # static wires by width, or the routers
Net = Literal["p2p", "static", "dynamic", "hybrid"]
Point = tuple[int, int]

LinkRole = Literal[
    "data",  # a value, going forward
    "carry",  # a value for the next iteration
    "bound",  # a loop's bound or condition
    "token",  # orders two accesses, going forward
    "credit",  # frees a buffer of a multi-buffered scratchpad, or paces a sequential loop
    "recurrence",  # orders an access after one of an earlier iteration that it depends on
    "request",  # addresses for a memory port
    "reply",  # data or acknowledgements from a memory port
    "fifo",  # a FIFO of the user's
    "done",  # tells the host that work has ended
]
ContextRole = Literal[
    "compute",
    "read",  # these two access the scratchpad of their own PMU
    "write",
    "request",  # sends addresses to a port
    "response",  # counts a port's replies, to send tokens
    "port",  # serves requests that were merged upstream
    "put",
    "get",
    "join",  # gathers tokens
    "retime",  # only buffers a stream
]
GuardKind = Literal["defines", "needs", "needs_if_summed", "summed", "owns", "shares"]
RACES = ("owns", "shares")
READS = ("read", "pop", "peek")  # the accesses that write their `data` register


class Record(Struct, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    """The base of everything in a netlist."""


class Port(Record, kw_only=True):
    """The receiving end of a link."""

    link: int
    sink: int = 0  # a position in `Link.sinks`


class Counter(Record, kw_only=True):
    """A loop over Python's `range(start, stop, step)`, in signed words; a zero step is empty.

    It performs iterations `skip`, `skip + stride`, ..., each with the `lanes - 1` after it; lanes
    past the end are off. Only the innermost counter has lanes. Its operands are immediates,
    inputs of outer levels or outer indices, and are read when the loop is entered. `proceed` is
    read before every iteration, and is a carried input or a carry of this level.
    """

    start: Operand = 0
    stop: Operand | None = None  # None: until `proceed` is false, or for ever
    step: Operand = 1
    lanes: int = 1
    skip: int = 0
    stride: int = 1
    enable: Operand = 1  # false: the loop is empty
    proceed: Operand = 1
    index: str | None = None  # the register that holds the index
    first: str | None = None  # the register that holds lane 0's index, as a scalar
    loop: int | None = None


class Input(Record, kw_only=True):
    """Takes an element into `register` as each iteration of `level` begins.

    With `init` it is a carried input: the register is `init` when the loop is entered, and an
    element is taken after each iteration, at the start of the next firing.
    With `enable`, a scalar input or index, it takes nothing and gives 0 when that is false.
    """

    port: Port
    level: int
    register: str | None = None  # None: a token
    init: Operand | None = None
    enable: Operand = 1


class Output(Record, kw_only=True):
    """Sends `value` as each iteration of `level` ends, if the scalar `enable` is true.

    Below the innermost level the value is an immediate, a carry, an input or an index.
    """

    link: int
    level: int
    value: Operand = 1
    enable: Operand = 1


class Part(Record, kw_only=True):
    """What one tile does of an operation that is longer than a tile.

    The op of the first part computes the result, and each later one is a `mov` of it. Nothing but
    the next part may use it until all have taken their stages.
    """

    opcode: str  # of the whole operation
    stages: int
    left: int = 0  # the stages of the later parts


class Op(Record, kw_only=True):
    """Ops take consecutive stages, in order. See `tungsten.ops`."""

    opcode: str
    result: str
    args: list[Operand]
    part: Part | None = None
    file: str = ""
    line: int = 0

    def stages(self, arch: Arch, lanes: int) -> int:
        return self.part.stages if self.part else arch.stages_of(self.opcode, lanes)


class Carry(Record, kw_only=True):
    """A scalar register: `init` on entering the loop of `level`, `next` after each run of the ops.

    `init` is no op's result. All carries change at once. The next firing waits as many cycles as
    there are stages from a carry's first use to the end of the op that makes `next`; for a carry
    that is a counter's `proceed`, that counts from the first stage.
    """

    register: str
    level: int
    init: Operand
    next: Operand
    file: str = ""
    line: int = 0


class Access(Record, kw_only=True):
    """What a context does to memory, after its ops.

    A lane takes part if it is on, `enable` is true in it, and its address is in 0..size-1; the
    others read 0. It reaches word `base + address + size * (n % buffers)`, where n counts the
    iterations of `buffer_level` that have ended. Where lanes write one word, the highest wins.

    `read` and `write` use the PMU's scratchpad, whose bank is the word modulo the number of banks.
    `request` sends those words' numbers and the mask of lanes on `link`, even if the mask is empty.
    `push`, `pop` and `peek` use the PMU's queue number `queue`, and wait until they can.

    With `masked`, `address` is an input that carries requests, and their mask replaces the lanes
    that are on. The context is then a port, with one endless counter.
    """

    kind: Literal["read", "write", "request", "push", "pop", "peek"]
    address: Operand = 0
    data: Operand | None = None  # what is written, or the register that is read into
    enable: Operand = 1
    lanes: int = 1
    dense: bool = False  # the address is lane 0's, and the other lanes follow it
    masked: bool = False
    base: int = 0
    size: int = 1
    buffers: int = 1
    buffer_level: int = 0
    link: int | None = None
    queue: int | None = None
    memory: int | None = None


class Tap(Record, kw_only=True):
    """Watches registers as each iteration of `level` ends, in each lane where `enable` is true.

    `record` keeps the values, up to `limit` times. `assert` stops the run if the first value is
    false, and `bounds` if it is outside 0..limit-1. At the innermost level these two fire before
    the access. A tap uses no stage, port or cycle. Its entries sort into program order by
    (order[0], iteration of counter 1, order[1], ..., order[level]).
    """

    kind: Literal["record", "assert", "bounds"]
    site: int  # tells the reader of the entries which statement this is
    level: int
    values: list[Operand] = []
    enable: Operand = 1
    limit: int | None = None
    dense: bool = False  # of `bounds`: the value is lane 0's, and the other lanes follow it
    order: list[int] = []
    piece: int = 0  # one statement's values may be watched in several contexts
    file: str = ""
    line: int = 0


class Guard(Record, kw_only=True):
    """Checks a context's read, write or request. Like a tap, it uses no stage, port or cycle.

    Guards with one `shadow` compare the addresses of the lanes that take part, within each
    iteration of `level`. `places` puts accesses in order, as `order` does the entries of a tap.

        needs            fails unless an earlier `defines` had the address
        needs_if_summed  the same, but only in the lanes in which a `summed` does find one; the two
                         have different shadows, and differ only in the last of their `places`
        owns             fails if a guard of another `party` has the address, before it or after
        shares           fails if an `owns` of another `party` does

    A failure stops the run. Its words are the address and the site that it conflicts with.
    """

    kind: GuardKind
    shadow: int
    level: int
    party: int = 0  # of two that conflict, the failure has the site of the higher
    places: list[int]
    site: int
    order: list[int] = []
    file: str = ""
    line: int = 0


class Context(Record, kw_only=True):
    """Outputs leave a cycle after a firing or, if it has ops, after all its tile's stages.

    An access to the scratchpad adds that one's latency. Between two stages, a register is taken by
    each carry, and by each input, index or result that is needed later.
    """

    name: str  # unique in the netlist; its module's name
    counters: list[Counter] = []
    inputs: list[Input] = []
    ops: list[Op] = []
    carries: list[Carry] = []
    access: Access | None = None
    outputs: list[Output] = []
    taps: list[Tap] = []
    guards: list[Guard] = []
    role: ContextRole = "compute"
    file: str = ""
    line: int = 0


class Client(Record, kw_only=True):
    """The links on which a memory port is used. Every request gets one reply, in order."""

    request: Port
    data: Port | None = None  # for writes
    reply: int  # the data, or an acknowledgement once later reads will see the write


class Merge(Record, kw_only=True):
    """Shares a memory port between clients, passing one request a cycle, in round-robin order.

    A request passes only when there is room for its reply, and scalar addresses and data are
    broadcast to the port's lanes. It takes a context and a stage of a PCU or PMU.
    """

    name: str
    clients: list[Client]
    request: int
    data: int | None = None
    reply: Port
    file: str = ""
    line: int = 0


class Stream(Record, kw_only=True):
    """An MC's port to DRAM. Addresses count elements of `itemsize` bytes from byte 0."""

    name: str
    client: Client
    lanes: int = 1
    dense: bool = True  # a request holds lane 0's address only
    itemsize: int = 4
    signed: bool = False  # narrow elements are read with their sign extended
    memory: int | None = None
    file: str = ""
    line: int = 0


class Queue(Record, kw_only=True):
    """A FIFO in `depth * lanes` words of a PMU's scratchpad.

    An access moves one element of `lanes` words. If the queue is `packed`, an element is one word,
    and an access moves one for each lane that is enabled, the lowest first. It moves as many in a
    cycle as there are elements or slots, and ends with the last.
    """

    name: str
    base: int
    depth: int
    lanes: int = 1
    packed: bool = False
    memory: int | None = None
    file: str = ""
    line: int = 0


class Table(Record, kw_only=True):
    """Words that a PMU holds from the start. All others start as 0."""

    base: int
    words: list[int]


class Argument(Record, kw_only=True):
    link: int
    index: int  # which of the run's scalar arguments


class Host(Record, kw_only=True):
    """Sends the arguments in cycle 0. The run ends when all results and tokens have come.

    After a run with the status `lingers_after`, the chip comes to rest, and its taps and guards are
    still heard. A context in which a check has failed takes no part in that.

    Where sections take turns, each result then becomes the argument that `keeps` names. The section
    `following` is next, or `otherwise` if the argument `test` is 0. None ends the run.
    """

    arguments: list[Argument] = []
    results: list[Port] = []
    done: list[Port] = []
    lingers_after: Literal["done", "error"] | None = None
    keeps: list[int] = []
    following: int | None = None
    test: int | None = None
    otherwise: int | None = None


class Unit(Record, kw_only=True):
    """What one tile does. A PMU or DAG has integer stages only, and no reductions."""

    name: str
    kind: UnitKind
    contexts: list[Context] = []
    merges: list[Merge] = []
    queues: list[Queue] = []
    tables: list[Table] = []
    stream: Stream | None = None
    host: Host | None = None
    variables: list[str] = []  # the user's names for the memories that it holds or reaches
    pin: Point | None = None  # a task's `at`, in PCU coordinates
    site: Point | None = None  # its tile, once placed
    file: str = ""
    line: int = 0


class Sink(Record, kw_only=True):
    """An input buffer. It takes a port of its unit, even if the link begins in that unit."""

    unit: int  # a position in `Netlist.units`
    depth: int | None = None  # None: the architecture's, which is also the most
    initial: int = 0  # tokens that it holds at the start


class Hop(Record, kw_only=True):
    """A step of a route, into `switch`: from an earlier hop's switch, or from the source tile."""

    switch: Point
    parent: int | None = None  # a position in `Route.hops`; None: the source tile
    channel: int = 0  # which wire or virtual channel it takes from the parent's switch


class Route(Record, kw_only=True):
    """A link's tree of switches, all on static wires of one width or all through routers.

    A static route may leave its source by several corners, and a dynamic one by only one.
    """

    layer: Layer
    hops: list[Hop]
    # For each sink, the hop from whose switch it enters its tile; None if it is in the source.
    exits: list[int | None]

    def steps(self) -> list[tuple[Point, Point]]:
        """The pairs of neighbouring switches that it goes from and to."""
        return [(self.hops[h.parent].switch, h.switch) for h in self.hops if h.parent is not None]

    def switches_to(self, sink: int) -> int:
        """How many switches an element passes on its way to a sink."""
        count = 0
        position = self.exits[sink]
        while position is not None:
            count += 1
            position = self.hops[position].parent
        return count


class Link(Record, kw_only=True):
    """A stream from one output to every sink. An element is `lanes` words and a mask of lanes.

    On every network, a link holds at least one element more than its sink's buffer does.
    """

    id: int  # `Netlist.first_link` plus its position; its module is go<id>
    kind: LinkKind
    source: int  # a position in `Netlist.units`
    sinks: list[Sink]
    lanes: int = 1
    role: LinkRole = "data"
    name: str = ""
    memory: int | None = None
    traffic: float = 1.0  # an estimate of the elements that it carries in a run
    critical: float = 0.0  # an estimate of the cycles that a run loses per cycle of its latency
    route: Route | None = None  # None on p2p, and for a link that stays inside its unit
    file: str = ""
    line: int = 0


class Netlist(Record, kw_only=True):
    version: int
    arch: Arch
    units: list[Unit]
    links: list[Link]
    net: Net = "p2p"
    dram_bytes: int = 0  # the size of the DRAM image
    section: int = 0  # which keeps its links and modules apart from those of the other sections

    @property
    def first_link(self) -> int:
        return self.section * LINKS_IN_A_SECTION

    @property
    def prefix(self) -> str:
        """Of its modules' names."""
        return f"s{self.section}_" if self.section else ""

    def copy(self) -> "Netlist":
        """One that shares no part with this."""
        return msgpack.decode(msgpack.encode(self), type=Netlist)

    def links_by_id(self) -> dict[int, Link]:
        return {link.id: link for link in self.links}

    def load_cycles(self) -> int:
        words = sum(len(table.words) for unit in self.units for table in unit.tables)
        tiles = sum(unit.kind != "host" for unit in self.units)
        return self.arch.load.cycles(tiles, words)
