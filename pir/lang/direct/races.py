"""Catches tasks that touch one element of a memory at once, when one of them writes it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from pir.errors import RunError
from pir.lang.direct.scheduler import Scheduler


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

    @classmethod
    def fresh(cls, scheduler: Scheduler, shape: tuple[int, ...]) -> Marks:
        return cls(scheduler, *(np.zeros(shape, np.int32) for _ in range(3)))

    def view(self, index: Any) -> Marks:
        return Marks(self.scheduler, self.writer[index], self.reader[index], self.rival[index])

    def touch(self, index: Any, name: str, writes: bool) -> None:
        task, tasks = self.scheduler.current, self.scheduler.tasks
        for marks in (self.writer, self.reader, self.rival)[: 3 if writes else 1]:
            for number in _numbers(marks[index]):
                if task.runs_beside(tasks[number]):
                    element = "" if index is ... else str(np.ravel(index).tolist())
                    raise RunError(
                        f"task `{task.name}` {'writes' if writes else 'reads'} `{name}{element}`, "
                        f"which task `{tasks[number].name}` "
                        f"{'writes' if marks is self.writer else 'reads'} at the same "
                        "time; pass the values through a pir.fifo, or use them afterward"
                    )
        if writes:
            self.writer[index] = task.number
            return
        for number in _numbers(self.reader[index]):
            if task.runs_beside(tasks[number]):
                self.rival[index] = np.where(
                    self.reader[index] == number, number, self.rival[index]
                )
        self.reader[index] = task.number


def _numbers(marks: Any) -> list[int]:
    return list(np.unique(marks)) if marks.ndim else [marks]
