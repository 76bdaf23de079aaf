"""`edgekit.evaluate_regions`: the hierarchy of each map against people's segmentations."""

from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from edgekit.io.labels import check_sizes, read_regions
from edgekit.scoring.cases import Subset, find_cases
from edgekit.scoring.inspection import inspect, on_threads, truth_name
from edgekit.scoring.protocol import Detector, Prediction, Protocol
from edgekit.scoring.region_measures import sweep
from edgekit.scoring.region_score import RegionScore
from edgekit.shapes.tree import Tree
from edgekit.system.checks import check_count
from edgekit.system.errors import InputError
from edgekit.system.files import PathLike, atomic
from edgekit.system.threads import fork_safe

#: In labels, more than this share of the pixels have the value of the next pixel.
_LEVEL_SHARE = 0.8
_WIDEST_LINE = 11


class _Result(NamedTuple):
    figures: np.ndarray
    weight: int


def _refuse_labels(edges: np.ndarray, name: str) -> None:
    """A map of regions' numbers would pass for a faint edge map."""
    is_level = edges[:, 1:] == edges[:, :-1]
    if is_level.sum() <= _LEVEL_SHARE * is_level.size:
        return
    # The ground of an edge map is level too, but its lines rise and fall again within a few pixels.
    without_lines = cv2.morphologyEx(edges, cv2.MORPH_OPEN, np.ones((_WIDEST_LINE,) * 2, np.uint8))
    floor = edges.min()
    if (without_lines - floor).sum() > _LEVEL_SHARE * (edges - floor).sum():
        raise InputError(f"{name}: expected an edge map, got filled regions")


def _score(prediction: Prediction, thresholds: np.ndarray) -> _Result:
    case = prediction.case
    people = read_regions(case.truth, truth_name(case))
    check_sizes(f"the map of {case.name}", prediction.edges.shape, people, truth_name(case))
    edges = np.ascontiguousarray(prediction.edges, np.float32)
    _refuse_labels(edges, case.name)
    tree = Tree.of(edges)
    return _Result(sweep(tree, people, thresholds), len(people) * tree.basins.size)


@fork_safe()
def evaluate_regions(
    predictions: Any,
    truths: Any = None,
    *,
    thresholds: int = 99,
    detector: Detector | None = None,
    split: str | None = None,
    subset: Subset = None,
    output: PathLike | None = None,
    progress: bool = False,
) -> RegionScore:
    """Score the regions that edge maps give at each threshold, as the BSDS benchmark does.

    The arguments are those of `evaluate`. The truths are filled regions, and `output` is a folder
    for `regions.json`.

    >>> edges = np.zeros((40, 40), np.float32)
    >>> edges[:, 19:21] = 0.5
    >>> evaluate_regions([edges], [np.tile(np.arange(40) // 20, (40, 1))]).covering.ods
    1.0
    """
    check_count("thresholds", thresholds, 2**16 - 1)
    if output and Path(output).exists() and not Path(output).is_dir():
        raise InputError(f"{output} is a file; expected a folder for the report")
    cases = find_cases(predictions, truths, split, detector is not None, subset)
    protocol = Protocol(
        thresholds=np.arange(1, thresholds + 1) / (thresholds + 1),
        tolerance=0,
        nms=False,
        detector=detector,
        survey=inspect(cases, detector is not None, "regions", progress),
    )
    results = on_threads(
        partial(_score, thresholds=protocol.thresholds),
        map(protocol.predict, cases),
        len(cases),
        "scoring" if progress else None,
    )
    score = RegionScore(
        names=[case.name for case in cases],
        thresholds=protocol.thresholds,
        figures=np.stack([result.figures for result in results]),
        weights=np.array([result.weight for result in results]),
    )
    if output:
        with atomic(Path(output) / "regions.json") as scratch:
            scratch.write_text(score.as_json())
    return score
