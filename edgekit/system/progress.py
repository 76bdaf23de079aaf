"""The progress bar that every long job shows, on standard error, when that is a terminal."""

from collections.abc import Iterable
from typing import TypeVar

from rich.console import Console
from rich.progress import Progress, TextColumn

T = TypeVar("T")


def progress_bar(show: bool = True) -> Progress:
    console = Console(stderr=True)
    return Progress(
        TextColumn("{task.description}", markup=False),
        *Progress.get_default_columns()[1:],
        console=console,
        transient=True,
        disable=not (show and console.is_terminal),
    )


def track(items: Iterable[T], description: str, total: int | None = None) -> Iterable[T]:
    with progress_bar() as bar:
        yield from bar.track(items, total, description=description)
