"""Recording the kernels that a function runs, to run them all again in one native call."""

from collections.abc import Callable

import torch
from torch import Tensor

import _edgekit


class Tape:
    """It holds every tensor that the kernels touched, so only one thread may play it at a time.

    What the function computed outside the kernels is not on the tape. On a GPU it plays on the
    stream that it was recorded on.
    """

    def __init__(self, function: Callable[[Tensor], Tensor], example: Tensor) -> None:
        self._input = example.clone()
        self._steps, self._output = _edgekit.record(function=lambda: function(self._input))

    def play(self, x: Tensor) -> Tensor:
        self._input.copy_(x)
        with torch.cuda.device_of(x):
            _edgekit.replay(steps=self._steps, threads=torch.get_num_threads())
        return self._output.clone()
