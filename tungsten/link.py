"""Bounded streams between modules.

Each element is stamped with the cycle at which it leaves, and each freed slot with the cycle at
which the producer sees it. So neither end needs the other's clock, and either may be the one that
is ahead. The counters come from the same stamps, so an idle link costs nothing.

An element is kept once, however many sinks it goes to. Each has its own position in the ring.
A *run* is some elements that are sent, or taken, in consecutive cycles. It is booked as one.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

from tungsten.module import Component, Module
from tungsten.runtime import native
from tungsten.runtime.native import Words
from tungsten.runtime.trail import UNMARKED, Trail

LONG_AGO = -(1 << 40)  # when initial tokens left
MARGIN = 4  # the elements or slots that are left, when an end that has fallen behind is woken


class Timing(NamedTuple):
    """The way to one sink. Both latencies are at least 1."""

    latency: int  # from leaving the producer to arriving
    credit_latency: int  # from taking an element to the producer seeing its slot
    capacity: int  # the buffer's depth, and what the wire holds
    initial: int = 0  # tokens that are there from the start


class Sink:
    """The receiving end of a link. A module claims it by setting `consumer`."""

    def __init__(self, link: "Link", timing: Timing, following: "Sink | None") -> None:
        self.link = link
        self.whole: Link | None = link  # the link that counts this as one of its `ends`
        self.consumer: Module | None = None
        self.level = native.NEVER  # of the consumer's loops, if it has any: the one that takes
        self.latency = timing.latency
        self.credit_latency = timing.credit_latency
        self.capacity = timing.capacity
        self.initial = timing.initial
        self.position = -timing.initial  # the number of the next element to take
        self.head = 0 if timing.initial else native.NEVER  # the cycle at which that arrives
        self.next = following  # the link's sinks are chained, for speed
        self.rank: int = 0 if following is None else following.rank + 1  # settles ties
        self.next_seen = 0  # the cycle after that in which its last freed slot is seen
        self.waiting = False
        self.noise = 0  # the seed of its random delays, or 0 for none
        self.last_arrival = -1  # with those

    def add_jitter(self, seed: int) -> None:
        self.noise = seed | 1
        self.link.keeps_every_trail = True

    def arrival(self) -> int:
        """The cycle from which the next element can be read.

        `NEVER` if none has been sent; the consumer is then woken when one arrives.
        """
        self.waiting = self.head == native.NEVER
        return max(self.head, 0)

    def arrival_of(self, number: int) -> int:
        """When an element that has been sent arrives, but for jitter."""
        if number >= self.link.run_start:
            return number + self.link.run_offset + self.latency
        return self.link.stamps[number & self.link.wrap] + self.latency

    def foreseeable(self) -> int:
        """How many elements are there or on their way, with known times. One at least must be."""
        return 1 if self.noise else self.link.sent - self.position

    def run_from(self, now: int, most: int) -> int:
        """How many of `most` foreseeable elements can be taken in a row, if the first can now."""
        # They arrive a cycle apart or more, so if the last is on time, all are.
        last = self.position + most - 1
        if self.position >= self.link.run_start or self.arrival_of(last) < now + most:
            return most
        count = 1
        while self.arrival_of(self.position + count) <= now + count:
            count += 1
        return count

    def word(self, lane: int) -> int:
        """One word of the next element, which must have arrived."""
        return self.link.words[self.link.place(self.position) + lane]

    def mask(self) -> int:
        return self.link.mask_of(self.position)

    def load(self, target: Words, to: int) -> int:
        """Copies the words of the next element into a buffer, and gives its mask."""
        native.copy(target, to, self.link.words, self.link.place(self.position), self.link.lanes)
        return self.mask()

    def trail(self) -> Trail:
        """That of the next element, if its producer gave it one."""
        return self.link.trails[self.position & self.link.wrap]

    def drop(self, now: int, trail: Trail) -> None:
        """Takes the next element, which must have arrived, and gives its slot a trail."""
        self.drop_run(now, 1, trail)

    def drop_run(self, now: int, count: int, trail: Trail) -> None:
        if self.whole is not None:
            self.whole.count_take(now + count - 1, self.head)
        seen, slot = now + self.credit_latency, self.position + self.capacity
        if self.noise:
            seen += self.random_delay(2 * self.position)
        # A producer sends once a cycle, so it cannot wait for a slot that is freed a cycle after
        # the one before it. Such a slot needs no stamp.
        if seen != self.next_seen:
            self.link.stamp_slot(slot, seen << 16 | self.rank, trail)
        self.next_seen = seen + count
        self.position += count
        self.link.limit_has_moved |= slot == self.link.limit
        if self.position == self.link.sent:
            self.head = native.NEVER
            self.link.has_empty_sink = True
        else:
            self.find_head()
        if slot <= self.link.awaited < slot + count:
            self.link.offer_room(seen + self.link.awaited - slot)
        if self.whole is not None and self.whole.watched:
            self.whole.tell_taken(now)

    def find_head(self) -> None:
        self.head = self.arrival_of(self.position)
        if self.noise and self.position >= 0:
            self.head += self.random_delay(2 * self.position + 1)
            self.head = self.last_arrival = max(self.head, self.last_arrival + 1)

    def take(self, now: int) -> list[int]:
        """Takes the next element and gives its words: `drop`, checked, for modules in Python."""
        if self.head > now:
            raise RuntimeError(f"nothing has arrived on {self.link.name} in cycle {now}")
        words = self.link.element(self.position)
        self.drop(now, UNMARKED)
        return words

    def feed(self) -> None:
        """Tells this sink, and those that follow, of a new element if they had none."""
        if self.head == native.NEVER:
            self.find_head()
            if self.waiting and self.consumer is not None:
                self.waiting = False
                Module.wake(self.consumer, self.head)  # through the class, so that it is inlined
        if self.next is not None:
            self.next.feed()

    def limit(self) -> int:
        """The first element that this sink, or one that follows, has no slot for."""
        own = self.position + self.capacity
        return own if self.next is None else min(own, self.next.limit())

    def random_delay(self, event: int) -> int:
        """Mostly 0 to 3 cycles, and one time in 16 up to 63, to upset any reliance on timing."""
        bits = native.next_random(self.noise ^ native.wrap(event))
        bits = native.next_random(bits ^ (bits >> 15))
        return (bits >> 22) & (63 if bits >> 28 == 0 else 3)


class Link(Component):
    """A stream from one producer to every sink. A module claims it by setting `producer`."""

    def __init__(
        self, name: str, lanes: int, timings: Sequence[Timing], file: str = "", line: int = 0
    ) -> None:
        Component.__init__(self, name, file, line)
        if not timings or lanes > native.VECTOR:
            raise ValueError(f"{name} needs a sink, and at most {native.VECTOR} lanes")
        slots = 1
        for timing in timings:
            if min(lanes, timing.latency, timing.credit_latency, timing.capacity) < 1:
                raise ValueError(f"{name} needs lanes, latencies and a capacity of at least 1")
            if not 0 <= timing.initial <= timing.capacity:
                raise ValueError(f"{name} starts with more tokens than it holds")
            slots = max(slots, 1 << (timing.capacity - 1).bit_length())
        self.lanes = lanes
        # Element n is at n & wrap in these rings, and so is the slot that it will need.
        self.wrap = slots - 1
        self.words = native.new_words(self.owned, slots * lanes)
        self.masks = native.new_words(self.owned, slots)
        self.stamps = native.new_ints(self.owned, slots)  # when it leaves
        # The rest of the latest run has no stamps yet. Its element n leaves at `n + run_offset`.
        self.run_start, self.run_offset = 0, LONG_AGO
        self.frees = native.new_ints(self.owned, slots)  # `seen << 16 | rank`, of the last sink
        self.trails = native.new_ints(self.owned, slots)
        self.slot_trails = native.new_ints(self.owned, slots)
        for slot in range(slots - max([timing.initial for timing in timings]), slots):
            self.words[slot * lanes] = self.masks[slot] = 1
            self.stamps[slot] = LONG_AGO
        self.staged = native.new_words(self.owned, lanes)

        self.first = Sink(self, timings[len(timings) - 1], None)
        self.sinks = [self.first]
        for timing in reversed(timings[: len(timings) - 1]):
            self.first = Sink(self, timing, self.first)
            self.sinks.insert(0, self.first)
        self.ends = self.sinks
        self.only_end = self.first  # unless it is a multicast
        self.has_empty_sink = True
        self.keeps_every_trail = True  # or only those that a context can wait for
        self.producer: Module | None = None
        self.level = native.NEVER  # of the producer's loops, if it has any: the one that sends
        self.waiting = False
        self.sent = 0
        self.last_leaves = -1
        self.limit = 0  # every sink has a slot for the elements before this one
        self.limit_has_moved = True
        self.lag = 0  # no slot is seen later than this many cycles after its number
        self.awaited = -1  # an element that has none
        self.promised = 0  # the latest element that the producer has asked for a slot for
        self.alarm = native.NEVER  # an element that wakes a consumer which has fallen behind
        self.room = self.room_for(0)  # the cycle from which the next element can be sent
        self.stall = 0  # covers the cycles up to the last send
        self.valid = 0
        self.valid_until = 0  # `valid` covers the cycles before this one
        # With several ends, that is the start of a window, and these say what is known after it.
        self.is_multicast = len(self.ends) > 1
        self.valid_bits = [0, 0, 0, 0]  # `WINDOW` of them, inside the compiled object

    def end_at(self, ends: list[Sink]) -> None:
        """Makes this the first segment of a longer link, whose counters it keeps."""
        for sink in self.ends:
            sink.whole = None
        self.ends, self.is_multicast = ends, len(ends) > 1
        for sink in ends:
            sink.whole, self.only_end = self, sink

    def vacancy(self) -> int:
        """The cycle from which an element can be sent.

        `NEVER` if a sink is full; the producer is then woken when it sees a free slot.
        """
        self.waiting = self.room == native.NEVER
        return self.room

    def vacancy_after(self, promised: int) -> int:
        """`vacancy`, for a producer that has set some slots aside for earlier elements."""
        self.promised = self.sent + promised
        if self.alarm != native.NEVER and self.promised + MARGIN >= self.true_limit():
            self.ring()
        room = self.room_for(self.promised)
        self.waiting = room == native.NEVER
        return room

    # One end of a link with one sink may fall behind the other, which must keep step.

    def wake_after_slots(self, most: int) -> bool:
        """Lets the producer sleep until several slots are free. False if that is not possible."""
        count = min(most, self.first.capacity - self.first.credit_latency - MARGIN)
        if count < 2 or self.room != native.NEVER or self.first.noise:
            return False
        self.awaited, self.waiting = self.sent + count - 1, True
        return True

    def wake_after_elements(self, most: int) -> bool:
        """The same for the consumer, until several elements have been sent."""
        count = min(most, self.true_limit() - max(self.sent, self.promised) - MARGIN)
        if count < 2 or self.first.head != native.NEVER or self.first.noise:
            return False
        self.alarm, self.first.waiting = self.sent + count - 1, False
        return True

    def ring(self) -> None:
        self.alarm = native.NEVER
        if self.first.consumer is not None:
            Module.wake(self.first.consumer, self.first.consumer.clock.now + 1)

    def room_for(self, number: int) -> int:
        if number >= self.limit and number >= self.true_limit():
            self.awaited = number
            return native.NEVER
        if number + self.lag < self.last_active:  # long free, so its stamp is not worth a read
            return 0
        return self.frees[number & self.wrap] >> 16

    def true_limit(self) -> int:
        if self.limit_has_moved:
            self.limit, self.limit_has_moved = self.first.limit(), False
        return self.limit

    def run_from(self, now: int, most: int) -> int:
        """How many of `most` elements with slots can be sent in a row, if the first can now."""
        if self.sent + self.lag <= now:
            return most
        count = 1
        while count < most and self.frees[(self.sent + count) & self.wrap] >> 16 <= now + count:
            count += 1
        return count

    def room_trail(self, promised: int) -> Trail:
        """That of the slot that `vacancy_after` waits for, from the sink that freed it last."""
        return self.slot_trails[(self.sent + promised) & self.wrap]

    def stamp_slot(self, slot: int, stamp: int, trail: Trail) -> None:
        """What the ring still holds of an earlier slot lies in the past, so it does no harm."""
        if stamp > self.frees[slot & self.wrap]:
            self.frees[slot & self.wrap] = stamp
            self.lag = max(self.lag, (stamp >> 16) - slot)
            self.slot_trails[slot & self.wrap] = trail

    def offer_room(self, seen: int) -> None:
        room = self.room_for(self.awaited)
        if self.awaited == self.sent:
            self.room = room
        if self.waiting and room != native.NEVER and self.producer is not None:
            self.waiting = False
            Module.wake(self.producer, max(room, seen))

    def put(self, now: int, delay: int, source: Words, start: int, mask: int, trail: Trail) -> None:
        """Claims a slot, which must be free, for an element that leaves `delay` cycles later."""
        self.last_leaves = max(now + delay, self.last_leaves + 1)
        self.masks[self.sent & self.wrap] = mask & 0xFFFF
        native.copy(self.words, self.place(self.sent), source, start, self.lanes)
        self.send_run(now, 1, self.last_leaves - now, 0, trail)
        if self.sent > self.alarm:
            self.ring()

    def send_run(self, now: int, count: int, delay: int, lost: int, trail: Trail) -> None:
        """Sends elements that are in the rings already. The last leaves `lost` cycles late."""
        first, last = self.sent, self.sent + count - 1
        if now + delay - first != self.run_offset:
            self.start_run(first, now + delay, trail)
        if lost:
            self.start_run(last, now + delay + count - 1 + lost, trail)
        if self.keeps_every_trail:
            for number in range(first, last + 1):
                self.trails[number & self.wrap] = trail
        self.stall += max(0, self.room - self.last_active - 1)
        self.active += count - (now == self.last_active)
        self.last_active = now + count - 1
        self.sent = last + 1
        self.room = self.room_for(last + 1)
        if self.has_empty_sink:
            self.has_empty_sink = False
            self.first.feed()
        if self.watched:
            self.tell_sent(self.last_active)

    def start_run(self, first: int, leaves: int, trail: Trail) -> None:
        """A context can wait only for the first element of a run, so no other needs a trail."""
        if first > self.run_start:
            self.stamp_run(first)
        self.stamps[first & self.wrap] = leaves
        self.run_start, self.run_offset = first + 1, leaves - first
        self.trails[first & self.wrap] = trail

    def stamp_run(self, end: int) -> None:
        stamps, wrap, offset = self.stamps, self.wrap, self.run_offset
        for number in range(max(self.run_start, end - wrap - 1), end):
            stamps[number & wrap] = number + offset

    def mask_of(self, number: int) -> int:
        return self.masks[number & self.wrap]

    def place(self, number: int) -> int:
        return (number & self.wrap) * self.lanes

    def tell_sent(self, now: int) -> None:
        for probe in self.probes:
            probe.sent(now, self.element(self.sent - 1), self.mask_of(self.sent - 1))

    def tell_taken(self, now: int) -> None:
        for probe in self.probes:
            probe.taken(now)

    def send(self, now: int, words: Sequence[int], mask: int | None = None, delay: int = 0) -> None:
        """`put`, checked, for modules in Python. The mask defaults to the lanes given."""
        if self.room > now or self.last_active == now:
            raise RuntimeError(f"{self.name} has no room for an element in cycle {now}")
        if len(words) > self.lanes or delay < 0:
            raise ValueError(f"{self.name} takes up to {self.lanes} words, and no negative delay")
        native.fill(self.staged, 0, 0, self.lanes)
        for lane, word in enumerate(words):
            self.staged[lane] = native.wrap(int(word))
        lanes_on = native.low_bits(len(words)) if mask is None else mask
        self.put(now, delay, self.staged, 0, lanes_on, UNMARKED)

    def element(self, number: int) -> list[int]:
        start = self.place(number)
        return [self.words[start + lane] for lane in range(self.lanes)]

    def count_take(self, now: int, arrived: int) -> None:
        """Notes the cycles in which a sink held an element. In a window, any sink may be first."""
        if not self.is_multicast:
            self.valid += now + 1 - max(arrived, self.valid_until)
            self.valid_until = now + 1
        else:
            if now - self.valid_until >= native.WINDOW:
                self.open_window(now & -native.WINDOW)
            first = max(arrived - self.valid_until, 0)
            native.set_bits(self.valid_bits, first, now - self.valid_until)

    def open_window(self, start: int) -> None:
        self.valid, self.valid_until = self.valid_before(start), start
        for word in range(native.WINDOW // 64):
            self.valid_bits[word] = 0

    def valid_before(self, cycle: int) -> int:
        """The cycles before this one in which some sink held an element. No take may be later."""
        if not self.is_multicast:
            return self.valid + max(0, cycle - max(self.only_end.head, self.valid_until))
        first = cycle  # from which an element that is still there has been held
        for sink in self.ends:
            first = min(first, max(sink.head, self.valid_until))
        valid = self.valid + cycle - first
        for word in range(native.WINDOW // 64):
            earlier = native.low_bits(min(max(first - self.valid_until - 64 * word, 0), 64))
            valid += native.count_bits(self.valid_bits[word] & earlier)
        return valid

    def stall_before(self, cycle: int) -> int:
        return self.stall + max(0, min(self.room, cycle) - self.last_active - 1)

    def held(self) -> int:
        """The elements that the slowest sink has yet to take, those in flight included."""
        most = 0
        for sink in self.ends:
            most = max(most, self.sent - sink.position)
        return most

    def last_event(self) -> int:
        """The cycle in which the last of its elements and freed slots arrives."""
        last = -1 if self.room == native.NEVER else self.room
        for sink in self.sinks:
            arrives = sink.arrival_of(self.sent - 1) if self.sent else -1
            last = max(last, arrives, sink.last_arrival, sink.next_seen - 1)
        return last

    def report(self, cycle: int) -> dict[str, Any]:
        valid = self.valid_before(cycle)
        stall = self.stall_before(cycle)
        sinks = []
        for sink in self.ends:
            sinks.append(
                {
                    "taken": sink.position + sink.initial,
                    "held": self.sent - sink.position,
                    "full": sink.link.sent - sink.position == sink.capacity,
                    "capacity": sink.capacity,
                }
            )
        return Component.report(self, cycle) | {
            "valid": valid,
            "starve": cycle - valid,
            "ready": cycle - stall,
            "stall": stall,
            "nelem": self.held(),
            "sent": self.sent,
            "full": self.room == native.NEVER,
            "empty": self.held() == 0,
            "sinks": sinks,
        }
