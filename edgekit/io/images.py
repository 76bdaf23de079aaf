"""The rules by which a file, a PIL image or an array becomes RGB pixels."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageFile, ImageOps

from edgekit.system.errors import InputError, InputTypeError
from edgekit.system.files import PathLike

#: How far outside [0, 1] a float may lie. Bicubic and Lanczos resampling overshoot by less.
OVERSHOOT = 0.3
_DEEP_MODES = ("I", "F")


def _scale_clear_grey(image: ImageFile.ImageFile) -> None:
    """Pillow stretches a PNG's 2- and 4-bit greys to 8 bits, but not its transparent one."""
    if image.format == "PNG" and image.mode == "L" and "transparency" in image.info:
        stretch = {"L;2": 85, "L;4": 17}.get(str(image.tile[0].args), 1)
        if image.info["transparency"] * stretch < 256:
            image.info["transparency"] *= stretch


def open_image(path: PathLike) -> Image.Image:
    """Decode a file's first frame, turned as its EXIF data says."""
    try:
        with Path(path).open("rb") as file:
            image = Image.open(file)
            _scale_clear_grey(image)
            image.load()
            ImageOps.exif_transpose(image, in_place=True)
            return image
    except (FileNotFoundError, IsADirectoryError, PermissionError):
        raise
    except Image.UnidentifiedImageError:
        raise InputError(f"{path}: not an image, or in a format that Pillow cannot read") from None
    except Exception as error:  # Decoders raise all kinds on damaged files.
        raise InputError(f"{path}: cannot read the image: {error}") from error


def samples(image: Image.Image) -> np.ndarray:
    """A PIL image's values at their own depth: H×W, H×W×3, or H×W×4 with transparency."""
    if image.mode.startswith(_DEEP_MODES):
        values = np.asarray(image)
        # Pillow holds some 16-bit files, and big-endian ones, in other integer types.
        if values.dtype.kind in "iu" and values.min() >= 0 and values.max() < 2**16:
            return values.astype(np.uint16, copy=False)
        return values.astype(np.float32, copy=False)
    grey = image.mode in ("1", "L")
    mode = "RGBA" if image.has_transparency_data else "L" if grey else "RGB"
    return np.asarray(image if image.mode == mode else image.convert(mode))


def check_range(low: float, high: float) -> None:
    """Refuse floats that are not an image in [0, 1]."""
    if not np.isfinite(low + high):
        raise InputError("expected finite values, got NaN or infinity")
    if low < -OVERSHOOT or high > 1 + OVERSHOOT:
        raise InputError(
            f"expected floats in [0, 1], got {low:.4g} to {high:.4g}; "
            "divide 0..255 values by 255, and undo any normalisation"
        )


def full_scale(peak: int) -> int:
    """White for a 16-bit image: the smallest of 8, 10, 12, 14 or 16 bits that holds its peak."""
    return next(2**bits - 1 for bits in (8, 10, 12, 14, 16) if peak < 2**bits)


def from_array(array: np.ndarray) -> np.ndarray:
    """H×W×3 pixels, uint8 or float32 in [0, 1]. They may be a view of the input."""
    shape = array.shape
    if array.ndim == 2:
        array = array[..., None]
    if array.ndim != 3 or array.shape[2] not in (1, 3, 4) or array.size == 0:
        raise InputError(
            f"expected a non-empty array of shape H×W, H×W×1, H×W×3 or H×W×4, got {shape}"
        )
    colour, alpha = array[..., :3], array[..., 3:]
    if array.dtype.kind == "b":
        colour, opaque = colour * np.uint8(255), 1
    elif array.dtype == np.uint8:
        opaque = 255
    elif array.dtype.kind == "u" and array.itemsize == 2:
        colour = colour / np.float32(full_scale(int(colour.max())))
        opaque = full_scale(int(array.max()))
    elif array.dtype.kind == "f":
        check_range(float(array.min()), float(array.max()))
        colour, opaque = colour.clip(0, 1).astype(np.float32, copy=False), 1
    else:
        raise InputTypeError(f"expected uint8, uint16, bool or floats, got {array.dtype}")
    if alpha.size and alpha.min() < opaque:
        # Over mid-grey, black and white cut-outs both keep their outline.
        colour = colour / np.float32(255 if colour.dtype == np.uint8 else 1)
        colour = (colour - 0.5) * (alpha.astype(np.float32) / opaque).clip(0, 1) + 0.5
    return np.broadcast_to(colour, (*colour.shape[:2], 3))


def from_pil(image: Image.Image) -> np.ndarray:
    if image.getexif().get(0x0112, 1) != 1:
        image = ImageOps.exif_transpose(image)
    values = samples(image)
    if values.dtype == np.float32:
        low, high = float(values.min()), float(values.max())
        if np.isfinite(low + high) and (low < 0 or high > 1):
            values = ((values.astype(np.float64) - low) / (high - low or 1)).astype(np.float32)
    pixels = from_array(values)
    if image.mode.startswith(_DEEP_MODES) and image.has_transparency_data:
        hidden = values == image.info["transparency"]
        pixels = np.where(hidden[..., None], np.float32(0.5), pixels)
    return pixels


def read_image(path: PathLike) -> np.ndarray:
    """A file as a viewer shows it, in the form that `from_array` gives."""
    image = open_image(path)
    try:
        return from_pil(image)
    except ValueError as error:
        raise InputError(f"{path}: {error}") from None


def to_uint8(values: np.ndarray) -> np.ndarray:
    """Round pixels or a map to 8 bits."""
    return values if values.dtype == np.uint8 else (values * 255 + 0.5).astype(np.uint8)
