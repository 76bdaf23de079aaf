"""What the values in people's labels, and in predictions that are to be scored, mean."""

import os

import numpy as np
from PIL import Image

from edgekit.io.drawings import Drawing, MapLike, describe, read_drawings, read_people, white_of
from edgekit.io.filled import boundaries, regions_of
from edgekit.io.label_kinds import LabelKind, weigh
from edgekit.io.lines import lines_of
from edgekit.system.errors import InputError

__all__ = [
    "LabelKind",
    "MapLike",
    "check_sizes",
    "describe",
    "edges_of",
    "read_labels",
    "read_prediction",
    "read_regions",
]


def _mostly_edge(name: str) -> InputError:
    return InputError(f"{name}: most of it is edge; expected light lines on a dark ground")


def stored_prediction(source: MapLike, name: str) -> np.ndarray:
    """A prediction's H×W values, in the type that it was stored in."""
    drawings = read_drawings(source, name)
    if len(drawings) != 1:
        raise InputError(f"{name}: expected one map, got {len(drawings)} people's labels")
    return drawings[0].strength


def scaled_prediction(values: np.ndarray, name: str, peak: float = 0) -> np.ndarray:
    """Stored values as floats in [0, 1]. `peak` is the highest in other maps of their type."""
    white = white_of(values, name, peak)
    # Quotients are float64, so that a value on a threshold stays on it.
    return values if values.dtype in (np.float32, np.float64) else values / np.float64(white)


def refuse_inverted(source: MapLike, values: np.ndarray, name: str) -> None:
    """Refuse a picture of dark lines on a light ground. An array is taken at its word."""
    if isinstance(source, str | os.PathLike | Image.Image) and np.mean(values > 0.5) > 0.5:
        raise _mostly_edge(name)


def read_prediction(source: MapLike, name: str = "the prediction") -> np.ndarray:
    """A map of floats in [0, 1]."""
    name = describe(source, name)
    values = scaled_prediction(stored_prediction(source, name), name)
    refuse_inverted(source, values, name)
    return values


def edges_of(drawing: Drawing, kind: LabelKind) -> np.ndarray:
    """One person's edges, as float32 in [0, 1]."""
    if kind == "regions" and not drawing.declared:
        return boundaries(regions_of(drawing)).astype(np.float32)
    edges = lines_of(drawing).astype(np.float32)
    if np.count_nonzero(edges > 0.5) > edges.size / 2:
        raise _mostly_edge(drawing.name)
    return edges


def read_labels(
    sources: MapLike, name: str = "the truth", kind: LabelKind = "lines"
) -> list[np.ndarray]:
    """A float32 edge map in [0, 1] for each person, from one source or a list of them."""
    return [edges_of(drawing, kind) for drawing in read_people(sources, name)]


def read_regions(sources: MapLike, name: str = "the truth") -> list[np.ndarray]:
    """For each person, H×W integers that number the classes or instances from 0."""
    people = []
    for drawing in read_people(sources, name, "Segmentation"):
        evidence = weigh(drawing)
        if evidence and evidence.lines == 1:
            raise InputError(f"{drawing.name}: expected filled regions, got lines")
        regions = drawing.codes if drawing.declared else regions_of(drawing)
        people.append(np.unique(regions, return_inverse=True)[1].reshape(regions.shape))
    return people


def check_sizes(name: str, shape: tuple[int, ...], people: list[np.ndarray], truth: str) -> None:
    for label in people:
        if label.shape != shape[:2]:
            raise InputError(
                f"{name} is {shape[1]}×{shape[0]} but {truth} is {label.shape[1]}×{label.shape[0]}"
            )
