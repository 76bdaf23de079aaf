"""Make many different pictures from few photos, for a teacher to label.

    python tools/make_copies.py OUTPUT FOLDER... [--count N]

A student that trains for long learns a thousand photos by heart. Each copy is a new framing of a
photo in new colours. Some also have objects from other photos pasted in, or are mosaics or blends.
Copy n depends on n and the photos alone.
"""

import argparse
import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import torch
from numpy.random import Generator

import edgekit
from edgekit.io.images import read_image
from edgekit.io.kinds import IMAGE_SUFFIXES
from edgekit.system.files import find_files

#: With its margins, a network sees a copy as 20×20 tokens.
SIDE = 306
#: A photo with a longer short side is taken at each of these reductions, in place of its own size.
LARGE_SIDE = 700
REDUCTIONS = (1.5, 2, 2.5, 3, 4)
#: A region is an object if it covers this share of its photo, and little of the photo's border.
OBJECT_AREAS = (0.02, 0.45)
MOST_BORDER = 0.08


def scaled(pixels: np.ndarray, scale: float) -> np.ndarray:
    method = cv2.INTER_AREA if scale < 1 else cv2.INTER_LANCZOS4
    return cv2.resize(pixels, None, fx=scale, fy=scale, interpolation=method)


def photos_in(path: Path) -> list[np.ndarray]:
    photo = read_image(path)
    if min(photo.shape[:2]) < LARGE_SIDE:
        return [photo]
    return [scaled(photo, 1 / reduction) for reduction in REDUCTIONS]


def objects_in(photo: np.ndarray) -> list[np.ndarray]:
    """RGBA cut-outs of the photo's main regions."""
    regions = edgekit.regions(edgekit.nbed(photo, detail=0, device="cpu"), count=5)
    border = np.concatenate([regions[0], regions[-1], regions[:, 0], regions[:, -1]])
    objects = []
    for number in np.unique(regions):
        mask = regions == number
        fits = OBJECT_AREAS[0] < mask.mean() < OBJECT_AREAS[1]
        if fits and np.mean(border == number) < MOST_BORDER:
            alpha = mask.astype(np.uint8) * 255
            x, y, width, height = cv2.boundingRect(alpha)
            objects.append(np.dstack([photo, alpha])[y : y + height, x : x + width])
    return objects


def turn(rng: Generator, degrees: float) -> np.ndarray:
    """A 2×2 matrix that turns by about this much, stretches a little, and may mirror."""
    angle = np.radians(rng.normal(0, degrees))
    rotation = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    stretch = rng.lognormal(0, 0.06)
    return rotation * [rng.choice([-1, 1]) * stretch, 1 / stretch]


def warped(pixels: np.ndarray, linear: np.ndarray, centre: np.ndarray, border: int) -> np.ndarray:
    """A copy whose middle shows the point `centre`. `linear` takes its axes to the source's."""
    matrix = np.column_stack([linear, centre - linear @ np.full(2, (SIDE - 1) / 2)])
    flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(pixels, matrix, (SIDE, SIDE), None, flags, border)


def recoloured(pixels: np.ndarray, rng: Generator) -> np.ndarray:
    if rng.random() < 0.4:
        return pixels
    grey = np.full((3, 3), 1 / 3)
    colours = grey + (np.eye(3) - grey) * rng.uniform(0.4, 1.4)
    shift = rng.normal(0, 0.1, (3, 3))
    matrix = colours + shift - shift.mean(1, keepdims=True)
    curve = 255 * rng.uniform(0.75, 1.1) * np.linspace(0, 1, 256) ** rng.lognormal(0, 0.25)
    return cv2.LUT(cv2.transform(pixels, matrix), curve.clip(0, 255).round().astype(np.uint8))


@dataclass
class Material:
    photos: list[np.ndarray]
    #: The chance of each photo, which grows with its size.
    chances: np.ndarray
    objects: list[np.ndarray]

    def framed(self, rng: Generator, part: float = 1) -> np.ndarray:
        """A photo that fills at least this part of a side around the copy's middle."""
        photo = self.photos[rng.choice(len(self.photos), p=self.chances)]
        linear = turn(rng, 12 * (rng.random() < 0.3))
        needed = np.abs(linear).sum(1) * part * SIDE
        least = np.max(needed / photo.shape[1::-1])
        photo = scaled(photo, max(least, 0.55) * np.exp(0.5 * rng.random() ** 1.5))
        size = np.array(photo.shape[1::-1])
        slack = np.maximum(size - needed, 0) / 2
        centre = (size - 1) / 2 + rng.uniform(-slack, slack)
        return recoloured(warped(photo, linear, centre, cv2.BORDER_REFLECT), rng)

    def pasted(self, rng: Generator) -> np.ndarray:
        picture = self.framed(rng)
        for _ in range(rng.integers(1, 4)):
            piece = scaled(self.objects[rng.integers(len(self.objects))], rng.uniform(0.5, 1.3))
            centre = np.array(piece.shape[1::-1]) / 2 + rng.uniform(-0.45, 0.45, 2) * SIDE
            piece = warped(piece, turn(rng, 15), centre, cv2.BORDER_CONSTANT)
            # Eroded, so that no rim of the old background shows.
            solid = cv2.erode(piece[..., 3], np.ones((3, 3), np.uint8)) / np.float32(255)
            cover = cv2.GaussianBlur(solid, (0, 0), rng.uniform(0.5, 1.2))
            colours = recoloured(np.ascontiguousarray(piece[..., :3]), rng)
            picture = cv2.blendLinear(colours, picture, cover, 1 - cover)
        return picture

    def mosaic(self, rng: Generator) -> np.ndarray:
        middle = slice(SIDE // 4, SIDE // 4 + SIDE // 2)
        pieces = [self.framed(rng, part=0.5)[middle, middle] for _ in range(4)]
        return np.vstack([np.hstack(pieces[:2]), np.hstack(pieces[2:])])

    def blended(self, rng: Generator) -> np.ndarray:
        share = rng.uniform(0.1, 0.4)
        return cv2.addWeighted(self.framed(rng), 1 - share, self.framed(rng), share, 0)

    def copy(self, number: int) -> np.ndarray:
        rng = np.random.default_rng(number)
        kinds = {self.framed: 0.55, self.pasted: 0.3, self.blended: 0.1, self.mosaic: 0.05}
        kind = rng.choice(len(kinds), p=list(kinds.values()))
        return list(kinds)[kind](rng)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--count", type=int, default=1500)
    options = parser.parse_args()
    options.output.mkdir(parents=True, exist_ok=True)
    paths = [path for folder in options.folders for path in find_files(folder, IMAGE_SUFFIXES)]
    torch.set_num_threads(1)
    cv2.setNumThreads(1)

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        photos = [photo for found in pool.map(photos_in, paths) for photo in found]
        objects = [piece for found in pool.map(objects_in, photos) for piece in found]
        weights = np.array([photo.size for photo in photos]) ** 0.5
        material = Material(photos, weights / weights.sum(), objects)

        def write(number: int) -> None:
            pixels = cv2.cvtColor(material.copy(number), cv2.COLOR_RGB2BGR)
            cv2.imwrite(str(options.output / f"copy-{number}.jpg"), pixels)

        list(pool.map(write, range(options.count)))


if __name__ == "__main__":
    main()
