"""Time the scorer on one core, beside pyEdgeEval where that is installed."""

import time
from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import cv2
import numpy as np
import torch
from timing import Row, parser, race, report

import edgekit
from edgekit.io.datasets import find_pairs
from edgekit.io.labels import read_labels
from edgekit.ops.matching import thin


def peer_milliseconds(edges: np.ndarray, people: list[np.ndarray]) -> float:
    from pyEdgeEval.common.binary_label import evaluate_boundaries_threshold_multiple_gts

    start = time.perf_counter()
    evaluate_boundaries_threshold_multiple_gts(
        np.arange(1, 100) / 100, edges, [p > 0 for p in people]
    )
    return 1e3 * (time.perf_counter() - start)


def enlarged(plane: np.ndarray, zoom: float, method: int) -> np.ndarray:
    return cv2.resize(plane, None, fx=zoom, fy=zoom, interpolation=method).clip(0, 1)


def large_rows(data: Path) -> Iterator[Row]:
    """One val image's map and labels, enlarged."""
    image, labels = find_pairs(data, split="val")[0]
    edges = edgekit.nbed(image)
    people = read_labels(labels)

    def people_at(zoom: float) -> list[np.ndarray]:
        return [thin(enlarged(person, zoom, cv2.INTER_LINEAR) > 0.3) for person in people]

    medium = people_at(3.22)
    cases = {
        "uniform noise, 1.6 megapixels": (np.random.default_rng(0).random(medium[0].shape), medium),
        "NBED after NMS, 15 megapixels": (
            edgekit.nms(enlarged(edges, 9.86, cv2.INTER_CUBIC), protocol="bsds"),
            people_at(9.86),
        ),
    }
    torch.set_num_threads(1)
    for name, (prediction, truth) in cases.items():
        calls = {
            f"ms, {count} of {len(truth)} people": partial(
                edgekit.evaluate, [prediction], [truth[:count]]
            )
            for count in (1, len(truth))
        }
        yield {"map": name, **race(calls, seconds=0.25)}


def rows(data: Path, images: int) -> Iterator[Row]:
    pairs = find_pairs(data, split="val")[:images]
    truths = [read_labels(pair.labels) for pair in pairs]
    raw = edgekit.nbed([pair.item for pair in pairs])
    thinned = edgekit.nms(raw, protocol="bsds")
    cases = {
        "NBED after NMS": (thinned, truths),
        "NBED without NMS": (raw, truths),
        "uniform noise": ([np.random.default_rng(0).random(e.shape) for e in raw], truths),
    }
    torch.set_num_threads(1)
    times = race({name: partial(edgekit.evaluate, *case) for name, case in cases.items()})
    for name, (maps, _) in cases.items():
        row: Row = {"maps": name, "ms an image": times[name] / images}
        if maps is thinned and find_spec("pyEdgeEval"):
            peer = sum(map(peer_milliseconds, maps, truths))
            row |= {"pyEdgeEval ms": peer / images, "×": peer / times[name]}
        yield row


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("data", type=Path, help="the root of BSDS500")
    arguments.add_argument("--images", type=int, default=2, help="how many of its val images")
    options = arguments.parse_args()
    tables = {
        "99 thresholds, one core": rows(options.data, options.images),
        "Large maps": large_rows(options.data),
    }
    report(tables.items(), options.json)


if __name__ == "__main__":
    main()
