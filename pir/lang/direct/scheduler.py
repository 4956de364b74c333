"""Runs the tasks of a direct call, and their FIFOs.

Each task has a thread. They take turns in a fixed order, each running until it has to wait, so a
run can be repeated and a debugger sees one task at a time. As free threads they all run at once.
"""

from __future__ import annotations

import ctypes
import sys
import threading
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from queue import SimpleQueue
from types import FrameType
from typing import Any, Literal, NamedTuple

import numpy as np

from pir.errors import Deadlock, RunError
from pir.graph.program.nodes import NOWHERE, Loc, Memory
from pir.lang import library, numbers
from pir.lang.direct.rewrite import is_kernel_code

Operation = Literal["put", "get", "peek"]

_TURN = 4096  # FIFO operations after which a task that has not had to wait gives way
_DAEMONS_LAST_STEPS = 100_000  # daemons that feed each other may never come to rest
_SHOWN_WAITS = 6
_PATIENCE = 1.0  # seconds for a thread to end

_local = threading.local()


class BudgetError(RunError):
    """The direct call was stopped at the limit that its caller set."""


class _Stopped(BaseException):
    """Unwinds a task when the call is over."""


class Blocked(NamedTuple):
    """A task, and what it was waiting for, when nothing could move."""

    task: str
    daemon: bool
    operation: Operation
    loc: Loc
    fifo: Memory
    depth: int
    put: int  # how many elements had been put
    got: int  # how many this task had got; for a `put`, the slowest reader

    def __str__(self) -> str:
        state = f"full at depth {self.depth}" if self.operation == "put" else "empty"
        return (
            f"`{self.task}` waits at line {self.loc.line} to {self.operation}: `{self.fifo.name}` "
            f"(line {self.fifo.loc.line}) is {state}, after {self.put} put and {self.got} got"
        )


class Action(NamedTuple):
    """Something that a task did in a rehearsal: a FIFO operation, or an end of a `parallel`."""

    operation: Operation | Literal["start", "join"]
    queue: Queue | None = None
    readers: Sequence[int] = ()
    tasks: Sequence[Task] = ()


@dataclass(eq=False)
class Task:
    scheduler: Scheduler
    number: int
    name: str
    # For each `parallel` around it, outermost first: which one, and which of its tasks.
    path: tuple[tuple[int, int], ...] = ()
    at: tuple[int, int] | None = None
    daemon: bool = False
    within_daemon: Task | None = None  # the innermost daemon that it is, or is a part of
    done: bool = False
    idle_rounds: int = 0  # iterations of endless loops since its last `get` or `parallel`
    ready: Callable[[], bool] | None = None  # while it is not running: whether it can
    wait: Callable[[], Blocked] | None = None
    gate: SimpleQueue[None] = field(default_factory=SimpleQueue)  # an item lets it run
    thread: threading.Thread | None = None
    history: list[Action] = field(default_factory=list)
    stuck: Blocked | None = None  # after a deadlock

    def runs_beside(self, earlier: Task) -> bool:
        """Whether `earlier` is in the same `parallel` as this task, or in another's daemon."""
        daemon = earlier.within_daemon
        if daemon and self.path[: len(daemon.path)] != daemon.path:
            return True
        for mine, theirs in zip(self.path, earlier.path, strict=False):
            if mine != theirs:
                return mine[0] == theirs[0]
        return False


def kernel_line(frame: FrameType | None) -> Loc:
    """The innermost line of a kernel on a stack."""
    while frame and not is_kernel_code(frame.f_code):
        frame = frame.f_back
    return Loc(frame.f_code.co_filename, frame.f_lineno) if frame else NOWHERE


def current_task() -> Task:
    task: Task = _local.task
    return task


