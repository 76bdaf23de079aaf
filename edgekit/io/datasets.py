"""Dataset layouts: which label files belong to which image or prediction."""

import os
import re
import unicodedata
from collections.abc import Collection, Iterable
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from edgekit.io.kinds import IMAGE_SUFFIXES, MAP_SUFFIXES
from edgekit.io.lists import listed_pairs
from edgekit.system.errors import InputError, refuse
from edgekit.system.files import PathLike, find_files


class Folders(NamedTuple):
    images: Path
    labels: Path


#: Where a dataset's root keeps the images and the labels of a split.
_LAYOUTS = (
    ("data/images/{}", "data/groundTruth/{}"),  # BSDS500
    ("images/{}", "groundTruth/{}"),
    ("edges/imgs/{}/rgbr/real", "edges/edge_maps/{}/rgbr/real"),  # BIPED
    ("edges/imgs/{}/rgbr", "edges/edge_maps/{}/rgbr"),
    ("images/{}", "labels/{}"),
    ("{}/images", "{}/labels"),
)
#: Folders with such names in `images` are splits. Others, such as `day 1`, only sort the files.
_SPLIT_NAME = re.compile(
    r"(train(ing|val)?|val(id(ation)?)?|test(ing)?|dev|eval|holdout)(set|[^a-z].*)?", re.IGNORECASE
)


class Pair(NamedTuple):
    """An image or a prediction, and the files that hold its labels."""

    item: Path
    labels: list[Path]


def stem_of(path: Path, folder: Path | None = None) -> str:
    """The path below `folder`, or else the name, without its suffix and with accents composed."""
    name = path.relative_to(folder or path.parent).with_suffix("")
    return unicodedata.normalize("NFC", name.as_posix())


def choose(paths: Iterable[Path], subset: Collection[str] | None) -> set[Path]:
    """The files that a subset names: by stem, name, the end of a path, or a pattern with `*`."""
    if subset is None:
        return set(paths)
    known_as: dict[str, list[Path]] = {}
    for path in paths:
        whole = PurePosixPath(unicodedata.normalize("NFC", path.as_posix()))
        parts = (*whole.parent.parts, whole.stem)
        for first in range(len(parts)):
            known_as.setdefault("/".join(parts[first:]), []).append(path)

    def named(name: str) -> list[Path]:
        name = unicodedata.normalize("NFC", name).replace("\\", "/")
        stem, suffix = os.path.splitext(name)
        if name not in known_as and suffix.lower() in MAP_SUFFIXES:
            name = stem  # A list of photos also names their maps.
        if name in known_as or "*" not in name:
            return known_as.get(name, [])
        same_depth = (key for key in known_as if key.count("/") == name.count("/"))
        return [path for key in same_depth if fnmatchcase(key, name) for path in known_as[key]]

    found = {name: named(name) for name in subset}
    refuse([f"the subset's {name!r} matches no file" for name in found if not found[name]])
    return {path for paths in found.values() for path in paths}


def _owners(stem: str) -> list[str]:
    """The stems that a label may belong to: `a`, `a/1`, `a_1` and `ann/a` all label `a`."""
    return [
        stem,
        stem.rpartition("/")[0],
        re.sub(r"[-_.][^-_./]+$", "", stem),
        stem.partition("/")[2],
    ]


def pair_by_stem(
    items: dict[str, Path], labels: dict[Path, str], subset: Collection[str] | None = None
) -> list[Pair]:
    """Give each label to its item, or raise an error that names every file left over.

    Files outside a `subset` need no partner.
    """
    exact = set(labels.values())
    pairs = {stem: Pair(path, []) for stem, path in items.items()}
    problems = []
    for path, stem in labels.items():
        # Where `a` has a label of its own, `a_2` is another image's and not a second person's.
        owners = [o for o in _owners(stem) if o in pairs and (o == stem or o not in exact)]
        if not owners:
            if subset is None:
                problems.append(f"{path} has no partner")
        elif twins := [other for other in pairs[owners[0]].labels if labels[other] == stem]:
            problems.append(f"{twins[0]} and {path} have the same stem")
        else:
            pairs[owners[0]].labels.append(path)
    chosen = choose(items.values(), subset)
    wanted = [pair for pair in pairs.values() if pair.item in chosen]
    refuse([f"{pair.item} has no label" for pair in wanted if not pair.labels] + problems)
    return wanted


