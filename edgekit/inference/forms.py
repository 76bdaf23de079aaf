"""The forms of image that a detector takes, and the form of map that each one gives."""

from collections.abc import Callable, Sequence
from typing import Any, Concatenate, ParamSpec, Protocol, cast, overload

import numpy as np
from torch import Tensor

from edgekit.inference.inputs import HostImage, Images
from edgekit.system.threads import fork_safe

Options = ParamSpec("Options")
Maps = np.ndarray | Tensor | list[Any]


class Detector(Protocol[Options]):
    """A tensor gives a tensor, a list gives a list, and any other image gives an array."""

    @overload
    def __call__(self, image: Tensor, *args: Options.args, **options: Options.kwargs) -> Tensor: ...
    @overload
    def __call__(  # type: ignore[overload-overlap]
        self, image: HostImage, *args: Options.args, **options: Options.kwargs
    ) -> np.ndarray: ...
    @overload
    def __call__(
        self, image: Sequence[Tensor], *args: Options.args, **options: Options.kwargs
    ) -> list[Tensor]: ...
    @overload
    def __call__(
        self, image: Sequence[HostImage], *args: Options.args, **options: Options.kwargs
    ) -> list[np.ndarray]: ...


def public_detector(function: Callable[Concatenate[Images, Options], Maps]) -> Detector[Options]:
    """Give a detector its overloads, and make it safe in a forked child."""
    return cast(Detector[Options], fork_safe()(function))
