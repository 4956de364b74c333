"""Reads the work of a netlist: a step for each context, and for each client of a memory port.

Buffers that only retime a stream, and merges, become part of the arcs that pass through them.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from itertools import accumulate
from math import isnan, nan, prod
from typing import NamedTuple

from pir.cost import dram
from pir.cost.accesses import bank_turns, bursts
from pir.cost.latency import MERGE_DELAY
from pir.cost.links import way
from pir.cost.samples import Flags, Samples
from pir.cost.work import DRAM, UNKNOWN_TRIPS, Arc, Step, Work
from pir.graph.recursion import deep_recursion
from tungsten.modules.context.register_plan import RegisterPlan
from tungsten.netlist import READS, Client, Context, Merge, Netlist, Port, Stream

_PYTHON_FRAMES = 100_000


class _Sender(NamedTuple):
    step: int
    level: int
    delay: float  # from its firing to the link
    credit_latency: float = 0  # these two are of the buffers that it has passed
    room: float = 0


class _Relay(NamedTuple):
    port: Port
    delay: int
    room: int  # of its queue


class _BankUser(NamedTuple):
    step: Step
    lanes: int
    turns: float  # in an average firing
    active: Flags | None  # in which of the sampled firings it takes any; None: in all


class _End(NamedTuple):
    """A `put` or a `get` of one of the user's FIFOs."""

    step: int
    lanes: int = 1


class Observed(NamedTuple):
    """What a run of the same kernel showed. It serves only where the data decides."""

    iterations: Mapping[int, float] = {}  # at each entry to a source loop, by its label
    turns: Mapping[tuple[int | None, int], float] = {}  # at the banks, by memory and lanes
    burst_share: float = 1  # of the bursts that random addresses would take


def netlist_work(
    netlist: Netlist, arguments: Sequence[int] | None, observed: Observed | None = None
) -> Work:
    """`arguments` are the words of the scalars, if they are known."""
    with deep_recursion(_PYTHON_FRAMES):
        return _Reader(netlist, arguments, observed or Observed()).read()


