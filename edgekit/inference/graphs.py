"""Replaying a detector as a CUDA graph, for shapes that come again."""

import threading
from collections import OrderedDict
from typing import Any

import torch
from torch import Tensor

from edgekit.ops.pixels import BatchDetector

#: Each graph keeps its layers' memory, so only so many are kept.
CAPACITY = 4
#: A shape is captured when it comes for this many times.
CAPTURE_AT = 3
_lock = threading.Lock()


class _Graph:
    def __init__(self, detector: BatchDetector, pixels: Tensor) -> None:
        self.input, self.graph = pixels.clone(), torch.cuda.CUDAGraph()
        stream = torch.cuda.Stream()
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):
            detector(self.input)  # Libraries set up their workspaces for this stream.
        with torch.cuda.graph(self.graph, stream=stream, capture_error_mode="thread_local"):
            self.output = detector(self.input)

    def __call__(self, pixels: Tensor) -> Tensor:
        self.input.copy_(pixels)
        self.graph.replay()
        return self.output.clone()


class Replayed:
    """A detector that never waits for the host, with its launches replayed on a GPU."""

    def __init__(self, detector: BatchDetector) -> None:
        self.detector = detector
        #: A graph, or how often the shape has come so far; the least recently used first.
        self._shapes: OrderedDict[Any, _Graph | int] = OrderedDict()

    def __call__(self, pixels: Tensor) -> Tensor:
        if not pixels.is_cuda or torch.cuda.is_current_stream_capturing():
            return self.detector(pixels)
        # A graph's buffers serve one stream, on which replays cannot overlap.
        key = pixels.shape, pixels.dtype, torch.cuda.current_stream(pixels.device).cuda_stream
        with _lock, torch.cuda.device(pixels.device), torch.inference_mode(False), torch.no_grad():
            entry = self._shapes.pop(key, 0)
            if isinstance(entry, int):
                entry = _Graph(self.detector, pixels) if entry + 1 == CAPTURE_AT else entry + 1
            self._shapes[key] = entry
            if len(self._shapes) > CAPACITY:
                self._shapes.popitem(last=False)
            return self.detector(pixels) if isinstance(entry, int) else entry(pixels)
