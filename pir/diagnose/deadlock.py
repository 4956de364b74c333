"""Explains a deadlock in the user's FIFOs and lines."""

from collections.abc import Callable

from pir.diagnose.depths import Cure
from pir.diagnose.finding import Finding, counted, lines_text, listed, suggest_depth
from pir.diagnose.knots import Knot, find_knots
from pir.diagnose.measured import Actor, Measured, Wait, loc_of
from pir.graph.blueprint import MemoryInfo
from pir.graph.program.nodes import Loc

_MOST_TOLD = 6


def explain_deadlock(run: Measured, find_cure: Callable[[], Cure | None]) -> Finding:
    knots = find_knots(run)
    stories = [story for knot in knots if (story := _Story(run, knot)).waits]
    if not stories:
        return _without_fifos(run, knots)
    # A miscount comes first: while it is there, no depth will do.
    stories.sort(key=lambda story: story.has_full_fifo)
    finding = stories[0].finding()
    if stories[0].has_full_fifo and (cure := find_cure()):
        _prescribe(finding, cure, stories[0])
    for other in (story.finding() for story in stories[1:_MOST_TOLD]):
        if other.locs[0] not in finding.locs:
            finding.summary.append(f"Apart from that: {other.summary[0]}")
            finding.locs += other.locs
        finding.edges += other.edges
    return finding


