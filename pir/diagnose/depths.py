"""Finds the smallest FIFO depths with which the direct call finishes.

What a task puts and gets does not depend on any depth. So the call runs once, with bottomless
FIFOs, and its history is then replayed with real ones. Whenever the replay is stuck in a cycle of
waits, a full FIFO on that cycle gets one more slot (Parks's algorithm).
"""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from pir.diagnose.finding import listed
from pir.errors import Deadlock, Error
from pir.graph.program.nodes import Loc
from pir.lang.direct.call import DirectCall
from pir.lang.direct.scheduler import Blocked, Queue, Task

MOST_STEPS = 500_000  # FIFO operations; a few seconds of Python
_PUTTING = -1  # the end of a FIFO that is no reader's

Depths = dict[Queue, int]


class Deepening(NamedTuple):
    name: str
    loc: Loc  # of its `pir.fifo`
    depth: int
    needed: int


class Cure(NamedTuple):
    deepenings: list[Deepening]  # in the order in which the call needs them
    complete: bool  # whether the call was followed to its end; if not, they are lower bounds
    remaining: list[Blocked]  # a deadlock that no depth cures, from its first victim to its root

    @property
    def changes(self) -> str:
        """What to give which FIFO, in words."""
        least = "" if self.complete else "at least "
        changes = [
            f"`{each.name}` at line {each.loc.line} a depth of {least}{each.needed}"
            for each in self.deepenings
        ]
        return listed(changes, most=len(changes))


def declaration(name: str, loc: Loc, sources: Mapping[str, str]) -> tuple[str, Loc]:
    """The same for all the FIFOs that one call makes, in a loop or a list: they share a depth."""
    line = "".join(sources.get(loc.file, "").split("\n")[loc.line - 1 : loc.line])
    return "" if len(re.findall(r"\bfifo\s*\(", line)) == 1 else name, loc


def find_cure(
    kernel: Any,
    args: Sequence[Any],
    params: Mapping[str, Any],
    sources: Mapping[str, str] | None = None,
) -> Cure | None:
    """None if the kernel can no longer be called. The call writes the arrays in `args`."""
    try:
        call = DirectCall(kernel, args, params, max_steps=MOST_STEPS, quiet=True, rehearsal=True)
    except Error:
        return None
    complete = False
    with suppress(Error):
        with suppress(Deadlock):
            call.run()
        complete = True
    history = _History(call.scheduler.tasks, finished=complete and not call.waits)
    declared: dict[tuple[str, Loc], Deepening] = {}
    for queue, needed in history.smallest_depths().items():
        key = declaration(queue.memory.name, queue.memory.loc, sources or {})
        if key not in declared or needed > declared[key].needed:
            declared[key] = Deepening(queue.memory.name, queue.memory.loc, queue.depth, needed)
    return Cure(list(declared.values()), complete, history.remaining())


class _History:
    def __init__(self, tasks: list[Task], finished: bool) -> None:
        self.tasks = tasks
        self.finished = finished
        self.parents: dict[Task, Task] = {}
        # The tasks that use each end of a FIFO, in program order.
        self.users: dict[tuple[Queue, int], dict[Task, None]] = defaultdict(dict)
        self.last_use: dict[tuple[Task, Queue, int], int] = {}
        for task in tasks:
            for position, event in enumerate(task.history):
                self.parents |= dict.fromkeys(event.tasks, task)
                if event.queue:
                    for end in event.readers or [_PUTTING]:
                        self.users[event.queue, end][task] = None
                        self.last_use[task, event.queue, end] = position

    def smallest_depths(self) -> Depths:
        """For the FIFOs that must grow. None of them could be one smaller."""
        depths: Depths = {}
        _Replay(self, depths, grows=True).run()
        # A cycle with several full FIFOs may have been cured by a later growth of another.
        for queue in list(depths) if len(depths) > 1 else ():
            low, high = queue.depth, depths[queue]
            trial = high - 1
            while low < high:
                if _Replay(self, depths | {queue: trial}, grows=False).run():
                    high = trial
                else:
                    low = trial + 1
                trial = (low + high) // 2
            depths[queue] = high
        return {queue: depth for queue, depth in depths.items() if depth > queue.depth}

    def remaining(self) -> list[Blocked]:
        """With bottomless FIFOs, each task that is stuck waits for the one that puts."""
        stuck = {task: task.stuck for task in self.tasks if task.stuck}
        task = next((task for task in stuck if not task.daemon), None)
        chain: list[Blocked] = []
        while task and stuck[task] not in chain:
            chain.append(stuck[task])
            queues = (queue for queue, _ in self.users if queue.memory is chain[-1].fifo)
            putters = (task for queue in queues for task in self.users.get((queue, _PUTTING), ()))
            task = next((putter for putter in putters if putter in stuck), None)
        return chain


