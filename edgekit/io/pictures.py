"""From a page's samples to the RGB pixels that a detector sees."""

import math
from collections import defaultdict
from collections.abc import Generator, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass, fields
from numbers import Integral, Real
from typing import Any, Literal, NamedTuple

import cv2
import numpy as np

from edgekit.io.pages import Page, Source, Timing, Window
from edgekit.io.window import Levels, choose, full_scale, measure
from edgekit.system.errors import InputError

Channels = Literal["rgb", "bgr"]
BYTE = Window(0, 255)
UNIT = Window(0, 1)


def _holds(values: object, kind: type, lengths: tuple[int, ...]) -> bool:
    if not isinstance(values, Sequence | np.ndarray):
        return False
    return len(values) in lengths and all(isinstance(value, kind) for value in values)


@dataclass(frozen=True)
class Reading:
    """How an image's values become RGB pixels."""

    channels: Channels = "rgb"
    value_range: tuple[float, float] | None = None
    bands: Sequence[int] | None = None

    def __post_init__(self) -> None:
        if self.channels not in ("rgb", "bgr"):
            raise InputError(f"expected channels 'rgb' or 'bgr', got {self.channels!r}")
        ends = self.value_range
        if ends is not None and not (
            _holds(ends, Real, (2,)) and -math.inf < ends[0] < ends[1] < math.inf
        ):
            raise InputError(f"expected value_range as two numbers, low then high, got {ends!r}")
        bands = self.bands
        if bands is not None and not (_holds(bands, Integral, (1, 3)) and min(bands) >= 0):
            raise InputError(f"expected a list of one or three bands, from 0 up, got {bands!r}")

    @classmethod
    def taken_from(cls, options: dict[str, Any]) -> "Reading":
        """Remove its fields from a detector's keyword arguments."""
        given = [field.name for field in fields(cls) if field.name in options]
        return cls(**{name: options.pop(name) for name in given})

    @property
    def window(self) -> Window | None:
        return None if self.value_range is None else Window(*map(float, self.value_range))


AS_GIVEN = Reading()


@dataclass(frozen=True)
class Picture:
    """An image that is ready for a detector."""

    #: H×W×3, uint8 or float32 in [0, 1]. It may be a view of the user's array.
    pixels: np.ndarray
    #: H×W, true where there is no data. The pixels there repeat the nearest that has some.
    missing: np.ndarray | None = None
    timing: Timing | None = None
    #: Whether it is a frame of a clip whose noise is being averaged away.
    steadied: bool = False


class _Bands(NamedTuple):
    """The part of a page that is looked at."""

    values: np.ndarray
    opacity: np.ndarray | None
    missing: np.ndarray | None
    window: Window | None
    timing: Timing | None


def _missing(page: Page, values: np.ndarray) -> np.ndarray | None:
    masks = [] if page.masked is None else [page.masked]
    if values.dtype.kind == "f" and page.window is None:
        masks.append(~np.isfinite(values).all(axis=2))
    if page.no_data is not None:
        with np.errstate(over="ignore"):
            marked = values == page.no_data
        # A pure colour has bands at 0 or 255 too, so those mean no data only in all bands at once.
        is_a_level = page.no_data == 0 or values.dtype == np.uint8
        masks.append(marked.all(axis=2) if is_a_level else marked.any(axis=2))
    missing = np.logical_or.reduce(masks)
    return missing if missing.any() else None


def _filled(values: np.ndarray, missing: np.ndarray) -> np.ndarray:
    """Each missing pixel takes the nearest known one's values, so that no step surrounds it."""
    if missing.all():
        return np.zeros_like(values)
    _, nearest = cv2.distanceTransformWithLabels(
        np.ascontiguousarray(missing, np.uint8), cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL
    )
    filled = values.copy()
    # The known pixels are numbered from 1, row by row.
    filled[missing] = values[~missing][nearest[missing] - 1]
    return filled


def _opacity(alpha: np.ndarray) -> np.ndarray | None:
    if alpha.dtype == np.uint8:
        opaque = 255.0
    else:
        # Resampling leaves floats a little over 1.
        peak = float(np.nan_to_num(alpha).max())
        opaque = 1.0 if peak < 2 else full_scale(peak)
    if alpha.min() >= opaque:
        return None
    return np.nan_to_num(alpha.astype(np.float32) / np.float32(opaque)).clip(0, 1)