class _Story:
    """A knot, with all but the waits for the user's FIFOs left out."""

    def __init__(self, run: Measured, knot: Knot) -> None:
        self.run = run
        self.is_cycle = bool(knot.cycle)
        path = knot.cycle or knot.lead
        self.waits = [wait for wait in path if run.fifo(wait.on)]
        if self.waits and not self.is_cycle:
            # Daemons only pass a wait on, so the root is the last one that is not a daemon's.
            roots = [wait for wait in self.waits if not self._user(wait).is_daemon]
            path = path[path.index((roots or self.waits)[-1]) :]
            self.waits = [wait for wait in self.waits if wait in path]
        self.edges = [wait.link for wait in path if wait.link is not None]
        self.has_full_fifo = any(wait.for_room for wait in self.waits)

    def finding(self) -> Finding:
        if not self.is_cycle:
            return self._unread() if self.waits[-1].for_room else self._exhausted()
        first = min(self.waits, key=self._suspicion)
        start = self.waits.index(first)
        self.waits = self.waits[start:] + self.waits[:start]
        return self._too_small() if self.has_full_fifo else self._nobody_first()

    def _suspicion(self, wait: Wait) -> tuple[bool, int, bool, int]:
        depth = self._fifo(wait).shape[0] if wait.for_room else 0
        user = self._user(wait)
        return not wait.for_room, depth, user.is_daemon, user.loc.line

    def _too_small(self) -> Finding:
        fifo = self._fifo(self.waits[0])
        full = [loc_of(self._fifo(wait)) for wait in self.waits if wait.for_room]
        headline = f"The FIFO `{fifo.name}` at line {fifo.line} is full, in a cycle of waits:"
        advice = (
            f"Make `{fifo.name}` at line {fifo.line} deeper than {fifo.shape[0]}: it must hold all"
            " that is put before its reader can go on."
        )
        return self._told(headline, full + self._locs(), advice)

    def _nobody_first(self) -> Finding:
        names = listed(f"`{self._fifo(wait).name}`" for wait in self.waits)
        headline = f"Each `get` in a cycle waits for a `put` that comes after another: {names}."
        advice = (
            "No depth cures this. Put an element before the first `get`, or reorder the"
            f" operations at {lines_text(self._locs())}."
        )
        puts = [loc for wait in self.waits for loc in self._partners(wait)]
        return self._told(headline, self._locs() + puts, advice)

    def _exhausted(self) -> Finding:
        root, last = self.waits[0], self.waits[-1]
        puts, sent = self._partners(last), self._counts(last)[0]
        source = f"`{self._fifo(last).name}`"
        ended = f"its producer at {lines_text(puts)} has finished" if puts else "nothing puts there"
        headline = (
            f"Line {self._user(root).loc.line} waits for data that never comes: {source} was"
            f" given {counted(sent, 'element')}, and {ended}."
        )
        get = f"the {self._operation(root)} at line {self._user(root).loc.line}"
        arrived = self._counts(root)[0]
        if arrived == sent:
            cure = f"Make {get} and the `put` into {source} run equally often."
        else:
            cure = (
                f"The daemons between, at {lines_text(self._locs()[1:])}, turn those {sent:,}"
                f" into {arrived:,}: make that as many as {get} takes."
            )
        locs = [self._locs()[0], *puts, *self._locs()]
        return self._told(headline, locs, f"No depth cures this. {cure}")

    def _unread(self) -> Finding:
        root, last = self.waits[0], self.waits[-1]
        gets, taken, fifo = self._partners(last), self._counts(last)[1], self._fifo(last)
        ended = f"its reader at {lines_text(gets)} has finished" if gets else "nothing gets from it"
        headline = (
            f"Line {self._user(root).loc.line} waits for room that never comes: `{fifo.name}` is"
            f" full, and {ended}, after {counted(taken, 'element')}."
        )
        put = f"the `put` at line {self._user(root).loc.line}"
        if root is last:
            advice = f"Make {put} and the `get` from `{fifo.name}` run equally often."
        else:
            advice = (
                f"Make {put}, through the daemons at {lines_text(self._locs()[1:])}, give"
                f" `{fifo.name}` as many elements as are taken from it."
            )
        locs = [self._locs()[0], *gets, loc_of(fifo), *self._locs()]
        return self._told(headline, locs, advice)

    def _told(self, headline: str, locs: list[Loc], advice: str) -> Finding:
        told = [self._describe(wait) for wait in self.waits[:_MOST_TOLD]]
        if len(self.waits) > _MOST_TOLD:
            told.append(f"And so on, through {counted(len(self.waits) - _MOST_TOLD, 'more FIFO')}.")
        return Finding("deadlock", locs, [headline, *told], advice, list(self.edges))

    def _describe(self, wait: Wait) -> str:
        user, fifo = self._user(wait), self._fifo(wait)
        tasks = [self.run.blueprint.loops[loop].task for loop in user.loops]
        who = f", in `{tasks[-1]}`," if tasks and tasks[-1] else ""
        sent, taken = self._counts(wait)
        expected = self._expected(wait)
        of = "" if expected is None else f" of {expected:,} expected"
        if wait.for_room:
            state = f"put into `{fifo.name}`, which is full: {sent:,} sent{of}, {taken:,} taken"
        else:
            verb = self._operation(wait).strip("`")
            state = f"{verb} from `{fifo.name}`, which is empty: {sent:,} sent{of}"
        return f"Line {user.loc.line}{who} waits to {state}."

    def _fifo(self, wait: Wait) -> MemoryInfo:
        fifo = self.run.fifo(wait.on)
        assert fifo
        return fifo

    def _user(self, wait: Wait) -> Actor:
        """The `put` or `get` that waits. A port waits on behalf of one with a request under way."""
        users = self.run.requesters(wait.actor)
        return max(users, key=self._unanswered) if len(users) > 1 else users[0]

    def _unanswered(self, user: Actor) -> int:
        assert user.context and user.context.access and user.context.access.link is not None
        link = user.context.access.link
        (client,) = (c for c in self.run.takers[link][0].clients if c.request.link == link)
        return int(self.run.counters(link)["sent"] - self.run.counters(client.reply)["sent"])

    def _operation(self, wait: Wait) -> str:
        access = wait.actor.context.access if wait.actor.context else None
        return "`peek`" if access and access.kind == "peek" else "`get`"

    def _locs(self) -> list[Loc]:
        return [self._user(wait).loc for wait in self.waits]

    def _partners(self, wait: Wait) -> list[Loc]:
        actors = self.run.awaited(wait)
        if wait.for_room and not self.is_cycle:
            actors = [actor for actor in actors if actor.counters["finished"]] or actors
        return [user.loc for actor in actors for user in self.run.requesters(actor)]

    def _counts(self, wait: Wait) -> tuple[int, int]:
        """The elements sent, and those that the slowest reader has taken."""
        assert wait.on is not None
        counters = self.run.counters(wait.on)
        return counters["sent"], min(sink["taken"] for sink in counters["sinks"])

    def _expected(self, wait: Wait) -> int | None:
        """How many elements the waiting end would put or get, where the arguments decide that."""
        assert wait.on is not None
        if wait.link is not None and wait.for_room:
            return self.run.counters(wait.link).get("expected")
        ends = (self.run.senders if wait.for_room else self.run.takers)[wait.on]
        if wait.link is not None:
            ends = [wait.actor]
        moving = [
            e
            for e in ends
            if not (e.context and e.context.access) or e.context.access.kind != "peek"
        ]
        counts = [self._firings(user) for end in moving for user in self.run.requesters(end)]
        return None if None in counts or not counts else sum(filter(None, counts))

    def _firings(self, user: Actor) -> int | None:
        """From any other link that it uses in every iteration."""
        context = user.context
        assert context
        level, access = len(context.counters), context.access
        if any(each.enable != 1 for each in context.inputs) or (access and access.enable != 1):
            return None
        if access and access.lanes > 1:  # a firing may then move any number of elements
            return None
        if not level:
            return 1
        links = [each.link for each in context.outputs if each.level == level]
        links += [each.port.link for each in context.inputs if each.level == level]
        links += [access.link] if access and access.link is not None else []
        known = (
            self.run.counters(link).get("expected") for link in links if not self.run.fifo(link)
        )
        return next((count for count in known if count is not None), None)


