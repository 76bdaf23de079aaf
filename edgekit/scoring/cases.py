"""Pairing the predictions and the truths that `evaluate` is given, in whatever form."""

import os
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any, NamedTuple

from edgekit.io.datasets import (
    Pair,
    by_stem,
    choose,
    find_pairs,
    label_stems,
    pair_by_stem,
    refuse_split,
    split_folders,
    stem_of,
)
from edgekit.io.kinds import IMAGE_SUFFIXES, MAP_SUFFIXES
from edgekit.io.labels import MapLike, describe
from edgekit.io.lists import LIST_SUFFIXES, read_lines
from edgekit.system.errors import InputError
from edgekit.system.files import PathLike, find_files

#: Images' names: several, one, or the path of a file with one on each line.
Subset = Iterable[str] | PathLike | None


class Case(NamedTuple):
    name: str
    #: A prediction, or an image for the detector.
    item: MapLike
    truth: MapLike
    #: The image that the prediction is of, where that is known.
    photo: MapLike = None


def _path(source: Any) -> Path | None:
    if not isinstance(source, str | os.PathLike):
        return None
    if not Path(source).exists():
        raise FileNotFoundError(f"{source}: no such file or folder")
    return Path(source)


def _names(subset: Subset) -> list[str] | None:
    if subset is None:
        return None
    if not isinstance(subset, str | os.PathLike):
        return [str(name) for name in subset]
    if Path(subset).suffix.lower() in LIST_SUFFIXES:
        return [line.strip('"') for line in read_lines(Path(subset)).values()]
    return [str(subset)]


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
    if not items:
        raise InputError(f"{describe(source, 'the list')} holds no images")
    return [Path(item) for item in items]


def _pair_with_list(items: Any, truths: Path, subset: Collection[str] | None) -> list[Case]:
    labels = dict(find_pairs(truths, subset=subset))
    photos = {photo: stem for stem, photo in by_stem(list(labels)).items()}
    maps = by_stem(_files(items))
    if subset is not None:
        maps = {stem: maps[stem] for stem in photos.values() if stem in maps}
    return [
        Case(str(item), item, labels[photo], photo)
        for item, (photo, *_) in pair_by_stem(maps, photos)
    ]


def _pair_with_folder(
    items: Any, truths: Path, split: str | None, subset: Collection[str] | None
) -> list[Case]:
    labels: dict[Path, str] = {}
    photos: dict[str, Path] = {}
    for folders in split_folders(truths, split, "test"):
        labels |= label_stems(folders.labels)
        found = find_files(folders.images, IMAGE_SUFFIXES)
        photos |= {stem_of(photo, folders.images): photo for photo in found}
    if not labels and not photos:
        refuse_split(split, truths)
        labels = label_stems(truths)
    folder = _path(items)
    if folder and not folder.is_dir():
        folder = None
    pairs = pair_by_stem(by_stem(_files(items), folder), labels, subset)
    return [Case(str(p.item), *p, photos.get(stem_of(p.item, folder))) for p in pairs]


def _pair_in_order(items: Any, truths: Any, subset: Collection[str] | None) -> list[Case]:
    maps = _listed(items)
    # Beside a lone prediction, a list is its several people.
    truths = [truths] if len(maps) == 1 and maps[0] is items else _listed(truths)
    if len(maps) != len(truths):
        raise InputError(f"expected a truth for each prediction, got {len(truths)} for {len(maps)}")
    cases = [Case(describe(m, f"prediction {i}"), m, truths[i]) for i, m in enumerate(maps)]
    chosen = choose((Path(case.name) for case in cases), subset)
    return [case for case in cases if Path(case.name) in chosen]


def find_cases(
    items: Any, truths: Any, split: str | None, detecting: bool, subset: Subset = None
) -> list[Case]:
    """With no `split`, a dataset's root gives its `test` split, or all of it if it has none."""
    names = _names(subset)
    path = _path(truths)
    if truths is None:
        if not (detecting and _path(items)):
            raise InputError(
                "expected the truth for these predictions, or a dataset and a detector"
            )
        pairs: list[Pair] = find_pairs(items, split=split, implied="test", subset=names)
        cases = [Case(str(pair.item), *pair) for pair in pairs]
    elif path and path.is_dir():
        cases = _pair_with_folder(items, path, split, names)
    else:
        refuse_split(split, describe(truths, "a list of truths"))
        if path and path.suffix.lower() in LIST_SUFFIXES:
            cases = _pair_with_list(items, path, names)
        else:
            cases = _pair_in_order(items, truths, names)
    if not cases:
        raise InputError("there are no predictions to score")
    return [case._replace(photo=case.item) for case in cases] if detecting else cases
