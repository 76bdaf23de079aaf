"""Gather the unlabelled photos that the shipped students learn from.

    python tools/prepare_photos.py SMALL_PHOTOS LARGE_PHOTOS OUTPUT

The small photos are taken as they are, and some again as shrunk mosaics and enlarged crops. The
large ones are shrunk to the two coarse levels at which the pyramid would see them.
"""

import argparse
import shutil
from pathlib import Path

from PIL import Image

from edgekit.io.kinds import IMAGE_SUFFIXES
from edgekit.system.files import find_files

MOSAICS = 30
ENLARGED = 20


def mosaic(paths: list[Path]) -> Image.Image:
    """Four photos of one size, each at half of it."""
    pieces = [Image.open(path).convert("RGB").reduce(2) for path in paths]
    width, height = pieces[0].size
    whole = Image.new("RGB", (2 * width, 2 * height))
    for place, piece in enumerate(pieces):
        whole.paste(piece, (place % 2 * width, place // 2 * height))
    return whole


def middle(image: Image.Image) -> Image.Image:
    width, height = image.size
    return image.crop((width // 4, height // 4, 3 * width // 4, 3 * height // 4))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("small", "large", "output"):
        parser.add_argument(name, type=Path)
    options = parser.parse_args()
    output = options.output
    output.mkdir(parents=True)

    small = find_files(options.small, IMAGE_SUFFIXES)
    for path in small:
        shutil.copyfile(path, output / path.name)
    for number in range(MOSAICS):
        mosaic(small[4 * number : 4 * number + 4]).save(output / f"mosaic-{number}.png")
    for path in small[-ENLARGED:]:
        image = Image.open(path).convert("RGB")
        middle(image).resize(image.size).save(output / f"enlarged-{path.stem}.png")
    for path in find_files(options.large, IMAGE_SUFFIXES):
        image = Image.open(path).convert("RGB")
        image.reduce(4).save(output / f"quarter-{path.stem}.png")
        middle(image).reduce(2).save(output / f"half-{path.stem}.png")


if __name__ == "__main__":
    main()
