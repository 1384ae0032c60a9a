"""A progress bar on the terminal, for work that turns out to take a while."""

import sys
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

DELAY_SECONDS = 2.0
Item = TypeVar("Item")
_showing = threading.Lock()


class _Task:
    def __init__(self, title: str, total: int | None) -> None:
        self.title, self.total, self.done = title, total, 0
        self.started = time.monotonic()
        self.bar: Any = None

    def show(self) -> None:
        from rich import progress
        from rich.console import Console

        console = Console(stderr=True)
        if not console.is_interactive:
            return
        bar = progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            *([] if self.total is None else [progress.MofNCompleteColumn()]),
            progress.TimeElapsedColumn(),
            console=console,
            transient=True,
            # Standard output may be a file or a pipe, and must not be drawn into the terminal.
            redirect_stdout=False,
        )
        bar.add_task(self.title, total=self.total, completed=self.done)
        bar.tasks[0].start_time = self.started
        bar.start()
        self.bar = bar
        self._update()  # steps may have ended while the bar was being made

    def advance(self) -> None:
        self.done += 1
        self._update()

    def _update(self) -> None:
        if self.bar is not None:
            self.bar.update(self.bar.task_ids[0], completed=self.done)


@contextmanager
def working(title: str, total: int | None = None) -> Iterator[_Task]:
    """Only the outermost piece of work shows a bar."""
    task = _Task(title, total)
    if not (sys.stderr and sys.stderr.isatty() and _showing.acquire(blocking=False)):
        yield task
        return
    timer = threading.Timer(DELAY_SECONDS, task.show)
    timer.start()
    try:
        yield task
    finally:
        timer.cancel()
        timer.join()
        if task.bar is not None:
            task.bar.stop()
        _showing.release()


def tracked(items: Iterable[Item], title: str, total: int) -> Iterator[Item]:
    with working(title, total) as task:
        for item in items:
            yield item
            task.advance()