class _Replay:
    """Runs a task only when another waits for it, so those that wait are always a chain."""

    def __init__(self, history: _History, depths: Depths, grows: bool) -> None:
        self.history = history
        self.depths = depths
        self.grows = grows
        self.positions = dict.fromkeys(history.tasks, 0)
        self.started = {history.tasks[0]}
        self.put: dict[Queue, int] = defaultdict(int)
        self.got = {queue: [0] * len(queue.unread) for queue, _ in history.users}

    def run(self) -> bool:
        """Whether every task but the daemons gets to the end of its history."""
        return all(self._finish(task) for task in self.history.tasks if not task.daemon)

    def _is_done(self, task: Task) -> bool:
        return self.positions[task] == len(task.history)

    def _finish(self, goal: Task) -> bool:
        chain = [goal]
        while not self._is_done(goal):
            if self._advance(chain[-1]):
                chain = chain[:-1] or chain
                continue
            awaited = self._awaited(chain[-1])
            if awaited and awaited not in chain:
                chain.append(awaited)
                continue
            stuck = chain[chain.index(awaited) :] if awaited else chain[-1:]
            if any(map(self._advance, chain)):  # something further up was freed on the way
                chain = [goal]
            elif not awaited and not self.history.finished:
                return True  # the history ends before the reader's next `get`
            elif not self._grow(stuck):
                return False
        return True

    def _advance(self, task: Task) -> bool:
        """Runs a task until it must wait, and says whether it moved."""
        start = position = self.positions[task]
        while task in self.started and position < len(task.history):
            operation, queue, readers, others = task.history[position]
            if queue is None:
                if operation == "start":
                    self.started.update(others)
                elif not all(other.daemon or self._is_done(other) for other in others):
                    break
            elif operation == "put":
                if self.put[queue] - min(self.got[queue]) >= self.depths.get(queue, queue.depth):
                    break
                self.put[queue] += 1
            elif max(self.got[queue][reader] for reader in readers) == self.put[queue]:
                break
            elif operation == "get":
                for reader in readers:
                    self.got[queue][reader] += 1
            position += 1
        self.positions[task] = position
        return position > start

    def _awaited(self, task: Task) -> Task | None:
        if task not in self.started:
            return self.history.parents[task]
        operation, queue, _, others = task.history[self.positions[task]]
        if queue is None:
            return next(other for other in others if not other.daemon and not self._is_done(other))
        got = self.got[queue]
        end = got.index(min(got)) if operation == "put" else _PUTTING
        users = [
            user
            for user in self.history.users.get((queue, end), ())
            if self.positions[user] <= self.history.last_use[user, queue, end]
        ]
        # Those that have not started, or that wait for their children, lead to the right one.
        return next(iter(users), None)

    def _grow(self, stuck: list[Task]) -> bool:
        events = [task.history[self.positions[task]] for task in stuck if task in self.started]
        full = [event.queue for event in events if event.queue and event.operation == "put"]
        if not full or not self.grows:
            return False
        queue = min(full, key=lambda queue: (queue not in self.depths, queue.depth))
        self.depths[queue] = self.depths.get(queue, queue.depth) + 1
        return True