class _Reader:
    def __init__(
        self, netlist: Netlist, arguments: Sequence[int] | None, observed: Observed
    ) -> None:
        self.netlist, self.arch = netlist, netlist.arch
        self.links, self.observed = netlist.links_by_id(), observed
        self.work = Work([Step([])], [])  # the host, as it sends the arguments
        self.contexts: dict[int, Context] = {}  # by step
        self.senders: dict[int, _Sender] = {}  # by link
        self.relays = dict(self._relays())  # by the link that each sends on
        relayed = {link: relay.port.link for link, relay in self.relays.items()}
        self.samples = Samples(netlist, arguments, relayed, observed.iterations)
        self.merges: dict[int, Merge] = {}  # by the link of their requests
        self.queues: dict[tuple[int, int], tuple[list[_End], list[_End]]] = {}
        self.bank_users: dict[tuple[int, bool], list[_BankUser]] = defaultdict(list)
        self.taken: list[tuple[Port, int, int, bool]] = []  # by which step, at what level, carried
        self.reading_loops: set[int | None] = set()  # the labels of those that read DRAM
        self.alike: dict[Hashable, list[Step]] = defaultdict(list)  # reads of the same bursts
        self.held: dict[tuple[int, int], float] = {}  # the latency of the MC at a link and sink

    def read(self) -> Work:
        units, steps = self.netlist.units, self.work.steps
        for number, unit in enumerate(units):
            self.merges |= {merge.request: merge for merge in unit.merges}
            for context in unit.contexts:
                if context.role not in ("retime", "port"):
                    self._add_context(context, number)
        streams = [(unit.stream, number) for number, unit in enumerate(units) if unit.stream]
        for stream, number in sorted(streams, key=lambda each: each[0].client.data is not None):
            self._add_clients(stream.client, stream, number)
        for number, unit in enumerate(units):
            for server in (context for context in unit.contexts if context.role == "port"):
                request, *data = (taken.port for taken in server.inputs)
                reply = server.outputs[0].link
                client = Client(request=request, data=data[0] if data else None, reply=reply)
                self._add_clients(client, server, number)

        host = next(unit.host for unit in units if unit.host)
        self.senders |= {argument.link: _Sender(0, 0, 0) for argument in host.arguments}
        self.taken += [(port, len(steps), 0, False) for port in host.results + host.done]
        steps.append(Step([]))
        fifos = [*self.queues.values()]
        for port, step, level, is_carry in self.taken:
            self.work.arcs.append(arc := self._arc(port, step, level, is_carry))
            if self.links[port.link].role == "fifo":
                fifos.append(([_End(arc.source)], [_End(step)]))
        self._guess_trips(fifos)
        self._share_banks()
        for readers in self.alike.values():
            for reader in readers:
                reader.loads[DRAM] /= len(readers)
        for (number, queue), (puts, gets) in self.queues.items():
            self.work.arcs += self._through_queue(puts, gets, units[number].queues[queue].depth)
        return self.work

    def _timing(self, context: Context, unit: int) -> tuple[int, int]:
        """The cycles from a firing to its outputs, and to the next firing."""
        kind = self.netlist.units[unit].kind
        if context.carries:
            return RegisterPlan(context, self.links).timing(self.arch, kind)
        in_sram = context.access is not None and context.access.kind != "request"
        delay = self.arch.pipeline_cycles(kind, bool(context.ops))
        return delay + in_sram * self.arch.sram.latency, 1

    def _relays(self) -> Iterator[tuple[int, _Relay]]:
        """Each is one context, or the push and then the pop of a queue."""
        for number, unit in enumerate(self.netlist.units):
            pushes: dict[int, Context] = {}
            for context in (context for context in unit.contexts if context.role == "retime"):
                delay, room, first = self._timing(context, number)[0], 0, context
                if context.access and (queue := context.access.queue) is not None:
                    first = pushes.setdefault(queue, context)
                    delay, room = delay + 1, unit.queues[queue].depth
                for output in context.outputs:
                    yield output.link, _Relay(first.inputs[0].port, delay, room)

    def _add_context(self, context: Context, unit: int) -> None:
        number, (delay, interval) = len(self.work.steps), self._timing(context, unit)
        trips = []
        for counter, (count, is_sure) in zip(
            context.counters, self.samples.trips(context), strict=True
        ):
            if (
                not is_sure
                and counter.loop is not None
                and counter.loop in self.observed.iterations
            ):
                each = self.observed.iterations[counter.loop]
                count = min(1, each) + max(0, each - 1) / counter.stride
            trips.append(nan if count is None else count)
        late = [taken.level for taken in context.inputs if taken.init is not None]
        late += [n for n, counter in enumerate(context.counters, 1) if counter.proceed != 1]
        loops = [counter.loop for counter in context.counters]
        step = Step(trips, loops, interval, late_ends=frozenset(late), unit=unit, name=context.name)
        self.work.steps.append(step)
        self.contexts[number] = context
        if (access := context.access) and access.link is not None:
            self.senders[access.link] = _Sender(number, len(trips), delay)
        elif access:
            self._use_banks(step, context, context, unit)
            self._use_queue(_End(number, access.lanes), context, unit)
        at_banks = step.interval - interval
        for output in context.outputs:
            self.senders[output.link] = _Sender(number, output.level, delay + at_banks)
        self.taken += [(i.port, number, i.level, i.init is not None) for i in context.inputs]

    def _add_clients(
        self, client: Client, server: Stream | Context, unit: int, passed: float = 0
    ) -> None:
        """`passed` is the time there and back from the merge that has this client, if one does."""
        if merge := self.merges.get(client.request.link):
            for port in (client.request, merge.reply):
                link = self.links[port.link]
                passed += way(link, port.sink, self.arch).latency + MERGE_DELAY
            for each in merge.clients:
                self._add_clients(each, server, unit, passed)
            return
        number, asker = len(self.work.steps), self.senders[client.request.link].step
        context, nest = self.contexts[asker], self.work.steps[asker]
        assert context.access
        step = Step(nest.trips, nest.loops, unit=unit, name=server.name)
        self.work.steps.append(step)
        if isinstance(server, Stream):
            addresses = self.samples.addresses(context, in_a_row=True)
            cost = bursts(addresses, server, context.access.size, self.arch)
            step.bursts, step.loads[DRAM] = cost.in_mc, cost.in_channels * self.observed.burst_share
            step.interval = max(1, step.bursts)
            delay = dram.latency(self.arch, client.data is not None) + step.interval - 1
            if not client.data:
                self.reading_loops.update(nest.loops)
                counters = [context.counters[n - 1] for n in self.samples.repeating(context)]
                step.rereading = tuple(counter.loop for counter in counters)
                # Those that start together ask for each burst at once, and share it in its channel.
                waits = any(taken.register is None for taken in context.inputs)
                key = context.access.base, cost.blocks, *step.trips, *(nest.loops if waits else ())
                self.alike[key if addresses.are_known else number].append(step)
            elif passed and self.reading_loops.intersection(nest.loops[-1:]):
                delay += dram.giving_way(self.arch)
        else:
            self._use_banks(step, context, server, unit)
            delay = self._timing(server, unit)[0]
            self._use_queue(_End(number, context.access.lanes), server, unit)
        step.loads[server.name] = step.interval
        # A merge sets room aside for each reply, but an MC holds requests itself.
        holds = isinstance(server, Stream) and not passed
        self.senders[client.reply] = _Sender(
            number, len(step.trips), 0 if holds else passed + delay
        )
        for port in filter(None, (client.request, client.data)):
            self.taken.append((port, number, len(step.trips), False))
            if holds:
                self.held[port.link, port.sink] = delay

    def _use_banks(self, step: Step, asker: Context, server: Context, unit: int) -> None:
        access, banks = asker.access, self.arch.sram.banks
        assert access and server.access
        turns: float = -(-access.lanes // banks)
        active = None
        is_scattered = access.lanes > 1 and not access.dense and server.access.queue is None
        # A part of a divided scratchpad ignores the addresses that it does not hold.
        may_be_part = 2 * access.size * access.buffers > self.arch.sram.words
        if is_scattered or may_be_part or access.enable != 1:
            addresses = self.samples.addresses(asker, in_a_row=False)
            turns, active = bank_turns(addresses, banks), addresses.taking_part.sum(axis=1) > 0
            if is_scattered and not addresses.are_known:
                turns = self.observed.turns.get((access.memory, access.lanes), turns)
        step.interval = max(step.interval, turns)
        self.bank_users[unit, server.access.kind in READS].append(
            _BankUser(step, access.lanes, turns, active)
        )

    def _share_banks(self) -> None:
        """An access waits whole for any bank, so two that cannot lie side by side take turns."""
        banks = self.arch.sram.banks
        for resource, users in self.bank_users.items():
            by_width: dict[int, float] = defaultdict(float)
            for step, lanes, _, _ in users:
                by_width[lanes] += step.firings
            for step, lanes, turns, active in users if len(users) > 1 else ():
                # Two that move from part to part together clash all the way.
                together = (u for u in users if u.step is not step and u.step.trips == step.trips)
                if active is not None and any(_coincide(active, u.active) for u in together):
                    turns /= float(active.mean())
                rivals = sum(count for width, count in by_width.items() if lanes + width > banks)
                rivals -= step.firings * (2 * lanes > banks)
                clashes = min(1, rivals / max(1, step.firings))
                step.loads[resource] = turns * max(clashes, min(1, lanes / banks))

    def _use_queue(self, end: _End, server: Context, unit: int) -> None:
        if server.access and server.access.queue is not None:
            puts, gets = self.queues.setdefault((unit, server.access.queue), ([], []))
            queue, step = (
                self.netlist.units[unit].queues[server.access.queue],
                self.work.steps[end.step],
            )
            step.interval = max(step.interval, 2 * end.lanes / queue.depth)  # in, and then out
            if server.access.kind != "peek":
                (puts if server.access.kind == "push" else gets).append(end)

    def _arc(self, port: Port, target: int, level: int, is_carry: bool) -> Arc:
        link = self.links[port.link]
        sender, (latency, room) = self._sender(port.link), way(link, port.sink, self.arch)
        arc = Arc(sender.step, target, sender.level, level, sender.delay + latency, port=port)
        arc.credit_latency, arc.room = sender.credit_latency + latency, sender.room + room
        arc.initial, arc.is_carry = is_carry or link.sinks[port.sink].initial, is_carry
        arc.is_recurrence = link.role == "recurrence"
        if (port.link, port.sink) in self.held:
            arc.latency += self.held[port.link, port.sink]
            arc.room += self.arch.mc_buffer
        return arc

    def _sender(self, link: int) -> _Sender:
        if link not in self.senders:
            port, delay, held = self.relays[link]
            step, level, earlier, credit, room = self._sender(port.link)
            latency, more = way(self.links[port.link], port.sink, self.arch)
            self.senders[link] = _Sender(
                step, level, earlier + latency + delay, credit + latency, room + more + held
            )
        return self.senders[link]

    def _guess_trips(self, fifos: list[tuple[list[_End], list[_End]]]) -> None:
        """A loop that the data ends, such as a daemon's, is taken to get all that is put."""
        steps = self.work.steps
        open_ended: dict[int | None, list[tuple[Step, int]]] = defaultdict(list)
        for step in steps:
            for level in (level for level, trips in enumerate(step.trips) if isnan(trips)):
                open_ended[step.loops[level]].append((step, level))

        def settle(loop: int | None, trips: float) -> None:
            for step, level in open_ended.pop(loop):
                step.trips[level] = trips

        while open_ended:
            before = len(open_ended)
            for puts, gets in fifos:
                given = sum(map(self._elements, puts))
                if gets and not isnan(given) and isnan(self._elements(gets[0])):
                    step = steps[gets[0].step]
                    loop = step.loops[[*map(isnan, step.trips)].index(True)]
                    each = sum(
                        end.lanes * prod(t for t in steps[end.step].trips if not isnan(t))
                        for end in gets
                    )
                    settle(loop, given / max(1, each))
            if len(open_ended) == before:
                self.work.is_guessed = True
                settle(next(iter(open_ended)), UNKNOWN_TRIPS)

    def _elements(self, end: _End) -> float:
        return self.work.steps[end.step].firings * end.lanes

    def _through_queue(self, puts: list[_End], gets: list[_End], depth: int) -> Iterator[Arc]:
        """Joins each `put` to the `get`s that take its elements, if each runs after the last."""

        def turns(ends: list[_End]) -> list[tuple[_End, float, float]]:
            counts = [*map(self._elements, ends)]
            return list(zip(ends, accumulate(counts, initial=0.0), counts, strict=False))

        steps = self.work.steps
        for put, put_before, given in turns(puts):
            for get, got_before, taken in turns(gets):
                if put_before < got_before + taken and got_before < put_before + given:
                    levels = len(steps[put.step].trips), len(steps[get.step].trips)
                    arc = Arc(put.step, get.step, *levels, 1, 1, depth / put.lanes)
                    arc.initial = max(0, put_before - got_before) / put.lanes * (given == taken)
                    yield arc


def _coincide(active: Flags, other: Flags | None) -> bool:
    if other is None or len(other) != len(active):
        return False
    return bool(2 * (active & other).sum() > active.sum())
