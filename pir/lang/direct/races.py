"""Catches tasks that touch one element of a memory at once, when one of them writes it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from pir.errors import RunError
from pir.lang.direct.scheduler import Scheduler, Task

RACE_CURE = "pass the values through a pir.fifo, or use them afterward"


def race_text(element: str, task: str, writes: bool, other: str, other_writes: bool) -> str:
    does, did = ("writes" if each else "reads" for each in (writes, other_writes))
    return (
        f"task `{task}` {does} `{element}`, which task `{other}` {did} at the same time; "
        f"{RACE_CURE}"
    )


@dataclass(frozen=True)
class Marks:
    """For each element, the numbers of its last writer and of two of its readers.

    The second reader is the last that ran beside a later one. So a task that reads and then
    writes still finds that another has read.
    """

    scheduler: Scheduler
    writer: np.ndarray[Any, Any]
    reader: np.ndarray[Any, Any]
    rival: np.ndarray[Any, Any]
    started: np.ndarray[Any, Any]  # how many tasks had started when it was last written

    @classmethod
    def fresh(cls, scheduler: Scheduler, shape: tuple[int, ...]) -> Marks:
        return cls(scheduler, *(np.zeros(shape, np.int32) for _ in range(4)))

    def through(self, make: Callable[[Any], Any]) -> Marks:
        every = self.writer, self.reader, self.rival, self.started
        return Marks(self.scheduler, *map(make, every))

    def touch(self, index: Any, name: str, writes: bool) -> None:
        task, tasks = self.scheduler.current, self.scheduler.tasks

        def race(other: Task, other_writes: bool) -> RunError:
            is_one = np.ndim(self.writer[index]) == 0 and index is not ...
            element = name + (str(np.ravel(index).tolist()) if is_one else "")
            return RunError(race_text(element, task.name, writes, other.name, other_writes))

        for marks in (self.writer, self.reader, self.rival)[: 3 if writes else 1]:
            for number in _numbers(marks[index]):
                if task.runs_beside(tasks[number]):
                    raise race(tasks[number], marks is self.writer)
        if daemon := task.within_daemon:  # nothing orders it after what is written once it runs
            late = np.asarray(self.started[index]) > daemon.number
            for number in np.unique(np.asarray(self.writer[index])[late]):
                if tasks[number].path[: len(daemon.path)] != daemon.path:
                    raise race(tasks[number], True)
        if writes:
            self.writer[index], self.started[index] = task.number, len(tasks)
            return
        for number in _numbers(self.reader[index]):
            if task.runs_beside(tasks[number]):
                self.rival[index] = np.where(
                    self.reader[index] == number, number, self.rival[index]
                )
        self.reader[index] = task.number


def _numbers(marks: Any) -> list[int]:
    return list(np.unique(marks)) if marks.ndim else [marks]
