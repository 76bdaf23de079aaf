"""Dataset layouts: which label files belong to which image or prediction."""

import json
import re
import shlex
import unicodedata
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from edgekit.io.kinds import IMAGE_SUFFIXES, MAP_SUFFIXES
from edgekit.system.errors import InputError, refuse
from edgekit.system.files import PathLike, find_files

#: Where a dataset's root keeps the images and the labels of a split.
_LAYOUTS = (
    ("data/images/{}", "data/groundTruth/{}"),  # BSDS500
    ("images/{}", "groundTruth/{}"),
    ("edges/imgs/{}/rgbr/real", "edges/edge_maps/{}/rgbr/real"),  # BIPED
    ("edges/imgs/{}/rgbr", "edges/edge_maps/{}/rgbr"),
    ("images/{}", "labels/{}"),
    ("{}/images", "{}/labels"),
    ("images", "labels"),
)


class Pair(NamedTuple):
    """An image or a prediction, and the files that hold its labels."""

    item: Path
    labels: list[Path]


def _stem(path: Path, folder: Path | None) -> str:
    """The path below `folder`, or else the name, without its suffix and with accents composed."""
    name = path.relative_to(folder or path.parent).with_suffix("")
    return unicodedata.normalize("NFC", name.as_posix())


def _owners(stem: str) -> list[str]:
    """The stems that a label may belong to: `a`, `a/1`, `a_1` and `ann/a` all label `a`."""
    return [
        stem,
        stem.rpartition("/")[0],
        re.sub(r"[-_.][^-_./]+$", "", stem),
        stem.partition("/")[2],
    ]


def pair_by_stem(items: dict[str, Path], labels: dict[Path, str]) -> list[Pair]:
    """Give each label to its item, or raise an error that names every file left over."""
    exact = set(labels.values())
    pairs = {stem: Pair(path, []) for stem, path in items.items()}
    problems = []
    for path, stem in labels.items():
        # Where `a` has a label of its own, `a_2` is another image's and not a second person's.
        owners = [o for o in _owners(stem) if o in pairs and (o == stem or o not in exact)]
        if not owners:
            problems.append(f"{path} has no partner")
        elif twins := [other for other in pairs[owners[0]].labels if labels[other] == stem]:
            problems.append(f"{twins[0]} and {path} have the same stem")
        else:
            pairs[owners[0]].labels.append(path)
    refuse([f"{pair.item} has no label" for pair in pairs.values() if not pair.labels] + problems)
    return list(pairs.values())


def by_stem(paths: list[Path], folder: Path | None = None) -> dict[str, Path]:
    found: dict[str, Path] = {}
    firsts = [(found.setdefault(_stem(path, folder), path), path) for path in paths]
    refuse([f"{first} and {path} have the same stem" for first, path in firsts if first != path])
    return found


def label_stems(folder: Path) -> dict[Path, str]:
    return {path: _stem(path, folder) for path in find_files(folder, MAP_SUFFIXES)}


def pair_folders(
    items: Path, labels: Path, suffixes: Collection[str] = IMAGE_SUFFIXES
) -> list[Pair]:
    if not (files := find_files(items, suffixes)):
        raise InputError(f"{items} holds no images")
    return pair_by_stem(by_stem(files, items), label_stems(labels))


def _list_rows(path: Path) -> list[list[str]]:
    lines = [line.strip() for line in path.read_text(encoding="utf-8-sig").splitlines()]
    lines = [line for line in lines if line and not line.startswith(("#", "// "))]
    if lines and lines[0].startswith("["):
        return json.loads("\n".join(lines))
    return [
        line.split("\t") if "\t" in line else shlex.split(line) if '"' in line else line.split()
        for line in (line.replace("\\", "/") for line in lines)
    ]


def _pair_list(path: Path) -> list[Pair]:
    try:
        rows = _list_rows(path)
    except ValueError as error:
        raise InputError(
            f"{path}: expected valid JSON or lines of text, in UTF-8: {error}"
        ) from None
    pairs: dict[Path, Pair] = {}
    for row in rows:
        if not (isinstance(row, list) and len(row) > 1 and all(type(f) is str for f in row[:2])):
            raise InputError(f"{path}: expected an image and a label, got {row!r}")
        image, label = (path.parent / name.strip().replace("\\", "/") for name in row[:2])
        labels = pairs.setdefault(image, Pair(image, [])).labels
        if label not in labels:
            labels.append(label)
    if not pairs:
        raise InputError(f"{path} lists no images")
    listed = [file for pair in pairs.values() for file in (pair.item, *pair.labels)]
    refuse([f"{path} lists {file}, which does not exist" for file in listed if not file.is_file()])
    return list(pairs.values())


def split_folders(root: Path, split: str) -> tuple[Path, Path] | None:
    """The image and label folders of a split, if `root` has a known layout."""
    for layout in _LAYOUTS:
        images, labels = (root / place.format(split) for place in layout)
        if images.is_dir() and labels.is_dir():
            return images, labels
    return None


def find_pairs(data: PathLike, labels: PathLike | None = None, split: str = "train") -> list[Pair]:
    """The labelled images of a dataset.

    Args:
        data: A dataset's root, a list file, or, with `labels`, a folder of images.
        labels: A folder of labels with the images' stems.
        split: The split to take from a root. `train+val` takes both.
    """
    data = Path(data)
    if labels is not None:
        return pair_folders(data, Path(labels))
    if not data.is_dir():
        return _pair_list(data)
    pairs: dict[Path, Pair] = {}
    for part in split.split("+"):
        if not (folders := split_folders(data, part)):
            raise InputError(
                f"{data} has no {part!r} split: expected BSDS500's or BIPED's layout, or the "
                "folders images/ and labels/. For other folders, name the labels' one too"
            )
        pairs |= {pair.item: pair for pair in pair_folders(*folders)}
    return list(pairs.values())
