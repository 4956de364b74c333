"""Runs several apps, each in a process of its own, so that one's crash cannot stop another."""

import contextlib
import multiprocessing
import os
import signal
from collections import deque
from collections.abc import Callable, Sequence
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from typing import Any

from pir.flow.gendir.journal import Event
from pir.flow.gendir.status import Status
from pir.flow.harness.app_run import Job, record_crash, run_app

_TICK_SECONDS = 0.25


class Batch:
    """Hands `listener` each job's events, and last its `Status`. `tick` is called between them."""

    def __init__(
        self,
        jobs: Sequence[Job],
        listener: Callable[[Job, Event | Status], None],
        tick: Callable[[], None],
    ) -> None:
        self.waiting = deque(jobs)
        self.listener = listener
        self.tick = tick
        self.running: dict[Any, tuple[Job, BaseProcess]] = {}

    def run(self, width: int) -> None:
        """Ctrl-C stops the running apps, which still write their state, and starts no more."""
        usual = signal.signal(signal.SIGINT, self._interrupt)
        try:
            while self.waiting or self.running:
                while self.waiting and len(self.running) < width:
                    self._start(self.waiting.popleft())
                for pipe in wait(list(self.running), _TICK_SECONDS):
                    self._receive(pipe)
                self.tick()
        finally:
            signal.signal(signal.SIGINT, usual)
            for _, process in self.running.values():
                process.kill()

    def _start(self, job: Job) -> None:
        # A fork keeps the apps that are loaded, which could not be pickled.
        context = multiprocessing.get_context("fork")
        ours, theirs = context.Pipe(duplex=False)
        inherited = [ours, *self.running]
        process = context.Process(target=_work, args=(job, theirs, inherited))
        process.start()
        theirs.close()
        self.running[ours] = job, process

    def _receive(self, pipe: Any) -> None:
        job, process = self.running[pipe]
        try:
            news = pipe.recv()
        except (EOFError, OSError):
            process.join()
            news = record_crash(job, _death(process.exitcode or 0))
        if isinstance(news, Status):
            process.join()
            pipe.close()
            del self.running[pipe]
        self.listener(job, news)

    def _interrupt(self, *signalled: object) -> None:
        self.waiting.clear()
        for _, process in self.running.values():
            if process.pid:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(process.pid, signal.SIGUSR1)


def _work(job: Job, pipe: Connection, inherited: list[Connection]) -> None:
    for other in inherited:
        other.close()
    _interrupt_on_request()

    def send(news: Event | Status) -> None:
        try:
            pipe.send(news)
        except BrokenPipeError:  # the batch was killed
            os._exit(1)

    send(run_app(job, send))


def _interrupt_on_request() -> None:
    """A terminal's Ctrl-C would come twice, directly and through the batch; heeds the second."""

    def interrupt(number: int, frame: Any) -> None:
        handler: Any = signal.getsignal(signal.SIGINT)  # the simulator sets its own
        handler(number, frame)

    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGUSR1, interrupt)


def _death(code: int) -> str:
    cause = f"signal {signal.Signals(-code).name}" if code < 0 else f"exit status {code}"
    return f"the app's process ended with {cause}"
