"""The rules by which a user's array is an image."""

from dataclasses import replace

import numpy as np

from edgekit.io.pages import Page, plain_page
from edgekit.io.pictures import AS_GIVEN, UNIT, Reading
from edgekit.system.errors import InputError, InputTypeError

#: How far outside [0, 1] a float may lie. Bicubic and Lanczos resampling overshoot by less.
OVERSHOOT = 0.3
#: Grey, RGB and RGBA.
CHANNEL_COUNTS = (1, 3, 4)


def check_finite(low: float, high: float) -> None:
    if not (np.isfinite(low) and np.isfinite(high)):
        raise InputError("expected finite values, got NaN or infinity")


def check_range(low: float, high: float, advice: str = "") -> None:
    """Refuse floats that are not an image in [0, 1]."""
    check_finite(low, high)
    if low < -OVERSHOOT or high > 1 + OVERSHOOT:
        raise InputError(
            f"expected floats in [0, 1], got {low:.4g} to {high:.4g}; "
            f"divide 0..255 values by 255, and undo any normalisation{advice}"
        )


def check_floats(low: float, high: float, reading: Reading) -> None:
    """Refuse the floats of an array or a tensor unless it is clear what black and white are."""
    if reading.value_range is None:
        check_range(low, high, ", or give value_range")
    else:
        check_finite(low, high)


def check_shape(shape: tuple[int, ...], reading: Reading) -> None:
    """Refuse an array that is neither an image nor a batch of them."""
    has_channels = len(shape) in (3, 4) and (
        shape[-1] in CHANNEL_COUNTS or reading.bands is not None
    )
    if 0 in shape or not (len(shape) == 2 or has_channels):
        raise InputError(
            f"expected a non-empty array of shape H×W, H×W×C or B×H×W×C with 1, 3 or 4 channels, "
            f"got {shape}; give a grey stack a last axis of 1, or choose among more with bands"
        )


def page_of_array(array: np.ndarray, reading: Reading = AS_GIVEN) -> Page:
    """One H×W or H×W×C image. A masked array's mask marks missing data."""
    check_shape(array.shape, reading)
    if array.dtype.kind not in "buif":
        raise InputTypeError(f"expected integers, bools or floats, got {array.dtype}")
    masked = np.atleast_3d(np.ma.getmask(array)).any(axis=2) if np.ma.is_masked(array) else None
    page = plain_page(np.asarray(array), masked=masked)
    if reading.channels == "bgr":
        page = replace(page, colour=page.colour[::-1])
    if array.dtype.kind != "f":
        return page
    if masked is None or not masked.all():
        check_floats(float(array.min()), float(array.max()), reading)
    return replace(page, window=UNIT)
