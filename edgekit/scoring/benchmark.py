"""`edgekit.evaluate`: pairing the inputs, checking them, and scoring them on several threads."""

import math
import os
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch

from edgekit.datasets import find_pairs, pair_folders, split_folders
from edgekit.files import MAP_SUFFIXES, find_files, refuse
from edgekit.inputs import pixels_of
from edgekit.labels import MapLike, check_sizes, describe, read_labels, read_prediction
from edgekit.ops import edge_nms
from edgekit.ops.halfdisc import check_count
from edgekit.pipeline import ahead
from edgekit.progress import track
from edgekit.scoring.matching import count_matches, thin
from edgekit.scoring.score import Score

_MOST_TOLERANCE = 0.1

Detector = Callable[[Any], MapLike]


class Case(NamedTuple):
    name: str
    #: A prediction, or an image for the detector.
    item: MapLike
    truth: MapLike


def _is_folder(source: Any) -> bool:
    if isinstance(source, str | os.PathLike) and not Path(source).exists():
        raise FileNotFoundError(f"{source}: no such file or folder")
    return isinstance(source, str | os.PathLike) and Path(source).is_dir()


def _listed(source: Any) -> list[Any]:
    if _is_folder(source):
        return find_files(Path(source), MAP_SUFFIXES)
    if isinstance(source, list | tuple):
        return list(source)
    stacked = getattr(source, "ndim", 0) > 3 or (
        getattr(source, "ndim", 0) == 3 and source.shape[2] > 4
    )
    return list(source) if stacked else [source]


def _cases(items: Any, truths: Any, split: str, detecting: bool) -> list[Case]:
    if truths is None and not (detecting and isinstance(items, str | os.PathLike)):
        raise ValueError("expected the truth for these predictions, or a dataset and a detector")
    if truths is None:
        return [Case(str(p.item), *p) for p in find_pairs(items, split=split)]
    if _is_folder(truths) and (folders := split_folders(Path(truths), split)):
        truths = folders[1]
    if _is_folder(items) and _is_folder(truths):
        return [
            Case(str(p.item), *p) for p in pair_folders(Path(items), Path(truths), MAP_SUFFIXES)
        ]
    if isinstance(truths, str | os.PathLike) and Path(truths).suffix.lower() in (
        ".lst",
        ".txt",
        ".json",
    ):
        by_stem = {pair.item.stem: pair.labels for pair in find_pairs(truths)}
    elif _is_folder(truths):
        by_stem = {path.stem: [path] for path in _listed(truths)}
    else:
        by_stem = None
    single = not isinstance(items, list | tuple) and not _is_folder(items)
    items = _listed(items)
    if by_stem is not None:
        truths = _by_stem(items, by_stem)
    else:
        truths = (
            [truths]
            if single and len(items) == 1 and isinstance(truths, list | tuple)
            else _listed(truths)
        )
    if len(items) != len(truths) or not items:
        raise ValueError(
            f"expected a truth for each prediction, got {len(truths)} for {len(items)}"
        )
    return [
        Case(describe(item, f"prediction {i}"), item, truths[i]) for i, item in enumerate(items)
    ]


def _by_stem(items: list[Any], truths: dict[str, list[Path]]) -> list[list[Path]]:
    if not all(isinstance(item, str | os.PathLike) for item in items):
        raise ValueError("files pair by stem, and arrays have none; give the truths as a list too")
    stems = [Path(item).stem for item in items]
    refuse(
        [
            f"{item} has no label"
            for item, stem in zip(items, stems, strict=True)
            if stem not in truths
        ]
        + [f"{truths[stem][0]} has no partner" for stem in sorted(truths.keys() - set(stems))]
    )
    return [truths[stem] for stem in stems]


def _problem(case: Case, detecting: bool) -> str | None:
    try:
        item = pixels_of(case.item)[0, 0] if detecting else read_prediction(case.item, case.name)
        first = case.truth[0] if isinstance(case.truth, list | tuple) and case.truth else case.truth
        name = describe(first, f"the truth for {case.name}")
        check_sizes(case.name, tuple(item.shape), read_labels(case.truth, name), name)
    except (OSError, ValueError, TypeError) as error:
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


def score_cases(
    cases: list[Case],
    nms: bool,
    tolerance: float,
    thresholds: int,
    detector: Detector | None,
    progress: bool,
) -> Score:
    check_count("thresholds", thresholds, 2**16 - 1)
    if not 0 <= tolerance <= _MOST_TOLERANCE:
        raise ValueError(
            f"expected a tolerance from 0 to {_MOST_TOLERANCE} of the diagonal, got {tolerance}"
        )
    threads = torch.get_num_threads()

    def results(step: Callable[[Any], Any], items: Iterable[Any], description: str) -> list[Any]:
        futures = ahead(step, items, threads)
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
    cases = _cases(predictions, truths, split, detector is not None)
    return score_cases(cases, nms, tolerance, thresholds, detector, progress)
