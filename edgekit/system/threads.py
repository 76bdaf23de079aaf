"""Keeping torch's threads usable in a forked child."""

import multiprocessing
import os
from collections.abc import Iterator
from contextlib import contextmanager

import torch

_FIRST_PROCESS = os.getpid()


def _in_forked_child() -> bool:
    pooled = multiprocessing.parent_process() and multiprocessing.get_start_method(True) == "fork"
    return bool(pooled) or os.getpid() != _FIRST_PROCESS


@contextmanager
def fork_safe() -> Iterator[None]:
    """Use one thread in a forked child. Every public function is decorated with this."""
    threads = torch.get_num_threads()
    # OpenMP's threads do not survive a fork, and a child that waits for them hangs.
    forked = threads > 1 and _in_forked_child()
    if forked:
        torch.set_num_threads(1)
    try:
        yield
    finally:
        if forked:
            torch.set_num_threads(threads)
