"""Keeping torch's threads usable in a forked child.

OpenMP's threads do not survive a fork. If the parent has used them, through edgekit or through
torch alone, a child that starts a parallel loop waits for them forever.
"""

import inspect
import multiprocessing
import os
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager, suppress
from functools import cache, wraps
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

import torch

P = ParamSpec("P")
R = TypeVar("R")

_IMPORTED_IN = os.getpid()
#: Linux's PF_FORKNOEXEC, and the place of the flags after the name in /proc/self/stat.
_FORKED_FLAG = 0x40
_FLAGS_FIELD = 6


@cache
def _imported_after_a_fork() -> bool:
    with suppress(OSError):
        fields = Path("/proc/self/stat").read_bytes().rpartition(b")")[2].split()
        if int(fields[_FLAGS_FIELD]) & _FORKED_FLAG:
            return True
    # Other systems keep no such flag, but multiprocessing knows its own children.
    is_child = multiprocessing.parent_process() is not None
    return is_child and multiprocessing.get_start_method(allow_none=True) == "fork"


@contextmanager
def _one_thread_if_forked() -> Iterator[None]:
    threads = torch.get_num_threads()
    limited = threads > 1 and (os.getpid() != _IMPORTED_IN or _imported_after_a_fork())
    if limited:
        torch.set_num_threads(1)
    try:
        yield
    finally:
        if limited:
            torch.set_num_threads(threads)


def _each_step_guarded(steps: Generator[Any, Any, Any]) -> Iterator[Any]:
    with closing(steps):
        while True:
            with _one_thread_if_forked():
                try:
                    item = next(steps)
                except StopIteration:
                    return
            yield item


def fork_safe() -> Callable[[Callable[P, R]], Callable[P, R]]:
    """Make a function, and any generator that it returns, use one thread in a forked child."""

    def decorate(function: Callable[P, R]) -> Callable[P, R]:
        @wraps(function)
        def guarded(*args: P.args, **kwargs: P.kwargs) -> Any:
            with _one_thread_if_forked():
                result: Any = function(*args, **kwargs)
            return _each_step_guarded(result) if inspect.isgenerator(result) else result

        return guarded

    return decorate