class Scheduler:
    def __init__(
        self, owner: Any, name: str, free: bool, has_fifos: bool, max_steps: int | None
    ) -> None:
        self.owner = owner  # the direct call
        self.free = free
        self.threaded = free or has_fifos  # without FIFOs, no task ever waits for another
        self.max_steps = max_steps
        self.rehearsal = False  # FIFOs are bottomless, and tasks keep their history
        self.steps = 0  # FIFO operations so far
        self.tasks = [Task(self, 0, name)]
        self.waits: list[Blocked] = []
        self.lock = threading.Lock()
        self._live = deque(self.tasks)
        self._running = 1
        self._stopping = False
        self._error: BaseException | None = None

    @property
    def current(self) -> Task:
        return current_task()

    def run(self, main: Callable[[], Any]) -> Any:
        """Runs the kernel's own code, and ends every thread that it starts."""
        outer, _local.task = getattr(_local, "task", None), self.tasks[0]
        try:
            result = main()
            self._let_daemons_rest()
            return result
        except _Stopped:
            assert self._error
            raise self._error from self._error.__cause__
        finally:
            _local.task = outer
            self._end_threads()

    def _let_daemons_rest(self) -> None:
        """So that what they print, trace and assert does not depend on whose turn it was."""
        others = [task for task in self._live if task.number]
        last = self.steps + _DAEMONS_LAST_STEPS

        def resting() -> bool:
            return self.steps > last or all(t.done or (t.ready and not t.ready()) for t in others)

        with self.lock:
            self.wait_until(resting)

    def _end_threads(self) -> None:
        with self.lock:
            self._stopping = True
            threads = [task.thread for task in self._live if task.thread]
            for task in self._live:
                task.gate.put(None)
        for thread in threads:
            thread.join(_PATIENCE)
            if thread.is_alive() and thread.ident:  # it is computing, and may never stop
                stop = ctypes.py_object(_Stopped)
                ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread.ident), stop)
                thread.join(_PATIENCE)

    def parallel(self, calls: Sequence[tuple[library.TaskCall, str, Callable[[], Any]]]) -> None:
        parent, started = self.current, []
        parent.idle_rounds = 0
        with self.lock:
            serial = len(self.tasks)
            for position, (call, name, _) in enumerate(calls):
                path, at = (*parent.path, (serial, position)), call.at or parent.at
                started.append(Task(self, serial + position, name, path, at, call.daemon))
                started[-1].within_daemon = started[-1] if call.daemon else parent.within_daemon
            self.tasks += started
        if not self.threaded:
            for _local.task, (_, _, body) in zip(started, calls, strict=True):
                body()
            _local.task = parent
            return
        with self.lock:
            for task, (_, _, body) in zip(started, calls, strict=True):
                task.ready = lambda: True
                task.thread = threading.Thread(
                    None, self._work, task.name, (task, body), daemon=True
                )
                self._live.append(task)
                task.thread.start()
            self.record(Action("start", tasks=started))
            self.wait_until(lambda: all(task.done or task.daemon for task in started))
            self.record(Action("join", tasks=started))
            if self.free:
                self._dispatch()

    def _work(self, task: Task, body: Callable[[], Any]) -> None:
        _local.task = task
        try:
            task.gate.get()
            if not self._stopping:
                with np.errstate(all="ignore"):
                    body()
                with self.lock:
                    task.done, task.thread = True, None
                    self._live.remove(task)
                    self._running -= 1
                    self._dispatch()
        except _Stopped:
            pass
        except BaseException as error:
            with self.lock:
                task.thread = None
                self._fail(error)

    def _fail(self, error: BaseException) -> None:
        """Wakes the kernel's own thread, which raises the error and ends the others."""
        self._error, self._stopping = self._error or error, True
        self.tasks[0].gate.put(None)

    def wait_until(
        self, ready: Callable[[], bool], wait: Callable[[], Blocked] | None = None
    ) -> None:
        """Called with the lock held."""
        if not ready():
            self._give_way(ready, wait)
        if self._stopping:
            raise _Stopped

    def _give_way(self, ready: Callable[[], bool], wait: Callable[[], Blocked] | None) -> None:
        task = self.current
        task.ready, task.wait = ready, wait
        self._running -= 1
        self._dispatch()
        self.lock.release()
        try:
            task.gate.get()
        finally:
            self.lock.acquire()

    def record(self, action: Action) -> None:
        if self.rehearsal:
            self.current.history.append(action)

    def count_step(self) -> None:
        """Called with the lock held, after each FIFO operation."""
        self.steps += 1
        if self.max_steps is not None and self.steps > self.max_steps:
            raise BudgetError(f"the direct call was stopped after {self.max_steps} FIFO operations")
        if self.free:
            self._dispatch()
        elif self.steps % _TURN == 0:
            self._give_way(lambda: True, None)
        if self._stopping:
            raise _Stopped

    def _dispatch(self) -> None:
        """Wakes the next task that can move or, as free threads, all of them."""
        for _ in range(0 if self._stopping else len(self._live)):
            self._live.rotate(-1)
            task = self._live[0]
            if task.ready and task.ready():
                task.ready = task.wait = None
                self._running += 1
                task.gate.put(None)
                if not self.free:
                    return
        if not self._running and not self._stopping:
            self._fail(self._deadlock())

    def _deadlock(self) -> Deadlock:
        waiting = sorted(self._live, key=lambda task: task.number)
        for task in waiting:
            task.stuck = task.wait() if task.wait else None
        self.waits = [task.stuck for task in waiting if task.stuck]
        likeliest = sorted(self.waits, key=lambda wait: (wait.operation != "put", wait.daemon))
        lines = [str(wait) for wait in likeliest[:_SHOWN_WAITS]]
        if len(likeliest) > _SHOWN_WAITS:
            lines.append(f"and {len(likeliest) - _SHOWN_WAITS} more")
        message = "\n  ".join(["deadlock in the direct call: no task can move", *lines])
        return Deadlock(message, *likeliest[0].loc)


