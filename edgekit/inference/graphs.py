"""Replaying a detector as a CUDA graph, for shapes that come again.

A capture makes other threads' device-wide calls fail, so nothing is captured until a program that
owns its process calls `allow_capture`.
"""

import threading
from collections import Counter
from functools import cache
from typing import Any, NamedTuple

import torch
from torch import Tensor

from edgekit.inference import tiling
from edgekit.ops.pixels import BatchDetector
from edgekit.system.devices import capturing

#: The most graphs of one detector. They are never dropped, so no order of shapes can thrash.
CAPACITY = 16
#: A shape is captured when it comes for this many times.
CAPTURE_AT = 3
#: Counting starts afresh after this many different shapes.
_COUNTED_SHAPES = 1024

_allowed = False
_lock = threading.Lock()


def allow_capture() -> None:
    """Let this process's detectors capture CUDA graphs from now on."""
    global _allowed
    _allowed = True


class _Key(NamedTuple):
    shape: torch.Size
    dtype: torch.dtype
    #: A graph's buffers serve one stream, on which replays cannot overlap.
    stream: Any


class _Capturing(NamedTuple):
    """The side stream on which graphs are captured, and the memory that they share."""

    stream: torch.cuda.Stream
    pool: Any


@cache
def _capturing_for(replaying_on: torch.cuda.Stream) -> _Capturing:
    return _Capturing(torch.cuda.Stream(replaying_on.device), torch.cuda.graph_pool_handle())


class _Graph:
    def __init__(self, detector: BatchDetector, pixels: Tensor) -> None:
        self.input = pixels.clone()
        self.graph = torch.cuda.CUDAGraph()
        current = torch.cuda.current_stream()
        stream, pool = _capturing_for(current)
        stream.wait_stream(current)
        with torch.cuda.stream(stream):
            detector(self.input)  # Libraries set up their workspaces for this stream.
        with torch.cuda.graph(self.graph, pool, stream, capture_error_mode="thread_local"):
            self.output = detector(self.input)

    def __call__(self, pixels: Tensor) -> Tensor:
        self.input.copy_(pixels)
        self.graph.replay()
        return self.output.clone()  # The next replay of any graph may overwrite it.


def _stream_to_replay_on(pixels: Tensor) -> Any:
    """None where a graph cannot be used, or where the launches are too long to gain from one."""
    small = pixels[:, 0].numel() <= tiling.WHOLE
    if pixels.is_cuda and small and not capturing(pixels.device):
        return torch.cuda.current_stream(pixels.device)
    return None


class Replayed:
    """A detector that never waits for the host, with its launches replayed where that's allowed."""

    def __init__(self, detector: BatchDetector) -> None:
        self.detector = detector
        self._sightings: Counter[_Key] = Counter()
        self._graphs: dict[_Key, _Graph] = {}

    def __call__(self, pixels: Tensor) -> Tensor:
        stream = _stream_to_replay_on(pixels) if _allowed else None
        if stream is None:
            return self.detector(pixels)
        key = _Key(pixels.shape, pixels.dtype, stream)
        with _lock, torch.cuda.device_of(pixels), torch.inference_mode(False), torch.no_grad():
            if key not in self._graphs and self._is_due(key):
                self._graphs[key] = _Graph(self.detector, pixels)
            return self._graphs.get(key, self.detector)(pixels)

    def _is_due(self, key: _Key) -> bool:
        if len(self._sightings) > _COUNTED_SHAPES:
            self._sightings.clear()
        self._sightings[key] += 1
        return self._sightings[key] >= CAPTURE_AT and len(self._graphs) < CAPACITY
