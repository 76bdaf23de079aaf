"""The files that a run learns from and is scored on, found and checked before any work."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from edgekit.io.datasets import Pair, find_pairs, label_stems, stem_of
from edgekit.io.drawings import read_drawings
from edgekit.io.kinds import IMAGE_SUFFIXES
from edgekit.io.label_kinds import Evidence, LabelKind, check_kind, decide, weigh
from edgekit.system.errors import MISTAKES, InputError, refuse
from edgekit.system.files import PathLike, find_files
from edgekit.training.data import Example, check


class Sources(NamedTuple):
    examples: list[Example]
    label_kind: LabelKind
    held_out: list[Pair]
    held_out_kind: LabelKind


def _evidence(pairs: list[Pair]) -> Iterator[Evidence | None]:
    for label in (label for pair in pairs for label in pair.labels):
        with suppress(*MISTAKES):  # `check` names every bad file at once.
            yield from map(weigh, read_drawings(label, str(label)))


def _add_full_labels(examples: list[Example], folder: Path) -> None:
    """The folder may hold other images' labels too, at any depth."""
    found: dict[str, list[Path]] = {}
    for path in label_stems(folder):
        found.setdefault(stem_of(path), []).append(path)
    problems = []
    for example in examples:
        example.full_labels = found.get(stem_of(example.image), [])
        if (count := len(example.full_labels)) != 1:
            problems.append(f"expected one label for {example.image} in {folder}, got {count}")
    refuse(problems)


def _photos(folder: Path) -> list[Example]:
    if not (photos := find_files(folder, IMAGE_SUFFIXES)):
        raise InputError(f"{folder} holds no images")
    return [Example(photo) for photo in photos]


def _held_out(validation: PathLike, data: PathLike | None) -> list[Pair]:
    # Another dataset may be all for validation, but the one that is trained on needs a split.
    is_data = data and Path(validation).is_dir() and Path(validation).samefile(data)
    return find_pairs(validation, split="val" if is_data else None, implied="val")


def find_sources(
    data: PathLike | None,
    labels: PathLike | None,
    *,
    split: str | None,
    label_kind: LabelKind | None,
    full_labels: PathLike | None,
    unlabelled: PathLike | None,
    validation: PathLike | None,
) -> Sources:
    check_kind(label_kind, "label_kind")
    if not data:
        of_data = {
            "labels": labels,
            "split": split,
            "full_labels": full_labels,
            "label_kind": None if validation else label_kind,
        }
        given = [name for name, value in of_data.items() if value]
        refuse([f"{name} cannot apply here: it needs labelled images" for name in given])
        if not unlabelled:
            raise InputError("there are no images to train on")

    pairs = find_pairs(data, labels, split) if data else []
    held_out = _held_out(validation, data) if validation else []
    kind = label_kind or decide(_evidence(pairs), "label_kind")
    held_out_kind = label_kind or decide(_evidence(held_out), "label_kind")
    examples = [Example(*pair, label_kind=kind) for pair in pairs]
    if full_labels:
        _add_full_labels(examples, Path(full_labels))
    if unlabelled:
        examples += _photos(Path(unlabelled))
    check(examples + [Example(*pair, label_kind=held_out_kind) for pair in held_out])
    return Sources(examples, kind, held_out, held_out_kind)
