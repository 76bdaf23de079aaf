"""What every reader gives: a file as a run of pages, each with its samples at full depth."""

from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, Literal, NamedTuple

import numpy as np

from edgekit.system.errors import InputError

#: The most pixels in a page, which is Pillow's limit too.
MOST_PIXELS = 178_956_970
#: How many of each of TIFF's units make an inch: inches, centimetres, millimetres and microns.
_IN_AN_INCH = {2: 1, 3: 2.54, 4: 25.4, 5: 25400}
_FINEST_PRINT = 1200.5


class Window(NamedTuple):
    """The values that are shown as black and as white."""

    black: float
    white: float


class Timing(NamedTuple):
    """When a frame is shown and for how long, in seconds."""

    start: Fraction
    duration: Fraction


@dataclass(frozen=True)
class Page:
    """One image, upright."""

    #: H×W×bands, in the type that the file holds. A palette is already looked up.
    values: np.ndarray
    #: The bands that a viewer shows: one for grey, or red, green and blue.
    colour: tuple[int, ...]
    #: The band that holds opacity.
    alpha: int | None = None
    #: H×W entries of the palette, if there is one.
    indices: np.ndarray | None = None
    #: The value that stands for no data. NaN always does.
    no_data: float | None = None
    #: H×W, true where a separate mask says that there is no data.
    masked: np.ndarray | None = None
    #: Black and white, where they don't depend on the values.
    window: Window | None = None
    timing: Timing | None = None


def plain_page(values: np.ndarray, **fields: Any) -> Page:
    """A page of grey or RGB values, either of which may be followed by opacity."""
    values = np.atleast_3d(values)
    bands = values.shape[2]
    colour = (0,) if bands < 3 else (0, 1, 2)
    alpha = bands - 1 if bands in (2, 4) else None
    return Page(values, colour, alpha, **fields)


@dataclass(frozen=True)
class Geometry:
    """Where a file's pixels lie in the world. A map that is written as TIFF inherits it."""

    #: Pixels to a unit, across and down, and TIFF's code for the unit.
    resolution: tuple[float, float] | None = None
    unit: int = 1
    #: Tags to copy as they are, in the form of tifffile's `extratags`.
    tags: tuple[tuple[Any, ...], ...] = ()
    #: The sizes of the axes that the pages run over, by tifffile's letters, slowest first.
    axes: dict[str, int] = field(default_factory=dict)
    #: Whose description a micrograph has, and the fields of it that give sizes and intervals.
    dialect: Literal["imagej", "ome"] | None = None
    calibration: dict[str, Any] = field(default_factory=dict)

    @property
    def is_measured(self) -> bool:
        """Whether it gives a place or a size, as against the dots an inch that any program sets."""
        dots = self.resolution[0] * _IN_AN_INCH.get(self.unit, 0) if self.resolution else 0
        return bool(self.tags or self.calibration) or dots > _FINEST_PRINT


class Clip(NamedTuple):
    """What a video's map needs to know of it in order to play alike."""

    frames: int
    #: The unit of its times, in seconds.
    tick: Fraction
    #: Its usual frames a second.
    rate: Fraction
    #: Whether its frames are evenly spaced at that rate.
    is_even: bool
    #: How long the last frame stays, in seconds.
    last_duration: Fraction
    #: An upright pixel's width over its height.
    pixel_shape: Fraction = Fraction(1)


@dataclass(frozen=True)
class Source:
    """An open file."""

    name: str
    #: Decodes the pages one at a time. Each call starts again from the first.
    pages: Callable[[], Generator[Page, None, None]]
    #: How many there are. A video does not know until it has been read.
    count: int | None = 1
    geometry: Geometry = field(default_factory=Geometry)
    #: Whether all pages are sure to have one size and one type.
    uniform: bool = True
    #: For a video, goes through it without decoding. Not to be called while its pages are read.
    clip: Callable[[], Clip] | None = None


def check_size(name: str, width: int, height: int) -> None:
    if width * height > MOST_PIXELS:
        raise InputError(f"{name}: {width}×{height} exceeds limit of 179 megapixels")


@contextmanager
def decoding(name: str) -> Iterator[None]:
    """Blame the file for what a library raises. Decoders raise all kinds on damaged files."""
    try:
        yield
    except (InputError, MemoryError, ImportError):
        raise
    except Exception as error:
        raise InputError(f"{name}: cannot read the image: {error}") from error


def upright(values: np.ndarray, orientation: int) -> np.ndarray:
    """A view of H×W or H×W×C values, turned as an EXIF orientation from 1 to 8 says."""
    if orientation in (5, 6, 7, 8):
        values = values.swapaxes(0, 1)
    if orientation in (3, 4, 7, 8):
        values = values[::-1]
    if orientation in (2, 3, 6, 7):
        values = values[:, ::-1]
    return values