def _prescribe(finding: Finding, cure: Cure, story: _Story) -> None:
    """Puts in what the direct call shows: which depths it needs, or that none will do."""
    locs = [each.loc for each in cure.deepenings]
    if cure.remaining:
        root = next(wait for wait in reversed(cure.remaining) if not wait.daemon)
        finding.locs.insert(0, root.loc)
        finding.summary.insert(
            0,
            f"Even with FIFOs of any depth, line {root.loc.line} waits for data that never comes:"
            f" `{root.fifo.name}` is given {counted(root.put, 'element')}. The chip stops sooner.",
        )
        finding.advice = (
            f"No depth cures this. Make the `{root.operation}` at line {root.loc.line} and the"
            f" `put` into `{root.fifo.name}` run equally often, and in a possible order."
        )
    elif cure.deepenings:
        finding.remedies = [[suggest_depth(d.name, d.loc, d.needed) for d in cure.deepenings]]
        if story.is_cycle:
            # The direct call may need more than the chip did, and the chip's cycle comes first.
            finding.locs[:0] = sorted(locs, key=lambda loc: loc not in finding.locs)
            proof = "That is the least with which the direct call finishes, on any network."
            if not cure.complete:
                proof = "The direct call was too long to follow to its end."
            finding.advice = f"Give {cure.changes}. {proof}"
        else:
            finding.advice += f" Or, to leave the rest unread, give {cure.changes}."
        most = story.run.netlist.arch.sram.words
        if any(each.needed > most for each in cure.deepenings):
            finding.advice += f" But a FIFO on this chip holds {most:,} at most, so work in pieces."


def _without_fifos(run: Measured, knots: list[Knot]) -> Finding:
    """The compiler adds no deadlock, so this is an edited netlist, or a bug."""
    waits = [wait for knot in knots[:1] for wait in knot.cycle or knot.lead[::-1]]
    told = [
        f"{wait.actor.name} (line {wait.actor.loc.line}) waits for {wait.kind}"
        f" {wait.on if wait.link is None else f'go{wait.link}'}."
        for wait in waits[:_MOST_TOLD]
    ]
    return Finding(
        "deadlock",
        [wait.actor.loc for wait in waits] or [run.host.loc],
        ["Nothing can move, and no FIFO of the kernel is involved.", *told],
        "Unless the design was edited, this is a bug in pir; `--opt-level 0` may get around it.",
        [wait.link for wait in waits if wait.link is not None],
    )
