"""Reading HEIC and other HEIF photos.

pi-heif is called directly: its plug-in keeps only 8 bits, and would change Pillow for the whole
program. It turns each image upright, and lists no thumbnail, depth map or gain map as an image.
"""

from collections.abc import Generator
from typing import BinaryIO

import numpy as np
import pi_heif  # type: ignore[import-untyped]

from edgekit.io.pages import Page, Source, Window, check_size, decoding, plain_page


def open_source(file: BinaryIO, name: str) -> Source:
    def images() -> pi_heif.HeifFile:
        file.seek(0)
        with decoding(name):
            return pi_heif.open_heif(file.read(), convert_hdr_to_8bit=False, hdr_to_16bit=False)

    sizes = [image.size for image in images()]
    for size in sizes:
        check_size(name, *size)

    def pages() -> Generator[Page, None, None]:
        # Each image is let go in turn, since it holds on to its decoded pixels.
        waiting = list(images())
        while waiting:
            image = waiting.pop(0)
            with decoding(name):
                values = np.array(image)
            yield plain_page(values, window=Window(0, 2 ** image.info["bit_depth"] - 1))

    return Source(name, pages, len(sizes), uniform=len(sizes) == 1)
