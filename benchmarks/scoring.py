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
from edgekit.io.images import read_image
from edgekit.io.labels import read_labels


def peer_milliseconds(edges: np.ndarray, people: list[np.ndarray]) -> float:
    from pyEdgeEval.common.binary_label import evaluate_boundaries_threshold_multiple_gts

    start = time.perf_counter()
    evaluate_boundaries_threshold_multiple_gts(
        np.arange(1, 100) / 100, edges, [p > 0 for p in people]
    )
    return 1e3 * (time.perf_counter() - start)


def rows(data: Path, images: int) -> Iterator[Row]:
    pairs = find_pairs(data, split="val")[:images]
    photos, truths = [read_image(p.item) for p in pairs], [read_labels(p.labels) for p in pairs]
    raw = edgekit.nbed(photos)
    thinned = edgekit.nms(raw, protocol="bsds")

    def enlarged(plane: np.ndarray) -> np.ndarray:
        return cv2.resize(plane, (1280, 720))

    large = edgekit.nms(edgekit.nbed([enlarged(p) for p in photos]), protocol="bsds")
    cases = {
        "NBED after NMS": (thinned, truths),
        "NBED without NMS": (raw, truths),
        "uniform noise": ([np.random.default_rng(0).random(e.shape) for e in raw], truths),
        "NBED after NMS, 1280×720": (
            large,
            [[enlarged(p) > 0.3 for p in people] for people in truths],
        ),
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
    report([("99 thresholds, one core", rows(options.data, options.images))], options.json)


if __name__ == "__main__":
    main()
