"""How exact contours are, how many paths a drawing has, and how well thinning closes outlines."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import ndimage, special
from skimage.morphology import skeletonize
from timing import Row, parser, report

import edgekit
from edgekit.io.datasets import find_pairs
from edgekit.io.images import read_image
from edgekit.shapes.svg import drawing

SIDE = 128
CENTRE = (63.3, 64.2)
#: Points this near to the picture's border do not count.
BORDER = 8
CONTRAST = 170
PHOTOS = 50

#: The signed distance of (x, y) from a figure's true line.
Distance = Callable[[np.ndarray, np.ndarray], np.ndarray]


class Figure(NamedTuple):
    distance: Distance
    blur: float
    #: Of a stroke along the line; None for a step across it.
    width: float | None = None


def from_circle(radius: float, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return np.hypot(x - CENTRE[0], y - CENTRE[1]) - radius


def from_line(degrees: float, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    angle = np.radians(degrees)
    return (x - CENTRE[0]) * np.cos(angle) + (y - CENTRE[1]) * np.sin(angle)


BLURS = (0.6, 1, 2)
FIGURES = {
    "discs": [Figure(partial(from_circle, r), blur) for r, blur in product((12, 40), BLURS)],
    "edges": [Figure(partial(from_line, a), blur) for a, blur in product((0, 25, 45), BLURS)],
    "strokes": [Figure(partial(from_line, 25), b, w) for w, b in product((1, 2, 3), BLURS[:2])],
}


def pictures_of(figure: Figure, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """Light on dark and dark on light, each clean and noisy."""
    y, x = np.mgrid[:SIDE, :SIDE]
    distance = figure.distance(x, y)
    half = (figure.width or 0) / 2
    cover = special.ndtr((distance + half) / figure.blur)
    if figure.width:
        cover -= special.ndtr((distance - half) / figure.blur)
    for sign, noise in product((1, -1), (0, 3)):
        shades = 128 + sign * CONTRAST * (cover - 0.5) + rng.normal(0, noise, cover.shape)
        yield shades.round().clip(0, 255).astype(np.uint8)


def mean_error(figure: Figure, edges: np.ndarray, picture: np.ndarray | None) -> float:
    points = np.concatenate([contour.points for contour in edgekit.contours(edges, picture)])
    inside = ((points > BORDER) & (points < SIDE - 1 - BORDER)).all(axis=1)
    return float(np.abs(figure.distance(*points[inside].T)).mean())


def span(values: list[float]) -> str:
    return f"{min(values):.2f} to {max(values):.2f}"


def error_rows() -> Iterator[Row]:
    rng = np.random.default_rng(0)
    for name, figures in FIGURES.items():
        unplaced = []
        placed = []
        for figure in figures:
            for picture in pictures_of(figure, rng):
                edges = edgekit.nbed(picture)
                unplaced.append(mean_error(figure, edges, None))
                placed.append(mean_error(figure, edges, picture))
        yield {"figure": name, "without image": span(unplaced), "with": span(placed)}


def path_rows(maps: list[np.ndarray], photos: list[np.ndarray]) -> Iterator[Row]:
    counts = [drawing(*pair).count("<path") for pair in zip(maps, photos, strict=True)]
    yield {"fewest": min(counts), "median": float(np.median(counts)), "most": max(counts)}


def enclosed(lines: np.ndarray) -> np.ndarray:
    """How many regions of at least 1, 10 and 50 pixels these lines enclose."""
    areas = np.bincount(ndimage.label(~lines)[0].ravel())[1:]
    return np.array([np.sum(areas >= least) for least in (1, 10, 50)])


def closure_rows(maps: list[np.ndarray]) -> Iterator[Row]:
    for threshold in (0.1, 0.2, 0.3):
        by_skeleton = sum(enclosed(skeletonize(edges > threshold)) for edges in maps)
        row: Row = {"threshold": threshold}
        for protocol in ("thin", "crests"):
            thinned = edgekit.nms(maps, protocol=protocol)
            row[protocol] = span(
                sum(enclosed(lines > threshold) for lines in thinned) / by_skeleton
            )
        yield row


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("bsds", type=Path)
    options = arguments.parse_args()
    photos = [read_image(path) for path, _ in find_pairs(options.bsds, split="val")[:PHOTOS]]
    maps = edgekit.nbed(photos)
    tables = {
        "A contour's mean error, in pixels": error_rows(),
        "Paths in a drawing": path_rows(maps, photos),
        "Enclosed regions, over a skeleton's": closure_rows(maps),
    }
    report(tables.items(), options.json)


if __name__ == "__main__":
    main()
