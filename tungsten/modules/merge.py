"""Shares one memory port between several clients."""

from typing import TYPE_CHECKING, cast

from tungsten import netlist as nl
from tungsten.link import Link, Sink
from tungsten.modules.worker import Worker
from tungsten.runtime import native
from tungsten.runtime.trail import START, Step, Trail

if TYPE_CHECKING:
    from tungsten.modules.wiring import Wiring

DELAY = 2  # as for a context of one stage


class Client:
    def __init__(self, spec: nl.Client, merge: Worker, wiring: "Wiring") -> None:
        self.request = wiring.input(spec.request, merge)
        self.request_cause = merge.cause("input", spec.request.link)
        self.data = wiring.input(spec.data, merge) if spec.data else None
        self.data_cause = merge.cause("input", spec.data.link) if spec.data else self.request_cause
        self.reply = wiring.output(spec.reply, merge)
        self.reply_cause = merge.cause("output", spec.reply)
        self.request_cause.sink = self.request
        self.data_cause.sink = self.data or self.request
        self.owed = 0  # replies that have a slot set aside


class Merge(Worker):
    """In a cycle it passes one reply back and one request on. A firing is either, or both."""

    def __init__(self, spec: nl.Merge, wiring: "Wiring") -> None:
        Worker.__init__(self, spec.name, spec.file, spec.line)
        self.clients = [Client(client, self, wiring) for client in spec.clients]
        self.request = wiring.output(spec.request, self)
        self.request_cause = self.cause("output", spec.request)
        self.data = None if spec.data is None else wiring.output(spec.data, self)
        self.data_cause = self.request_cause
        if spec.data is not None:
            self.data_cause = self.cause("output", spec.data)
        self.reply = wiring.input(spec.reply, self)
        self.reply_cause = self.cause("input", spec.reply.link)
        self.reply_cause.sink, self.request_cause.link = self.reply, self.request
        self.data_cause.link = self.data or self.request
        self.passed = START  # the trail of the latest request
        self.delay = DELAY
        self.element = native.new_words(self.owned, native.VECTOR)
        self.count = len(self.clients)
        self.turn = 0  # the client that is asked first
        # A ring of the clients whose requests are under way. Their reply links bound its length.
        self.length = 1
        for client in self.clients:
            self.length += client.reply.wrap + 1
        self.askers = native.new_ints(self.owned, self.length)
        self.oldest = 0
        self.newest = 0
        self.retry = 0

    def step(self, now: int) -> int:
        self.retry = native.NEVER
        previous = self.blocker
        replied = self.pass_reply(now)
        if not self.pass_request(now) and not replied:
            return self.retry
        self.blocker = previous
        Worker.fire(self, now)
        return now + 1

    def client(self, number: int) -> Client:
        return cast(Client, native.item(self.clients, number))

    def pass_reply(self, now: int) -> bool:
        if self.oldest == self.newest:
            return False
        if self.reply.head > now:
            self.retry = self.reply.arrival()
            return False
        client = self.client(self.askers[self.oldest])
        if self.watched:
            self.note(now, f"reply to client {self.askers[self.oldest]}")
        self.oldest = 0 if self.oldest + 1 == self.length else self.oldest + 1
        client.owed -= 1
        self.forward(now, self.reply, client.reply, self.reply_cause.followed(self.passed, now))
        return True

    def pass_request(self, now: int) -> bool:
        """Also chooses the blocker: a client that has asked, else a reply, else the next client."""
        count = self.count
        if self.oldest == self.newest:
            self.blocker = self.client(self.turn).request_cause
        else:
            self.blocker = self.reply_cause
        for offset in range(count):
            number = self.turn + offset - (count if self.turn + offset >= count else 0)
            client = self.client(number)
            until = self.ready(now, client)
            if until > now:
                self.retry = min(self.retry, until)
                continue
            if self.watched:
                self.note(now, f"request of client {number}")
            self.passed = self.request_trail(now, client)
            self.forward(now, client.request, self.request, self.passed)
            if client.data is not None and self.data is not None:
                self.forward(now, client.data, self.data, self.passed)
            client.owed += 1
            self.askers[self.newest] = number
            self.newest = 0 if self.newest + 1 == self.length else self.newest + 1
            self.turn = 0 if number + 1 == count else number + 1
            return True
        return False

    def ready(self, now: int, client: Client) -> int:
        """Gives a cycle up to `now` if the client's request can pass, else when to look again."""
        if client.request.head > now:
            return client.request.arrival()
        if client.data is not None and client.data.head > now:
            self.blocker = client.data_cause
            return client.data.arrival()
        until = client.reply.vacancy_after(client.owed)
        if until > now:
            self.blocker = self.reply_cause if client.owed else client.reply_cause
            return until
        if self.request.room > now:
            self.blocker = self.request_cause
            return self.request.vacancy()
        if self.data is not None and self.data.room > now:
            self.blocker = self.data_cause
            return self.data.vacancy()
        return now

    def request_trail(self, now: int, client: Client) -> Trail:
        """That of whatever lets a request pass in this cycle and no sooner."""
        if client.request.head == now:
            return client.request_cause.followed(self.passed, now)
        if client.data is not None and client.data.head == now:
            return client.data_cause.followed(self.passed, now)
        if self.request.room == now:
            return self.request_cause.followed(self.passed, now)
        if self.data is not None and self.data.room == now:
            return self.data_cause.followed(self.passed, now)
        if client.reply.vacancy_after(client.owed) == now:
            freed = client.reply.room_trail(client.owed)
            if freed:
                return Step.through(client.reply_cause, freed, now)
        return self.firing.through(self.passed, now)

    def forward(self, now: int, sink: Sink, link: Link, trail: Trail) -> None:
        if sink.link.lanes < link.lanes:
            word = sink.word(0) if sink.link.lanes == 1 else 0
            native.fill(self.element, 0, word, native.VECTOR)
        mask = sink.load(self.element, 0)
        sink.drop(now, trail)
        link.put(now, self.delay, self.element, 0, mask, trail)
