"""A netlist under construction, in which every context and merge still has a unit to itself."""

from collections import Counter as Tally
from collections import defaultdict
from collections.abc import Sequence

from pir.cost.loops import LoopTimes
from pir.graph.analysis.affine import Facts
from pir.graph.analysis.scopes import Loops
from pir.graph.counts import CountsBuilder
from pir.graph.program.nodes import Loc, Memory, Program
from pir.graph.units.demand import BankUse
from tungsten.arch import Arch
from tungsten.netlist import (
    Access,
    Context,
    Counter,
    Host,
    Input,
    Link,
    LinkKind,
    LinkRole,
    Output,
    Port,
    Queue,
    Sink,
    Unit,
    UnitKind,
)

HOST = 0
_MOST_RELAYS = 3  # a longer delay takes a PMU


class NetlistBuilder:
    def __init__(self, program: Program, arch: Arch) -> None:
        self.arch = arch
        self.host = Host()
        self.units = [Unit(name="host", kind="host", host=self.host, **program.loc._asdict())]
        self.links: list[Link] = []
        self.times = LoopTimes(Facts(program.body), arch)
        self.counting = CountsBuilder(program)
        self.nests: list[Sequence[Loops]] = []  # by link: it carries an element per iteration
        self.bank_uses: dict[int, list[BankUse]] = defaultdict(list)  # by unit
        self._delay_lines: dict[int, dict[int, Link]] = {}
        self._named: Tally[str] = Tally()

    def name(self, stem: str) -> str:
        self._named[stem] += 1
        return f"{stem}{self._named[stem] - 1}"

    def add_unit(self, kind: UnitKind, loc: Loc) -> int:
        self.units.append(Unit(name=f"u{len(self.units)}", kind=kind, **loc._asdict()))
        return len(self.units) - 1

    def add_link(
        self,
        source: int,
        kind: LinkKind,
        lanes: int,
        role: LinkRole,
        name: str,
        loc: Loc,
        nests: Sequence[Loops],
        memory: Memory | None = None,
        countable: bool = True,
    ) -> Link:
        link = Link(
            id=len(self.links),
            kind=kind,
            source=source,
            sinks=[],
            lanes=lanes,
            role=role,
            name=name,
            memory=memory.label if memory else None,
            traffic=float(sum(map(self.times.firings, nests))),
            critical=1.0,
            **loc._asdict(),
        )
        self.links.append(link)
        self.nests.append(nests)
        if countable:
            self.counting.expect(link.id, nests)
        return link

    def connect(self, link: Link, unit: int, initial: int = 0, depth: int | None = None) -> Port:
        link.sinks.append(Sink(unit=unit, initial=initial, depth=depth))
        return Port(link=link.id, sink=len(link.sinks) - 1)

    def buffered(self, link: Link, room: int) -> Link:
        """The same stream, after buffers that hold `room` more elements.

        A link has one delay line, and each consumer taps it where it has room enough.
        """
        depth = self.arch.fifo_depth
        taps = self._delay_lines.setdefault(link.id, {0: link})
        held = max(held for held in taps if held < room + depth)
        while held < room:
            earlier = taps[held]
            if room - held > _MOST_RELAYS * depth:
                later, held = self._queued(earlier, room - held), room
            else:
                unit = self.add_unit("pcu", Loc(link.file, link.line))
                later = self._continuation(earlier, unit, self._relay(unit, earlier))
                held += depth
            taps[held] = later
        return taps[held]

    def _queued(self, link: Link, room: int) -> Link:
        loc = Loc(link.file, link.line)
        unit = self.add_unit("pmu", loc)
        # Words are cheap, and DRAM may be slower than was guessed.
        depth = min(4 * room, self.arch.sram.words // link.lanes)
        queue = Queue(
            name=self.name("queue"), base=0, depth=depth, lanes=link.lanes, **loc._asdict()
        )
        self.units[unit].queues.append(queue)
        self.bank_uses[unit] = [BankUse(w, link.lanes, int(link.traffic)) for w in (True, False)]
        writer, reader = self._relay(unit, link), self._relay(unit, None)
        writer.access = Access(kind="push", data="x", lanes=link.lanes, queue=0)
        reader.access = Access(kind="pop", data="x", lanes=link.lanes, queue=0)
        return self._continuation(link, unit, reader)

    def _relay(self, unit: int, link: Link | None) -> Context:
        context = Context(name=self.name("retime"), role="retime", counters=[Counter()])
        context.file, context.line = self.units[unit].file, self.units[unit].line
        if link is not None:
            context.inputs.append(Input(port=self.connect(link, unit), level=1, register="x"))
        self.units[unit].contexts.append(context)
        return context

    def _continuation(self, link: Link, unit: int, sender: Context) -> Link:
        loc = Loc(link.file, link.line)
        later = self.add_link(
            unit,
            link.kind,
            link.lanes,
            link.role,
            link.name,
            loc,
            self.nests[link.id],
            countable=link.id in self.counting.counts.links,
        )
        later.memory = link.memory
        sender.outputs.append(Output(link=later.id, level=1, value="x"))
        return later
