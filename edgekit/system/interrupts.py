"""Letting Ctrl-C stop a native loop.

Python hears Ctrl-C only on its main thread, and only between its own steps. So a long native call
runs on another thread while the main one waits. When the wait is interrupted, a flag is set that
the loop polls (`common/stop.h`).
"""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

import numpy as np

R = TypeVar("R")

_worker = threading.local()


@contextmanager
def stoppable_pool(threads: int) -> Iterator[ThreadPoolExecutor]:
    """Threads whose `interruptible` calls are abandoned when the block ends, however it does."""
    stop = np.zeros(1, np.uint8)
    pool = ThreadPoolExecutor(threads, initializer=setattr, initargs=(_worker, "stop", stop))
    try:
        yield pool
    finally:
        stop[0] = 1
        pool.shutdown(cancel_futures=True)


def check() -> None:
    """In a `stoppable_pool` that is being left, abandon this thread's work."""
    stop = getattr(_worker, "stop", None)
    if stop is not None and stop[0]:
        raise CancelledError


def interruptible(call: Callable[[np.ndarray | None], R], brief: bool = False) -> R:
    """Run `call(stop)`, a native loop that polls `stop`. A `brief` one is not worth a thread."""
    stop = getattr(_worker, "stop", None)
    if brief or stop is not None:
        return call(stop)
    with stoppable_pool(1) as pool:
        return pool.submit(lambda: call(_worker.stop)).result()
