"""Printing the course of several apps: a table of those that run, and each one's end."""

import sys
from collections.abc import Sequence

from rich.console import Console
from rich.live import Live
from rich.table import Table
from rich.text import Text

from pir.cli.console import Narrator, figures_text
from pir.flow.gendir.journal import Event
from pir.flow.gendir.status import PASSES, Status
from pir.flow.harness.app_run import Job
from pir.flow.harness.batch import Batch

_STYLES = {"passed": "green", "reused": "cyan", "running": "yellow"}


class LiveTable:
    """An app's events are held back until it ends, so that no two apps' lines mix."""

    def __init__(self, jobs: Sequence[Job], logs: bool) -> None:
        self.jobs = jobs
        self.logs = logs
        self.events: dict[str, list[Event]] = {}
        self.progress: dict[str, str] = {}
        self.ended: list[Status] = []

    def run(self, width: int) -> list[Status]:
        if not sys.stdout.isatty():
            Batch(self.jobs, self._hear, lambda: None).run(width)
            return self.ended
        # Without a thread of its own, which must not be running when the batch forks.
        with Live(console=Console(soft_wrap=True), auto_refresh=False, transient=True) as live:
            Batch(self.jobs, self._hear, lambda: live.update(self._table(), refresh=True)).run(
                width
            )
        return self.ended

    def _hear(self, job: Job, news: Event | Status) -> None:
        name = job.app.name
        events = self.events.setdefault(name, [])
        if isinstance(news, Status):
            self.ended.append(news)
            self._print_end(news, self.events.pop(name))
        elif news.kind == "progress":
            self.progress[name] = news.text
        else:
            self.progress.pop(name, None)
            events.append(news)

    def _print_end(self, status: Status, events: list[Event]) -> None:
        counter = f"[{len(self.ended)}/{len(self.jobs)}]"
        reused = [name for name, result in status.passes.items() if result.reused]
        note = f" (reused {', '.join(reused)})" if reused else ""
        print(
            f"{counter} {status.app} {status.status}  {figures_text(status.row())}{note}".rstrip()
        )
        narrate = Narrator(self.logs)
        for event in events:
            if self.logs or event.kind == "note":
                narrate(event)
            elif event.result:
                for warning in event.result.warnings:
                    print(f"warning: {warning}")
        if status.error:
            print(status.error)

    def _table(self) -> Table:
        failed = sum(status.status != "passed" for status in self.ended)
        caption = f"{len(self.ended)} of {len(self.jobs)} ended, {failed} failed"
        table = Table("app", *PASSES, "", caption=caption, caption_justify="left", box=None)
        for name, events in self.events.items():
            states = dict.fromkeys(PASSES, "")
            for event in events:
                if event.kind == "began":
                    states[event.step] = "running"
                elif event.result:
                    states[event.step] = "reused" if event.result.reused else event.result.status
            cells = [Text(states[step], _STYLES.get(states[step], "red")) for step in PASSES]
            table.add_row(Text(name), *cells, Text(self.progress.get(name, "")))
        return table
