"""Running a slow step on worker threads, a bounded way ahead of its consumer."""

from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future
from contextlib import closing
from itertools import islice, repeat
from typing import TypeVar

from edgekit.system.interrupts import stoppable_pool

T = TypeVar("T")
R = TypeVar("R")


def ahead(
    step: Callable[[T], R], items: Iterable[T], threads: int, depth: int = 2
) -> Generator[Future[R], None, None]:
    """The futures of `step(item)`, in order. At most `threads`·`depth` are pending at once.

    `Executor.map` would take every item at the start, and stop at the first failure.
    """
    pending: deque[Future[R]] = deque()
    with stoppable_pool(threads) as pool:
        for item in items:
            pending.append(pool.submit(step, item))
            if len(pending) >= threads * depth:
                yield _finished(pending.popleft())
        while pending:
            yield _finished(pending.popleft())


def _finished(future: Future[R]) -> Future[R]:
    future.exception()
    return future


def in_background(items: Generator[T, None, None], depth: int = 3) -> Generator[T, None, None]:
    """The same items, made on another thread and at most `depth` ahead. Errors come in turn."""

    def step(_: None) -> list[T]:
        return list(islice(items, 1))

    # The thread must have stopped before the generator can be closed.
    with closing(items), closing(ahead(step, repeat(None), 1, depth)) as futures:
        while made := next(futures).result():
            yield made[0]
