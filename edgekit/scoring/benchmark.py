"""`edgekit.evaluate`: checking every input, then scoring them on several threads."""

import math
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np
import torch

from edgekit.inference.inputs import pixels_of
from edgekit.io.labels import MapLike, check_sizes, describe, read_labels, read_prediction
from edgekit.ops import edge_nms
from edgekit.ops.matching import count_matches, thin
from edgekit.scoring.cases import Case, find_cases
from edgekit.scoring.score import Score
from edgekit.system.checks import check_count
from edgekit.system.errors import MISTAKES, InputError, refuse
from edgekit.system.pipeline import ahead
from edgekit.system.progress import track
from edgekit.system.threads import fork_safe

_MOST_TOLERANCE = 0.1

Detector = Callable[[Any], MapLike]


def _problem(case: Case, detecting: bool) -> str | None:
    try:
        item = pixels_of(case.item)[0, 0] if detecting else read_prediction(case.item, case.name)
        first = case.truth[0] if isinstance(case.truth, list | tuple) and case.truth else case.truth
        name = describe(first, f"the truth for {case.name}")
        check_sizes(case.name, tuple(item.shape), read_labels(case.truth, name), name)
    except MISTAKES as error:
        return str(error)
    return None


def _suppress(prediction: np.ndarray, protocol: Any) -> np.ndarray:
    return edge_nms(torch.from_numpy(prediction.astype(np.float32, order="C"))[None], protocol)[
        0
    ].numpy()


def _prepare(case: Case, nms: bool, detector: Detector | None) -> tuple[np.ndarray, MapLike, float]:
    prediction = read_prediction(detector(case.item) if detector else case.item, case.name)
    mass = prediction.sum()
    crispness = min(_suppress(prediction, "thin").sum(dtype=float) / mass, 1.0) if mass else 1.0
    return _suppress(prediction, "bsds") if nms else prediction, case.truth, crispness


def _count(
    prepared: tuple[np.ndarray, MapLike, float], thresholds: np.ndarray, tolerance: float
) -> tuple[np.ndarray, float, int]:
    prediction, truth, crispness = prepared
    masks = [label > label.max() / 2 for label in read_labels(truth)]
    # A thin prediction cannot match a thick label one to one. A thin label stays as it is.
    people = [thin(mask) for mask in masks]
    thinned = sum(not np.array_equal(*pair) for pair in zip(masks, people, strict=True))
    radius = tolerance * math.hypot(*prediction.shape)
    return count_matches(prediction, people, thresholds, radius), crispness, thinned


@fork_safe()
def evaluate(
    predictions: Any,
    truths: Any = None,
    *,
    nms: bool = False,
    tolerance: float = 0.0075,
    thresholds: int = 99,
    detector: Detector | None = None,
    split: str = "test",
    progress: bool = False,
) -> Score:
    """Score edge maps as the BSDS benchmark does.

    Args:
        predictions: A folder of maps, or a list of files, arrays or tensors. With `detector`, the
            images in their place, or a dataset's root or list file.
        truths: A folder, a dataset's root or a list file, whose files pair with the predictions by
            stem; or a list with one map, or a list of people's maps, for each prediction.
        nms: Run the papers' NMS on each prediction first.
        tolerance: How far a match may reach, as a share of the image's diagonal.
        thresholds: How many evenly spaced thresholds to try.
        detector: A function from an image to its map, such as `edgekit.pblite`.
        split: Which split of a dataset's root to take.
        progress: Show a progress bar.

    >>> line = np.zeros((200, 200), np.float32)
    >>> line[100] = 1
    >>> evaluate([np.roll(line, 2, axis=0)], [line]).ods
    1.0
    """
    check_count("thresholds", thresholds, 2**16 - 1)
    if not 0 <= tolerance <= _MOST_TOLERANCE:
        raise InputError(
            f"expected a tolerance from 0 to {_MOST_TOLERANCE} of the diagonal, got {tolerance}"
        )
    cases = find_cases(predictions, truths, split, detector is not None)
    if not cases:
        raise InputError("there are no predictions to score")

    def results(step: Callable[[Any], Any], items: Iterable[Any], description: str) -> list[Any]:
        futures = ahead(step, items, torch.get_num_threads())
        return [
            f.result() for f in (track(futures, description, len(cases)) if progress else futures)
        ]

    problems = results(partial(_problem, detecting=detector is not None), cases, "checking")
    refuse([problem for problem in problems if problem])
    levels = np.arange(1, thresholds + 1) / (thresholds + 1)
    prepared = (_prepare(case, nms, detector) for case in cases)
    rows = results(partial(_count, thresholds=levels, tolerance=tolerance), prepared, "scoring")
    counts, crispness, thinned = zip(*rows, strict=True)
    names = [case.name for case in cases]
    return Score(
        names, levels, np.stack(counts), float(np.mean(crispness)), nms, tolerance, sum(thinned)
    )
