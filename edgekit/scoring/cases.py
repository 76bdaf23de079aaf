"""Pairing the predictions and the truths that `evaluate` is given, in whatever form."""

import os
from pathlib import Path
from typing import Any, NamedTuple

from edgekit.io.datasets import (
    Pair,
    by_stem,
    find_pairs,
    label_stems,
    pair_by_stem,
    pair_folders,
    split_folders,
)
from edgekit.io.kinds import MAP_SUFFIXES
from edgekit.io.labels import MapLike, describe
from edgekit.system.errors import InputError
from edgekit.system.files import find_files

_LIST_SUFFIXES = (".lst", ".txt", ".json")


class Case(NamedTuple):
    name: str
    #: A prediction, or an image for the detector.
    item: MapLike
    truth: MapLike


def _path(source: Any) -> Path | None:
    if not isinstance(source, str | os.PathLike):
        return None
    if not Path(source).exists():
        raise FileNotFoundError(f"{source}: no such file or folder")
    return Path(source)


def _listed(source: Any) -> list[Any]:
    """A folder's files, a list's members, a stack's maps, or the one map given."""
    if (path := _path(source)) and path.is_dir():
        return find_files(path, MAP_SUFFIXES)
    axes = getattr(source, "ndim", 0)
    stacked = axes > 3 or (axes == 3 and source.shape[2] > 4)
    return list(source) if stacked or isinstance(source, list | tuple) else [source]


def _files(source: Any) -> list[Path]:
    items = _listed(source)
    if not all(_path(item) for item in items):
        raise InputError("files pair by stem, and arrays have none; give the truths as a list too")
    return [Path(item) for item in items]


def _pair_files(items: Any, truths: Path, split: str) -> list[Pair]:
    if not truths.is_dir():
        listed = dict(find_pairs(truths))
        images = {image: stem for stem, image in by_stem(list(listed)).items()}
        pairs = pair_by_stem(by_stem(_files(items)), images)
        return [Pair(item, listed[image]) for item, (image, *_) in pairs]
    if folders := split_folders(truths, split):
        truths = folders[1]
    if (folder := _path(items)) and folder.is_dir():
        return pair_folders(folder, truths, MAP_SUFFIXES)
    return pair_by_stem(by_stem(_files(items)), label_stems(truths))


def _pair_in_order(items: Any, truths: Any) -> list[Case]:
    maps = _listed(items)
    # Beside a lone prediction, a list is its several people.
    truths = [truths] if len(maps) == 1 and maps[0] is items else _listed(truths)
    if len(maps) != len(truths):
        raise InputError(f"expected a truth for each prediction, got {len(truths)} for {len(maps)}")
    return [Case(describe(item, f"prediction {i}"), item, truths[i]) for i, item in enumerate(maps)]


def find_cases(items: Any, truths: Any, split: str, detecting: bool) -> list[Case]:
    if truths is None:
        if not (detecting and _path(items)):
            raise InputError(
                "expected the truth for these predictions, or a dataset and a detector"
            )
        return [Case(str(pair.item), *pair) for pair in find_pairs(items, split=split)]
    if (path := _path(truths)) and (path.is_dir() or path.suffix.lower() in _LIST_SUFFIXES):
        return [Case(str(pair.item), *pair) for pair in _pair_files(items, path, split)]
    return _pair_in_order(items, truths)