class Queue(library.Fifo):
    """A FIFO that holds exactly `depth` elements for its slowest reader."""

    def __init__(self, scheduler: Scheduler, memory: Memory, depth: int, readers: int) -> None:
        self.scheduler = scheduler
        self.memory = memory
        self.depth = depth
        self.unread: list[deque[Any]] = [deque() for _ in range(readers)]
        self.count = 0  # of elements put

    def __repr__(self) -> str:
        held = " | ".join(", ".join(map(str, items)) for items in self.unread)
        return f"{self.memory.name}: fifo({self.memory.dtype}, {self.depth}) = [{held}]"

    def _has_room(self) -> bool:
        return self.scheduler.rehearsal or max(map(len, self.unread)) < self.depth

    def _wait(
        self, operation: Operation, ready: Callable[[], bool], readers: Sequence[int]
    ) -> None:
        task, loc = self.scheduler.current, kernel_line(sys._getframe())

        def describe() -> Blocked:
            lengths = [len(self.unread[reader]) for reader in readers]
            got = self.count - (max(lengths) if operation == "put" else min(lengths))
            return Blocked(
                task.name, task.daemon, operation, loc, self.memory, self.depth, self.count, got
            )

        self.scheduler.wait_until(ready, describe)

    def put(self, value: Any) -> None:
        value = numbers.cast(value, self.memory.dtype)
        with self.scheduler.lock:
            if not self._has_room():
                self._wait("put", self._has_room, range(len(self.unread)))
            for items in self.unread:
                items.append(value)
            self.count += 1
            self.scheduler.record(Action("put", self))
            self.scheduler.count_step()

    def take(self, readers: Sequence[int], operation: Operation) -> Any:
        """A `get` takes an element for each of `readers`, and gives that of the first."""
        readers = readers[:1] if operation == "peek" else readers
        current_task().idle_rounds = 0
        queues = [self.unread[reader] for reader in readers]
        with self.scheduler.lock:
            if not all(queues):
                self._wait(operation, lambda: all(queues), readers)
            value = queues[0][0]
            if operation == "get":
                for items in queues:
                    items.popleft()
            self.scheduler.record(Action(operation, self, readers))
            self.scheduler.count_step()
        return value
