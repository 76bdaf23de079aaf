"""When graphs are captured. `test_cuda.py` replays real ones."""

from itertools import cycle, islice

import pytest
import torch

from edgekit.inference import graphs, tiling


@pytest.fixture
def log(monkeypatch):
    """What happens when CPU tensors stand in for a GPU's."""
    events = []

    class Graph:
        def __init__(self, detector, pixels):
            events.append("capture")

        def __call__(self, pixels):
            events.append("replay")
            return first_plane(pixels)

    monkeypatch.setattr(graphs, "_Graph", Graph)
    monkeypatch.setattr(graphs, "_stream_to_replay_on", lambda pixels: "stream")
    monkeypatch.setattr(graphs, "_allowed", False)
    return events


def first_plane(pixels):
    return pixels[:, 0].float()


def test_a_library_call_captures_nothing(log):
    detector = graphs.Replayed(first_plane)
    for _ in range(3 * graphs.CAPTURE_AT):
        detector(torch.zeros(1, 3, 8, 8))
    assert log == []


def test_the_tiles_of_4k_frames_are_captured_once_and_replayed(log):
    graphs.allow_capture()
    detector = graphs.Replayed(first_plane)
    frame = torch.zeros((), dtype=torch.uint8).expand(1, 3, 2160, 3840)
    for _ in range(graphs.CAPTURE_AT):
        tiling.tiled(detector, frame)
    log.clear()
    tiling.tiled(detector, frame)
    assert log == ["replay"] * 15


def test_more_shapes_than_graphs_do_not_thrash(log):
    graphs.allow_capture()
    detector = graphs.Replayed(first_plane)
    for width in islice(cycle(range(1, 2 * graphs.CAPACITY)), 500):
        detector(torch.zeros(1, 3, 1, width))
    assert log.count("capture") == graphs.CAPACITY
    assert log.count("replay") > 200
