"""Ctrl-C abandons native loops. Each of these would otherwise run for many seconds."""

import os
import signal
import threading

import numpy as np
import pytest

import _edgekit
import edgekit
from edgekit.ops.matching import match, thin


def noise(share, seed):
    return np.random.default_rng(seed).random((700, 700)) < share


def score():
    prediction = np.random.default_rng(0).random((700, 700))
    people = [noise(0.1, 1), noise(0.1, 2)]
    edgekit.evaluate([prediction], [people], tolerance=0.05, labels="lines")


JOBS = {
    "average_linkage": lambda: edgekit.hierarchy(np.tile(noise(0.5, 0), (3, 3))),
    "count_matches": score,
    "match": lambda: match(noise(0.2, 0), noise(0.2, 1), 30),
    "thin": lambda: thin(np.ones((9000, 9000), bool)),
}


@pytest.fixture(autouse=True)
def _hearing_ctrl_c():
    """A process that was started in the background inherits a handler that ignores it."""
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, earlier)


@pytest.mark.parametrize("name", JOBS)
def test_ctrl_c_stops_the_loop_itself(name, monkeypatch):
    native = getattr(_edgekit, name)
    outcomes = []

    def interrupted(*arguments, **fields):
        threading.Timer(0.02, os.kill, (os.getpid(), signal.SIGINT)).start()
        try:
            native(*arguments, **fields)
        except RuntimeError as error:
            outcomes.append(str(error))
            raise

    monkeypatch.setattr(_edgekit, name, interrupted)
    with pytest.raises(KeyboardInterrupt):
        JOBS[name]()
    assert outcomes == ["interrupted"]
