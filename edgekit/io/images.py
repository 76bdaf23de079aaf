"""Opening a file of any kind, and reading one image from it."""

import io
import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib import import_module
from pathlib import Path
from typing import IO, Any, BinaryIO, TypeGuard

import numpy as np
from PIL import Image

from edgekit.io.kinds import VIDEO_SUFFIXES
from edgekit.io.pages import Page, Source, decoding
from edgekit.io.pictures import AS_GIVEN, Picture, Reading, picture_of
from edgekit.io.pillow import page_of_pil
from edgekit.system.errors import InputError, InputTypeError
from edgekit.system.files import PathLike

#: A file's path, its contents, or the file opened in binary mode.
File = PathLike | bytes | bytearray | memoryview | IO[bytes]

#: The module that reads a file, by its first bytes, since names are often wrong or absent.
_READERS = {
    rb"II[*+]\0|MM\0[*+]": "tiff",
    rb"....ftyp(avi[fs]|m[is]f1.{4,24}avi[fs])|\x89PNG|\xff\xd8\xff|GIF8": "pillow",
    rb"....ftyp(he[iv][cxms]|m[is]f1)": "heif",
    rb"....(ftyp|moov|mdat|wide)|\x1aE\xdf\xa3|RIFF....AVI |\0\0\x01[\xba\xb3]|FLV\x01": "video",
    rb"(....)?(G.{187}(....)?){3}": "video",  # The packets of an MPEG transport stream.
}
_HEAD_BYTES = 600


def is_file(image: object) -> TypeGuard[File]:
    kinds = str | os.PathLike | bytes | bytearray | memoryview
    return isinstance(image, kinds) or hasattr(image, "read")


def name_of(file: Any) -> str:
    """What messages call a file."""
    if isinstance(file, str | os.PathLike):
        return os.fsdecode(file)
    name = getattr(file, "name", None)
    return name if isinstance(name, str) else "the file" if hasattr(file, "read") else "the bytes"


def _seekable(file: Any, stack: ExitStack) -> BinaryIO:
    if isinstance(file, bytes | bytearray | memoryview):
        return io.BytesIO(file)
    if isinstance(file, io.TextIOBase):
        raise InputTypeError(f"{name_of(file)}: expected a file opened in binary mode, got text")
    if isinstance(file, str | os.PathLike):
        file = stack.enter_context(Path(file).open("rb"))  # noqa: SIM115
    if getattr(file, "closed", False):
        raise InputError(f"{name_of(file)}: expected an open file, got a closed one")
    if not (hasattr(file, "seekable") and file.seekable()):
        return io.BytesIO(file.read())
    stack.callback(file.seek, file.tell())
    return file


@contextmanager
def open_file(file: File) -> Iterator[Source]:
    """An image, a stack, an animation or a video. Its pages are decoded as they are asked for."""
    name = name_of(file)
    with ExitStack() as stack:
        handle = _seekable(file, stack)
        handle.seek(0)
        head = handle.read(_HEAD_BYTES)
        handle.seek(0)
        otherwise = "video" if Path(name).suffix.lower() in VIDEO_SUFFIXES else "pillow"
        matches = (reader for mark, reader in _READERS.items() if re.match(mark, head, re.DOTALL))
        # Each reader's library is imported when it is first needed.
        yield import_module(f"edgekit.io.{next(matches, otherwise)}").open_source(handle, name)


def read_page(image: File | Image.Image) -> Page:
    """The samples of a PIL image, or of a file that holds one image, at their full depth."""
    if isinstance(image, Image.Image):
        with decoding(getattr(image, "filename", None) or "the PIL image"):
            page = page_of_pil(image)
        if page.values.size == 0:
            raise InputError(f"expected a non-empty image, got one of size {image.size}")
        return page
    with open_file(image) as source:
        if source.count != 1:
            found = f"{source.count} pages" if source.count else "a video"
            raise InputError(f"{source.name}: expected one image, got {found}")
        (page,) = source.pages()
        return page


def read_picture(file: File, reading: Reading = AS_GIVEN) -> Picture:
    return picture_of(read_page(file), reading, name_of(file))


def read_image(file: File, reading: Reading = AS_GIVEN) -> np.ndarray:
    """A file's one image as a viewer shows it: H×W×3, uint8 or float32 in [0, 1]."""
    return read_picture(file, reading).pixels


def to_uint8(values: np.ndarray) -> np.ndarray:
    """Round pixels or a map to 8 bits."""
    return values if values.dtype == np.uint8 else (values * 255 + 0.5).astype(np.uint8)
