"""The maps of a video, a stack or any run of frames, one at a time."""

from collections.abc import Callable, Generator, Iterable
from contextlib import closing
from typing import Any, Literal, get_args, overload

import numpy as np
import torch
from PIL import Image
from torch import Tensor

import edgekit.detectors
from edgekit.batch.writer import Result
from edgekit.inference.inputs import HostImage, OneImage, arrays_of, channels_first
from edgekit.inference.steadying import Steadier
from edgekit.io.arrays import CHANNEL_COUNTS, page_of_array
from edgekit.io.images import File, is_file, open_file, read_page
from edgekit.io.pages import Page, Source
from edgekit.io.pictures import Picture, Reading, pictures_as_they_come, pictures_of
from edgekit.system.errors import InputError, InputTypeError
from edgekit.system.pipeline import in_background
from edgekit.system.threads import fork_safe

Name = Literal["nbed", "pblite", "canny", "sobel"]
Detector = Callable[[Picture], np.ndarray]


def _inputs(
    pictures: Iterable[Picture], steady: bool
) -> Generator[tuple[Picture, Picture], None, None]:
    """Each picture, and what the detector sees of it."""
    for_detector = Steadier() if steady else lambda picture: picture
    for picture in pictures:
        yield picture, for_detector(picture)


def results_of(
    source: Source, detector: Detector, reading: Reading, steady: bool = False
) -> Generator[Result, None, None]:
    """A file's pages and their maps. Later pages are decoded and steadied meanwhile."""
    with (
        closing(in_background(pictures_of(source, reading))) as pictures,
        closing(in_background(_inputs(pictures, steady), depth=2)) as inputs,
    ):
        for picture, seen in inputs:
            yield Result(picture, detector(seen))


def _file_maps(
    file: File, detector: Detector, reading: Reading, steady: bool
) -> Generator[np.ndarray, None, None]:
    with open_file(file) as source, closing(results_of(source, detector, reading, steady)) as done:
        for result in done:
            yield result.edges


def _page(frame: Any, reading: Reading) -> Page:
    if isinstance(frame, Tensor) and frame.ndim == 3:
        frame = arrays_of(channels_first(frame, reading))[0]
    if isinstance(frame, np.ndarray) and frame.ndim < 4:
        return page_of_array(frame, reading)
    if isinstance(frame, Image.Image) or is_file(frame):
        return read_page(frame)
    shape = f" of shape {tuple(frame.shape)}" if hasattr(frame, "shape") else ""
    raise InputTypeError(f"expected each frame to be one image, got {type(frame).__name__}{shape}")


def _frame_maps(
    frames: Iterable[Any], detector: Callable[..., np.ndarray], reading: Reading, steady: bool
) -> Generator[np.ndarray | Tensor, None, None]:
    """Frames are taken on the caller's thread and only when asked for, as a camera needs."""
    home: torch.device | None = None

    def pages() -> Generator[Page, None, None]:
        nonlocal home
        for frame in frames:
            home = frame.device if isinstance(frame, Tensor) else None
            yield _page(frame, reading)

    if isinstance(frames, np.ndarray | Tensor):
        pictures = pictures_of(Source("the array", pages, count=None), reading)
    else:
        pictures = pictures_as_they_come(pages(), reading)
    for _, seen in _inputs(pictures, steady):
        edges = detector(seen, home)
        yield edges if home is None else torch.from_numpy(edges).to(home)


def _checked_frames(source: Any) -> Iterable[Any]:
    if isinstance(source, Image.Image) or not isinstance(source, Iterable):
        raise InputTypeError(
            f"expected a video, a stack or an iterable of frames, got {type(source).__name__}"
        )
    if isinstance(source, np.ndarray):
        is_image = source.ndim < 3 or (source.ndim == 3 and source.shape[2] in CHANNEL_COUNTS)
        if is_image:
            raise InputError(f"expected frames of shape T×H×W or T×H×W×C, got {source.shape}")
    return source


@overload
def stream(
    source: File | np.ndarray | Iterable[HostImage],
    *,
    detector: Name = ...,
    steady: bool = ...,
    **options: Any,
) -> Generator[np.ndarray, None, None]: ...
@overload
def stream(
    source: Tensor | Iterable[Tensor], *, detector: Name = ..., steady: bool = ..., **options: Any
) -> Generator[Tensor, None, None]: ...
@fork_safe()
def stream(
    source: File | np.ndarray | Tensor | Iterable[OneImage],
    *,
    detector: Name = "nbed",
    steady: bool = False,
    **options: Any,
) -> Generator[np.ndarray | Tensor, None, None]:
    """The map of each frame in turn, in constant memory. One window serves all the frames.

    Args:
        source: A video, a stack or an animation (a path, bytes or an open file), an array or a
            tensor with the frames along its first axis, or any iterable of images.
        detector: `nbed`, `pblite`, `canny` or `sobel`.
        steady: Calm the flicker that noise causes, where the picture keeps still.
        **options: The detector's.

    >>> frames = (np.full((20, 30), shade, np.uint8) for shade in (50, 100))
    >>> [edges.shape for edges in stream(frames, detector="sobel")]
    [(20, 30), (20, 30)]
    """
    if detector not in get_args(Name):
        raise InputError(f"expected a detector among {', '.join(get_args(Name))}, got {detector!r}")
    reading = Reading.taken_from(options)
    device = options.pop("device", None)

    def run(picture: Picture, home: torch.device | None = None) -> np.ndarray:
        where = home if device is None else device
        return getattr(edgekit.detectors, detector)(picture, device=where, **options)

    if is_file(source):
        return _file_maps(source, run, reading, steady)
    return _frame_maps(_checked_frames(source), run, reading, steady)
