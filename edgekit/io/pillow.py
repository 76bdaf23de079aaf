"""Reading with Pillow, and with decoders that keep all the bits where Pillow keeps eight."""

from collections.abc import Generator
from dataclasses import replace
from fractions import Fraction
from typing import BinaryIO

import cv2
import numpy as np
from PIL import ExifTags, Image, ImageFile

from edgekit.io.pages import (
    Geometry,
    Page,
    Source,
    Timing,
    check_size,
    decoding,
    plain_page,
    upright,
)
from edgekit.system.errors import InputError

#: Formats whose further images are previews, gain maps or layers.
_ONE_PAGE = ("MPO", "PSD")
#: Browsers show a frame that asks for no time for a tenth of a second.
_DEFAULT_MILLISECONDS = 100
_INCH = 2


def page_of_pil(image: Image.Image) -> Page:
    """A PIL image's pixels as they are, whatever EXIF data it carries."""
    if image.mode.startswith(("I", "F")):
        values = np.asarray(image)
        if not image.has_transparency_data:
            return plain_page(values)
        return plain_page(np.dstack([values, values != image.info["transparency"]]))
    indices = np.asarray(image.getchannel(0)) if image.mode in ("P", "PA") else None
    mode = "L" if image.mode in ("1", "L", "LA", "La") else "RGB"
    if image.has_transparency_data:
        mode += "A"
    values = np.asarray(image if image.mode == mode else image.convert(mode))
    return plain_page(values, indices=indices)


def _scale_clear_grey(image: ImageFile.ImageFile) -> None:
    """Pillow stretches a PNG's 2- and 4-bit greys to 8 bits, but not its transparent one."""
    if image.format == "PNG" and image.mode == "L" and "transparency" in image.info:
        stretch = {"L;2": 85, "L;4": 17}.get(str(image.tile[0].args), 1)
        if image.info["transparency"] * stretch < 256:
            image.info["transparency"] *= stretch


def _open(file: BinaryIO, name: str) -> ImageFile.ImageFile:
    file.seek(0)
    try:
        image = Image.open(file)
    except Image.UnidentifiedImageError:
        raise InputError(f"{name}: not an image, or of a kind that edgekit does not read") from None
    check_size(name, *image.size)
    _scale_clear_grey(image)
    return image


def _may_be_deep(image: ImageFile.ImageFile) -> bool:
    """Whether the file can hold bits that Pillow would drop."""
    if image.format == "PNG":
        return ";16" in str(image.tile[0].args)
    if image.format == "PPM" and image.mode == "RGB":
        arguments = image.tile[0].args
        return isinstance(arguments, tuple) and arguments[-1] > 255
    return image.format in ("AVIF", "JPEG2000") and image.mode in ("L", "LA", "RGB", "RGBA")


def _decode_deep(kind: str | None, data: bytes, index: int | None) -> np.ndarray:
    """A still, or the frame of an animation at `index`."""
    import imagecodecs  # Slow to import.

    if kind == "PPM":
        values = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)
        if values is None:
            raise ValueError("it is cut short")
        return values[..., ::-1]
    if kind == "JPEG2000":
        return imagecodecs.jpeg2k_decode(data)
    if kind == "AVIF":
        return imagecodecs.avif_decode(data, index=index)
    return imagecodecs.png_decode(data) if index is None else imagecodecs.apng_decode(data, index)


def _orientation(image: Image.Image) -> int:
    return image.getexif().get(ExifTags.Base.Orientation, 1)


def _geometry(image: Image.Image) -> Geometry:
    across, down = map(float, image.info.get("dpi", (0, 0)))
    if not (across > 0 and down > 0):
        return Geometry()
    if across != down and _orientation(image) in (5, 6, 7, 8):
        across, down = down, across
    return Geometry((across, down), _INCH)


def open_source(file: BinaryIO, name: str) -> Source:
    with decoding(name):
        header = _open(file, name)
        deep = _may_be_deep(header)
        geometry = _geometry(header)
        frames = 1 if header.format in _ONE_PAGE else getattr(header, "n_frames", 1)
    # An animated PNG may start with a poster, for viewers that don't animate.
    first = 1 if frames > 1 and header.info.get("default_image") else 0

    def decode(image: Image.Image, index: int) -> Page:
        if frames > 1:
            image.seek(index)
        # Finding a frame of an AVIF animation means decoding all before it, so Pillow steps those.
        if deep and not (frames > 1 and image.format == "AVIF"):
            position = file.tell()
            file.seek(0)
            page = plain_page(
                _decode_deep(image.format, file.read(), index if frames > 1 else None)
            )
            file.seek(position)
        else:
            page = page_of_pil(image)
        orientation = _orientation(image)
        indices = None if page.indices is None else upright(page.indices, orientation)
        return replace(page, values=upright(page.values, orientation), indices=indices)

    def pages() -> Generator[Page, None, None]:
        with decoding(name):
            image = _open(file, name)
        start = Fraction(0)
        for index in range(first, frames):
            with decoding(name):
                page = decode(image, index)
            milliseconds = round(image.info.get("duration") or 0) or _DEFAULT_MILLISECONDS
            timing = Timing(start, Fraction(milliseconds, 1000))
            start += timing.duration
            yield replace(page, timing=timing) if frames > 1 else page

    return Source(name, pages, frames - first, geometry)
