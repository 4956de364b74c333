"""Bounded streams between modules.

Each element is stamped with the cycle at which it arrives, and each freed slot with the cycle at
which the producer sees it. Both lie in the future, so the order of modules within a cycle does not
matter. The counters come from the same stamps, so an idle link costs nothing.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

from tungsten.module import Component, Module
from tungsten.runtime import native
from tungsten.runtime.native import Words
from tungsten.runtime.probe import Probe
from tungsten.runtime.trail import Marks, Trail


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
        self.latency = timing.latency
        self.credit_latency = timing.credit_latency
        self.capacity = timing.capacity
        self.initial = timing.initial
        self.position = -timing.initial  # the number of the next element to take
        self.head = 0 if timing.initial else native.NEVER  # the cycle at which that arrives
        self.wrap = link.wrap
        # Entry n & wrap is `arrival << 16 | mask` until element n is taken, and after that the
        # cycle at which its slot is seen to be free.
        self.stamps = native.new_ints(link.owned, link.wrap + 1)
        for number in range(-timing.initial, 0):
            self.stamps[number & self.wrap] = 1
        self.next = following  # the link's sinks are chained, for speed
        self.marked: Trail | None = None  # the trail of the slots from `marked_from` on
        self.marked_from = 0
        self.marks = Marks(link.wrap + 1)
        self.last_arrival = -1
        self.waiting = False
        self.noise = 0  # the seed of its random delays, or 0 for none

    def add_jitter(self, seed: int) -> None:
        self.noise = seed | 1
        self.link.take_no_short_cuts()

    def arrival(self) -> int:
        """The cycle from which the next element can be read.

        `NEVER` if none has been sent; the consumer is then woken when one arrives.
        """
        self.waiting = self.head == native.NEVER
        return self.head

    def word(self, lane: int) -> int:
        """One word of the next element, which must have arrived."""
        return self.link.words[self.link.place(self.position) + lane]

    def mask(self) -> int:
        return self.stamps[self.position & self.wrap] & 0xFFFF

    def load(self, target: Words, to: int) -> int:
        """Copies the words of the next element into a buffer, and gives its mask."""
        self.copy_words(target, to)
        return self.mask()

    def copy_words(self, target: Words, to: int) -> None:
        native.copy(target, to, self.link.words, self.link.place(self.position), self.link.lanes)

    def trail(self) -> Trail | None:
        """That of the next element, if its producer marked it."""
        if self.position >= self.link.marked_from:
            return self.link.marked
        return self.link.marks.of(self.position)

    def has_latest_trail(self, now: int) -> bool:
        """Whether the next element's trail is the link's `marked`, and has no sample due."""
        if self.position < self.link.marked_from or self.link.marked is None:
            return False
        return now <= self.link.marked.until

    def has_ample_room(self) -> bool:
        """Whether nobody can come to wait for the next slot, so that freeing it tells nobody."""
        return self.link.sent - self.position < self.link.ample

    def mark(self, trail: Trail | None) -> None:
        """Gives a trail to the slots that are freed from now on."""
        if trail is not self.marked and not self.has_ample_room():
            slot = self.position + self.capacity
            self.marks.write(max(self.marked_from, slot - self.credit_latency), slot, self.marked)
            self.marked = trail
            self.marked_from = slot

    def drop(self, now: int) -> None:
        """Takes the next element, which must have arrived."""
        seen = now + self.credit_latency
        if self.noise:
            seen += self.random_delay(2 * self.position)
        if self.whole is not None:
            self.whole.count_take(now, self.head)
        self.free_slot(seen)
        if self.link.room == native.NEVER or self.link.waiting:
            self.link.slot_freed(seen)
        if self.whole is not None and self.whole.watched:
            self.whole.tell_taken(now)

    def drop_with_ample_room(self, now: int) -> None:
        self.link.count_take(now, self.head)
        self.free_slot(now + self.credit_latency)

    def free_slot(self, seen: int) -> None:
        self.position = position = self.position + 1
        self.stamps[(position - 1) & self.wrap] = seen
        if position == self.link.sent:
            self.head = native.NEVER
        else:
            self.head = self.stamps[position & self.wrap] >> 16

    def take(self, now: int) -> list[int]:
        """Takes the next element and gives its words: `drop`, checked, for modules in Python."""
        if self.head > now:
            raise RuntimeError(f"nothing has arrived on {self.link.name} in cycle {now}")
        words = self.link.element(self.position)
        self.drop(now)
        return words

    def deliver(self, number: int, leaves: int, mask: int) -> None:
        """Stamps an element that the link is sending, here and at the sinks that follow."""
        arrives = leaves + self.latency
        if self.noise:
            arrives += self.random_delay(2 * number + 1)
        self.stamp(number, arrives, mask)
        if self.next is not None:
            self.next.deliver(number, leaves, mask)

    def stamp(self, number: int, arrives: int, mask: int) -> None:
        arrives = max(arrives, self.last_arrival + 1)
        self.last_arrival = arrives
        self.stamps[number & self.wrap] = arrives << 16 | mask
        if self.head == native.NEVER:
            self.head = arrives
            if self.waiting and self.consumer is not None:
                self.waiting = False
                Module.wake(self.consumer, arrives)  # through the class, so that it is inlined

    def oldest(self) -> int:
        """The first element that this sink, or one that follows, has yet to take."""
        return self.position if self.next is None else min(self.position, self.next.oldest())

    def room_seen(self, number: int) -> int:
        """The latest `slot_seen` of this sink and those that follow."""
        seen = self.slot_seen(number)
        return seen if self.next is None else max(seen, self.next.room_seen(number))

    def slot_seen(self, number: int) -> int:
        """The cycle from which the producer sees room here for an element not yet sent."""
        spare = self.position + self.capacity - number
        if spare <= 0:
            return native.NEVER
        if spare > self.credit_latency + 1 and not self.noise:
            return 0  # it was freed so many elements ago that there is no need to look
        return self.stamps[(number - self.capacity) & self.wrap]

    def freed_trail(self, number: int, seen: int) -> Trail | None:
        """That of a slot, at the first sink from this one on whose `slot_seen` is `seen`."""
        if self.next is None or self.slot_seen(number) == seen:
            return self.marked if number >= self.marked_from else self.marks.of(number)
        return self.next.freed_trail(number, seen)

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
            while slots < timing.capacity:
                slots *= 2
        self.lanes = lanes
        self.wrap = slots - 1
        # The ring of words is only as long as it has needed to be, so as to stay in the cache.
        self.used_wrap = self.wrap if any(timing.initial for timing in timings) else 0
        self.words = native.new_words(self.owned, (self.used_wrap + 1) * lanes)
        for timing in timings:
            for slot in range(slots - timing.initial, slots):
                self.words[slot * lanes] = 1
        self.staged = native.new_words(self.owned, lanes)
        self.marked: Trail | None = None  # the trail of the elements from `marked_from` on
        self.marked_from = 0
        self.marks = Marks(slots)
        # While it holds fewer elements than `ample`, the producer cannot come to wait for a slot.
        self.ample = min([timing.capacity - timing.credit_latency - 2 for timing in timings])
        self.first = Sink(self, timings[len(timings) - 1], None)
        self.sinks = [self.first]
        for timing in reversed(timings[: len(timings) - 1]):
            self.first = Sink(self, timing, self.first)
            self.sinks.insert(0, self.first)
        self.ends = self.sinks
        self.multicast = len(self.ends) > 1
        self.update_direct()
        self.producer: Module | None = None
        self.waiting = False
        self.sent = 0
        self.valid = 0
        self.valid_until = 0  # `valid` covers the cycles before this one
        self.stall = 0  # covers the cycles up to the last send
        self.room = self.first.room_seen(0)  # the cycle from which the next element can be sent

    def end_at(self, ends: list[Sink]) -> None:
        """Makes this the first segment of a longer link, whose counters it keeps."""
        for sink in self.ends:
            sink.whole = None
        self.ends = ends
        self.multicast = len(ends) > 1
        self.take_no_short_cuts()
        for sink in ends:
            sink.whole = self
            sink.link.take_no_short_cuts()

    def take_no_short_cuts(self) -> None:
        """Makes every element go the way that it would if the link were nearly full."""
        self.ample = 0
        self.update_direct()

    def update_direct(self) -> None:
        """Below `direct` there is ample room, the ring is long enough, and one sink to look at."""
        self.direct = min(self.ample, self.used_wrap + 1) if self.first.next is None else 0

    def watch(self, probe: Probe) -> None:
        Component.watch(self, probe)
        self.take_no_short_cuts()

    def vacancy(self) -> int:
        """The cycle from which an element can be sent.

        `NEVER` if a sink is full; the producer is then woken when it sees a free slot.
        """
        self.waiting = self.room == native.NEVER
        return self.room

    def vacancy_after(self, promised: int) -> int:
        """`vacancy`, for a producer that has set some slots aside for earlier elements."""
        room = self.first.room_seen(self.sent + promised)
        self.waiting = room == native.NEVER
        return room

    def room_trail(self, promised: int) -> Trail | None:
        """That of the slot that `vacancy_after` waits for, from the sink that freed it last."""
        number = self.sent + promised
        return self.first.freed_trail(number, self.first.room_seen(number))

    def mark(self, trail: Trail | None) -> None:
        """Gives a trail to the elements that are sent from now on."""
        if trail is not self.marked:
            self.end_mark()
            self.marked = trail

    def end_mark(self) -> None:
        """Writes down the trail of the elements on their way, so that `marked` can change."""
        oldest = self.first.oldest()
        if oldest < self.sent:
            self.marks.write(max(self.marked_from, oldest), self.sent, self.marked)
        self.marked_from = self.sent

    def put(self, now: int, delay: int, source: Words, start: int, mask: int) -> None:
        """Claims a slot, which must be free, for an element that leaves `delay` cycles later."""
        number = self.sent
        if number - self.first.position < self.direct and not self.room:
            self.store(now, source, start)
            self.first.stamp(number, now + delay + self.first.latency, mask & 0xFFFF)
        else:
            self.put_with_care(now, delay, source, start, mask)

    def put_with_care(self, now: int, delay: int, source: Words, start: int, mask: int) -> None:
        number = self.sent
        held = number - self.first.oldest()
        if held > self.used_wrap:
            self.widen()
        if self.room > self.last_active + 1:
            self.stall += self.room - self.last_active - 1
        self.store(now, source, start)
        self.first.deliver(number, now + delay, mask & 0xFFFF)
        self.room = 0 if held < self.ample else self.first.room_seen(number + 1)
        if self.watched:
            self.tell_sent(now, mask)

    def store(self, now: int, source: Words, start: int) -> None:
        self.active += now != self.last_active
        self.last_active = now
        self.sent = sent = self.sent + 1
        native.copy(self.words, self.place(sent - 1), source, start, self.lanes)

    def place(self, number: int) -> int:
        return (number & self.used_wrap) * self.lanes

    def widen(self) -> None:
        """Doubles the ring of words. Each element then lies in one of its two copies."""
        half = (self.used_wrap + 1) * self.lanes
        words = native.new_words(self.owned, 2 * half)
        native.copy(words, 0, self.words, 0, half)
        native.copy(words, half, self.words, 0, half)
        self.words = words
        self.used_wrap = 2 * self.used_wrap + 1
        self.update_direct()

    def tell_sent(self, now: int, mask: int) -> None:
        for probe in self.probes:
            probe.sent(now, self.element(self.sent - 1), mask)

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
        self.put(now, delay, self.staged, 0, native.low_bits(len(words)) if mask is None else mask)

    def element(self, number: int) -> list[int]:
        start = self.place(number)
        return [self.words[start + lane] for lane in range(self.lanes)]

    def slot_freed(self, seen: int) -> None:
        self.room = self.first.room_seen(self.sent)
        if self.waiting and self.room != native.NEVER and self.producer is not None:
            self.waiting = False
            Module.wake(self.producer, max(self.room, seen))

    def count_take(self, now: int, arrived: int) -> None:
        """Counts the cycles up to this one in which some sink held an element."""
        if arrived > self.valid_until and self.multicast:
            arrived = self.first_arrival()
        self.valid += now + 1 - max(arrived, self.valid_until)
        self.valid_until = now + 1

    def first_arrival(self) -> int:
        first = native.NEVER
        for sink in self.ends:
            first = min(first, sink.head)
        return first

    def held(self) -> int:
        """The elements that the slowest sink has yet to take, those in flight included."""
        most = 0
        for sink in self.ends:
            most = max(most, self.sent - sink.position)
        return most

    def report(self, cycle: int) -> dict[str, Any]:
        valid = self.valid + max(0, cycle - max(self.first_arrival(), self.valid_until))
        stall = self.stall + max(0, min(self.room, cycle) - self.last_active - 1)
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