def by_stem(paths: list[Path], folder: Path | None = None) -> dict[str, Path]:
    found: dict[str, Path] = {}
    problems = []
    for path in paths:
        first = found.setdefault(stem_of(path, folder), path)
        if first != path:
            problems.append(f"{first} and {path} have the same stem")
    refuse(problems)
    return found


def label_stems(folder: Path) -> dict[Path, str]:
    return {path: stem_of(path, folder) for path in find_files(folder, MAP_SUFFIXES)}


def pair_folders(
    items: Path,
    labels: Path,
    suffixes: Collection[str] = IMAGE_SUFFIXES,
    subset: Collection[str] | None = None,
) -> list[Pair]:
    if not (files := find_files(items, suffixes)):
        raise InputError(f"{items} holds no images")
    return pair_by_stem(by_stem(files, items), label_stems(labels), subset)


def _pair_list(path: Path, subset: Collection[str] | None) -> list[Pair]:
    labels: dict[Path, dict[Path, None]] = {}  # The inner one is a set that keeps its order.
    for image, label in listed_pairs(path):
        labels.setdefault(image, {})[label] = None
    if not labels:
        raise InputError(f"{path} lists no images")
    chosen = choose(labels, subset)
    pairs = [Pair(image, list(labels[image])) for image in labels if image in chosen]
    listed = [file for pair in pairs for file in (pair.item, *pair.labels)]
    refuse([f"{path} lists {f}, which does not exist" for f in listed if not os.path.isfile(f)])
    return pairs


def _splits(root: Path) -> dict[str, Folders]:
    found: dict[str, Folders] = {}
    for images, labels in _LAYOUTS:
        parent = root / images.partition("{}")[0]
        for name in sorted(os.listdir(parent)) if os.path.isdir(parent) else []:
            folders = Folders(root / images.format(name), root / labels.format(name))
            if not name.startswith(".") and all(map(os.path.isdir, folders)):
                found.setdefault(name, folders)
    return found


def split_folders(root: Path, split: str | None, implied: str) -> list[Folders]:
    """The folders of each part of a split; none if `root` has no known layout.

    With no `split`, a dataset that has splits gives the `implied` one, and any other gives all.
    """
    splits = _splits(root)
    whole = Folders(root / "images", root / "labels")
    has_whole = all(map(os.path.isdir, whole))
    if not splits and not has_whole:
        return []
    if split is None and has_whole:
        # A split that lacks its labels still shows that the dataset has splits.
        names = [*splits, *(path.name for path in whole.images.iterdir() if path.is_dir())]
        if not any(map(_SPLIT_NAME.fullmatch, names)):
            return [whole]
    parts = dict.fromkeys((implied if split is None else split).split("+"))
    for part in parts:
        if part not in splits:
            present = f"it has {', '.join(sorted(splits))}" if splits else "it has no splits"
            raise InputError(f"{root} has no {part!r} split; {present}")
    return [splits[part] for part in parts]


def refuse_split(split: str | None, given: object) -> None:
    if split is not None:
        raise InputError(f"{given} has no {split!r} split; only a dataset's root has splits")


def find_pairs(
    data: PathLike,
    labels: PathLike | None = None,
    split: str | None = None,
    *,
    implied: str = "train",
    subset: Collection[str] | None = None,
) -> list[Pair]:
    """The labelled images of a dataset.

    Args:
        data: A dataset's root, a list file, or, with `labels`, a folder of images.
        labels: A folder of labels with the images' stems.
        split: The split to take from a root, which must exist. `train+val` takes both.
        implied: The split to take, if none is given, from a root that has splits.
        subset: The names of the only images to take.
    """
    data = Path(data)
    if labels is not None:
        refuse_split(split, data)
        return pair_folders(data, Path(labels), subset=subset)
    if not data.is_dir():
        refuse_split(split, data)
        return _pair_list(data, subset)
    if not (parts := split_folders(data, split, implied)):
        raise InputError(
            f"{data} is not a dataset: expected BSDS500's or BIPED's layout, or the "
            "folders images/ and labels/. For other folders, name the labels' one too"
        )
    if len(parts) == 1:
        return pair_folders(*parts[0], subset=subset)
    pairs = [pair for folders in parts for pair in pair_folders(*folders)]
    chosen = choose((pair.item for pair in pairs), subset)
    return [pair for pair in pairs if pair.item in chosen]
