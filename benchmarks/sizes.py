"""How the default maps hold up on large images: scores, crispness, time and memory.

    python benchmarks/sizes.py BSDS500 [--detectors fast,accurate,best,pblite] [--photos 16]

Labels exist only at BSDS's size. So a large map is thinned at its own size, and each block of it
then gives its strongest value to one pixel of the labels' size.
"""

import argparse
import resource
import statistics
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
from PIL import Image
from rich.console import Console
from rich.table import Table

import edgekit

Detector = Callable[..., np.ndarray]

FACTORS = (2, 4, 8)
NOISE = 4  # grey levels
JPEG_QUALITY = 80
MOSAIC_SIDE = 4
THRESHOLDS = 33
LANDSCAPE = (481, 321)


class Photo(NamedTuple):
    pixels: np.ndarray
    truth: Path


class Result(NamedTuple):
    ods: float
    crispness: float


def landscapes(root: Path, split: str, count: int) -> list[Photo]:
    photos = []
    for path in sorted((root / "data/images" / split).glob("*.jpg")):
        image = Image.open(path)
        if image.size == LANDSCAPE:
            truth = root / "data/groundTruth" / split / f"{path.stem}.mat"
            photos.append(Photo(np.array(image.convert("RGB")), truth))
    return photos[:count]


def enlarged(pixels: np.ndarray, factor: float) -> np.ndarray:
    """As a camera with more pixels than its lens can fill would save it."""
    large = cv2.resize(pixels, None, fx=factor, fy=factor, interpolation=cv2.INTER_CUBIC)
    noise = np.random.default_rng(0).standard_normal((*large.shape[:2], 1), np.float32)
    noisy = (large + NOISE * noise).clip(0, 255).astype(np.uint8)
    _, data = cv2.imencode(".jpg", noisy, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])
    return np.asarray(cv2.imdecode(data, cv2.IMREAD_COLOR))


def mosaic(photos: Sequence[Photo]) -> np.ndarray:
    starts = range(0, len(photos), MOSAIC_SIDE)
    rows = [[photo.pixels for photo in photos[i : i + MOSAIC_SIDE]] for i in starts]
    return np.vstack([np.hstack(row) for row in rows])


def pieces(edges: np.ndarray) -> list[np.ndarray]:
    rows = np.vsplit(edges, len(edges) // LANDSCAPE[1])
    return [piece for row in rows for piece in np.hsplit(row, MOSAIC_SIDE)]


def pooled(lines: np.ndarray, factor: int) -> np.ndarray:
    """A pixel marks the boundary after it, so its block is centred on that boundary."""
    shift = factor // 2
    moved = np.pad(lines[shift:, shift:], (0, shift))
    return cv2.dilate(moved, np.ones((factor, factor)), anchor=(0, 0))[::factor, ::factor]


def scored(maps: Any, photos: Sequence[Photo], factor: int = 1) -> Result:
    lines = []
    crispness = []
    for edges in maps:
        lines.append(pooled(edgekit.nms(edges, protocol="bsds"), factor))
        crispness.append(float(edgekit.nms(edges).sum() / edges.sum()))
    truths = [photo.truth for photo in photos]
    score = edgekit.evaluate(lines, truths, thresholds=THRESHOLDS)
    return Result(score.ods, statistics.mean(crispness))


def scores(detect: Detector, photos: Sequence[Photo], factors: Sequence[int]) -> dict[str, Result]:
    results = {"alone": scored((detect(photo.pixels) for photo in photos), photos)}
    for factor in factors:
        maps = (detect(enlarged(photo.pixels, factor)) for photo in photos)
        results[f"{factor}x"] = scored(maps, photos, factor)
    results["mosaic"] = scored(pieces(detect(mosaic(photos))), photos)
    return results


def detector_named(name: str) -> Detector:
    return edgekit.pblite if name == "pblite" else partial(edgekit.nbed, weights=name)


def print_scores(names: Sequence[str], photos: Sequence[Photo], factors: Sequence[int]) -> None:
    columns = ["alone", *(f"{factor}x" for factor in factors), "mosaic"]
    table = Table("detector", *columns, title=f"ODS (crispness) on {len(photos)} photos")
    for name in names:
        detect = detector_named(name)
        rows = {name: detect}
        if name == "fast":
            rows["fast, full size only"] = partial(detect, scales=(1,))
        for label, variant in rows.items():
            results = scores(variant, photos, factors).values()
            table.add_row(label, *(f"{one.ods:.3f} ({one.crispness:.2f})" for one in results))
    Console().print(table)


def print_outlines(photos: Sequence[Photo]) -> None:
    outlines = partial(edgekit.nbed, detail=0)
    large = [enlarged(photo.pixels, 4) for photo in photos]
    copies = [cv2.resize(one, LANDSCAPE, interpolation=cv2.INTER_AREA) for one in large]
    whole = scored(map(outlines, large), photos, 4)
    quarter = scored(map(outlines, copies), photos)
    print(
        f"detail=0 at 4x: ODS {whole.ods:.3f}, crispness {whole.crispness:.2f}; "
        f"its quarter-size copy: {quarter.ods:.3f}"
    )


def print_times(photo: Photo) -> None:
    ways: dict[str, Detector] = {
        "default": edgekit.nbed,
        "full size only": partial(edgekit.nbed, scales=(1,)),
        "resolution=512": partial(edgekit.nbed, resolution=512),
    }
    table = Table("megapixels", *ways, "default / full size", title="fast, in ms")
    for factor in (1.25, 2, 4.4, 8.8):
        pixels = enlarged(photo.pixels, factor)
        times: dict[str, list[float]] = {name: [] for name in ways}
        for _ in range(3 if factor > 4 else 11):
            for name, detect in ways.items():
                start = time.perf_counter()
                detect(pixels)
                times[name].append(1000 * (time.perf_counter() - start))
        medians = [statistics.median(values) for values in times.values()]
        cells = [f"{value:.0f}" for value in medians]
        table.add_row(f"{pixels.size / 3e6:.1f}", *cells, f"{medians[0] / medians[1]:.2f}")
    Console().print(table)


def peak_megabytes(pixels: np.ndarray) -> float:
    edgekit.nbed(cv2.resize(pixels, (6000, 4000)))
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bsds", type=Path)
    parser.add_argument("--detectors", default="fast,pblite")
    parser.add_argument("--photos", type=int, default=16, help="a multiple of 4")
    parser.add_argument("--factors", type=int, nargs="*", default=FACTORS)
    parser.add_argument("--split", default="val")
    parser.add_argument("--only", choices=["scores", "outlines", "times"])
    options = parser.parse_args()
    photos = landscapes(options.bsds, options.split, options.photos)
    if options.only in (None, "times"):
        # First, since a new process starts from its parent's peak.
        with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
            peak = fresh.submit(peak_megabytes, photos[0].pixels).result()
        print(f"24 megapixels: the whole process peaks at {peak:.0f} MB")
        print_times(photos[0])
    if options.only in (None, "scores"):
        print_scores(options.detectors.split(","), photos, options.factors)
    if options.only in (None, "outlines"):
        print_outlines(photos)


if __name__ == "__main__":
    main()