def _select(page: Page, reading: Reading, name: str) -> _Bands:
    count = page.values.shape[2]
    chosen = list(page.colour if reading.bands is None else reading.bands)
    if max(chosen) >= count:
        raise InputError(f"{name}: expected bands from 0 to {count - 1}, got {reading.bands}")
    in_order = chosen == list(range(len(chosen)))
    values = page.values[..., : len(chosen)] if in_order else page.values[..., chosen]
    values = values.astype(values.dtype.newbyteorder("="), copy=False)

    window = reading.window or page.window
    if values.dtype.kind == "b":
        values = values * np.uint8(255)
        window = BYTE
    missing = _missing(page, values)
    if missing is not None:
        values = _filled(values, missing)
    # Files often call a fourth band opacity when it is not, so `bands` leaves that out too.
    has_alpha = page.alpha is not None and reading.bands is None
    opacity = _opacity(page.values[..., page.alpha]) if has_alpha else None
    return _Bands(values, opacity, missing, window, page.timing)


def _levels(bands: _Bands) -> list[Levels]:
    visible = None if bands.missing is None else ~bands.missing
    if bands.opacity is not None:
        visible = bands.opacity > 0 if visible is None else visible & (bands.opacity > 0)
    if visible is not None and not visible.any():
        return []
    return [measure(band, visible) for band in np.moveaxis(bands.values, 2, 0)]


class _Survey:
    """Gathers the window for pages of one type."""

    def __init__(self) -> None:
        self.levels: list[Levels] = []
        #: Set once further pages cannot change it.
        self.settled: Window | None = None

    def add(self, bands: _Bands) -> None:
        if bands.window is not None:
            self.settled = bands.window
        elif bands.values.dtype != np.uint8:
            self.levels += _levels(bands)
        elif bands.values.max() > 1:
            self.settled = BYTE

    def window(self, dtype: np.dtype) -> Window:
        return self.settled or choose(self.levels, dtype)


def _show(bands: _Bands, window: Window) -> Picture:
    pixels = bands.values
    if pixels.dtype == np.uint8 and window == UNIT:
        pixels = pixels.clip(0, 1) * np.uint8(255)
    elif pixels.dtype != np.uint8 or window != BYTE:
        # Float32 holds 16 bits exactly, but not the low bits of 32.
        exact = np.result_type(pixels.dtype, np.float32)
        pixels = np.subtract(pixels, window.black, dtype=exact)
        with np.errstate(over="ignore"):
            pixels /= window.white - window.black
        pixels = pixels.clip(0, 1, out=pixels).astype(np.float32, copy=False)
    if bands.opacity is not None:
        # Over mid-grey, black and white cut-outs both keep their outline.
        pixels = pixels / np.float32(255 if pixels.dtype == np.uint8 else 1)
        pixels = (pixels - 0.5) * bands.opacity[..., None] + 0.5
    return Picture(np.broadcast_to(pixels, (*pixels.shape[:2], 3)), bands.missing, bands.timing)


def picture_of(page: Page, reading: Reading = AS_GIVEN, name: str = "the image") -> Picture:
    """A page in its own window."""
    bands = _select(page, reading, name)
    survey = _Survey()
    survey.add(bands)
    return _show(bands, survey.window(bands.values.dtype))


def pictures_of(source: Source, reading: Reading = AS_GIVEN) -> Generator[Picture, None, None]:
    """A file's pages, one at a time and in one window. Deep pages are read twice for that."""
    if source.count == 1:
        (page,) = source.pages()
        yield picture_of(page, reading, source.name)
        return

    surveys: dict[np.dtype, _Survey] = defaultdict(_Survey)
    with closing(source.pages()) as pages:
        for page in pages:
            bands = _select(page, reading, source.name)
            survey = surveys[bands.values.dtype]
            survey.add(bands)
            if survey.settled and source.uniform:
                break
    windows = {dtype: survey.window(dtype) for dtype, survey in surveys.items()}

    with closing(source.pages()) as pages:
        for page in pages:
            bands = _select(page, reading, source.name)
            yield _show(bands, bands.window or windows[bands.values.dtype])


def pictures_as_they_come(
    pages: Iterable[Page], reading: Reading = AS_GIVEN
) -> Generator[Picture, None, None]:
    """Pages that can be read only once. The first that shows something sets the window for all."""
    windows: dict[np.dtype, Window] = {}
    for number, page in enumerate(pages):
        bands = _select(page, reading, f"frame {number}")
        dtype = bands.values.dtype
        window = bands.window or windows.get(dtype)
        if window is None:
            survey = _Survey()
            survey.add(bands)
            window = survey.window(dtype)
            if survey.settled or any(levels.has_signal for levels in survey.levels):
                windows[dtype] = window
        yield _show(bands, window)
