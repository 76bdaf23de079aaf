"""What a long job shows on standard error: a bar on a terminal, and elsewhere a line at times."""

import sys
import time
from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext
from datetime import timedelta
from typing import TypeVar

from rich.console import Console
from rich.progress import Progress, TextColumn

T = TypeVar("T")

#: The seconds between lines where there is no terminal.
LINE_SECONDS = 30.0


def progress_bar(show: bool = True) -> AbstractContextManager[Progress]:
    console = Console(stderr=True)
    bar = Progress(
        TextColumn("{task.description}", markup=False),
        *Progress.get_default_columns()[1:],
        console=console,
        transient=True,
        disable=not (show and console.is_terminal),
    )
    # Older releases of rich print an empty line when a hidden bar stops.
    return nullcontext(bar) if bar.disable else bar


class ProgressLines:
    """Stands in for a bar that cannot be drawn, so that a job's log shows it to be alive."""

    def __init__(self, show: bool = True) -> None:
        self.show = show and not Console(stderr=True).is_terminal
        self.started = self.printed = time.monotonic()

    def update(self, text: str, now: bool = False) -> None:
        """Print `text` if the last line is old enough, or `now` is set."""
        clock = time.monotonic()
        if self.show and (now or clock - self.printed >= LINE_SECONDS):
            elapsed = timedelta(seconds=round(clock - self.started))
            print(f"[{elapsed}] {text}", file=sys.stderr, flush=True)
            self.printed = clock


def track(items: Iterable[T], description: str, total: int | None = None) -> Iterable[T]:
    lines = ProgressLines()
    with progress_bar() as bar:
        for done, item in enumerate(bar.track(items, total, description=description), 1):
            yield item
            lines.update(f"{description}: {done} done")
