"""What the values in people's labels, and in predictions that are to be scored, mean."""

import os

import cv2
import numpy as np
from PIL import Image

from edgekit.io.drawings import Drawing, MapLike, describe, read_drawings, read_people
from edgekit.io.filled import boundaries, commonest, continues, regions_of
from edgekit.io.label_kinds import LabelKind, weigh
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

#: Integer labels that stay below this are class numbers, not shades.
_CLASS_LIMIT = 32
#: Greys are numbers if this share of the pixels continue a line of their own value.
_STEADY_SHARE = 0.9
#: JPEG's ringing reaches across a block of this width, and a line is brighter than this floor.
_JPEG_BLOCK = 8
_JPEG_FLOOR = 32


def _white(values: np.ndarray, name: str, peak: float = 0) -> float:
    """The value that stands for 1: for integers, the least of 1, 8 or 16 bits that holds them."""
    low = float(values.min())
    high = max(float(values.max()), peak)
    whites = [1]
    if values.dtype.kind in "iu":
        most = np.iinfo(values.dtype).max
        whites += [min(255, most), min(65535, most)]
        if high > most / 2:
            whites.append(most)
    if low < 0 or high > whites[-1]:
        raise InputError(
            f"{name}: expected values in [0, {whites[-1]}], got {low:.4g} to {high:.4g}"
        )
    return next(white for white in whites if high <= white)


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
    white = _white(values, name, peak)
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


def _off_the_ground(drawing: Drawing) -> np.ndarray:
    """The drawn pixels of a label in flat colours or numbers."""
    strength = drawing.strength
    ground = commonest(strength)
    # The ground may be a dark colour, or MATLAB's class 1, so long as nothing is darker.
    if ground == strength.min() and ground < strength.max():
        return strength > ground
    return strength > 0


def _ridges(drawing: Drawing) -> np.ndarray:
    """The drawn pixels of blurred lines in several colours: each is cut at half of its own peak."""
    strength = drawing.strength.astype(np.float32)
    width = 2 * _JPEG_BLOCK - 1 if drawing.lossy else 3
    nearby_peak = cv2.dilate(strength, np.ones((width, width), np.uint8))
    floor = _JPEG_FLOOR if drawing.lossy else 0
    return (strength > nearby_peak / 2) & (strength > floor)


def _is_steady(values: np.ndarray, drawn: np.ndarray) -> bool:
    return not drawn.any() or continues(values, drawn).mean() >= _STEADY_SHARE


def _lines_of(drawing: Drawing) -> np.ndarray:
    """True where a line is drawn or, for a label in shades of grey, floats in [0, 1]."""
    values = drawing.strength
    peak = values.max()
    if values.min() < 0:
        raise InputError(f"{drawing.name}: expected no negative values, got {values.min():.4g}")
    if drawing.lossy:
        return _ridges(drawing) if drawing.coloured else values > peak / 2
    if not drawing.coloured and ((values == 0) | (values == peak)).all():
        return values > 0
    if values.dtype.kind == "f" and peak > 1 and peak < 2**31 and (values % 1 == 0).all():
        values = values.astype(np.int32)  # MATLAB stores numbers as floats.
    is_whole = values.dtype.kind != "f"
    drawn = _off_the_ground(drawing)
    if is_whole and peak < _CLASS_LIMIT:
        return drawn
    if drawing.coloured:
        is_flat = _is_steady(drawing.codes, drawn) or drawn.mean() > 0.5
        return drawn if is_flat else _ridges(drawing)
    is_faint_somewhere = (values[drawn] < 0.95 * peak).any()
    is_nearly_white = peak in (255, 65535) and not is_faint_somewhere and values.min() == 0
    if is_whole and not is_nearly_white and _is_steady(values, drawn):
        return drawn
    return values / _white(values, drawing.name)


def edges_of(drawing: Drawing, kind: LabelKind) -> np.ndarray:
    """One person's edges, as float32 in [0, 1]."""
    if kind == "regions" and not drawing.declared:
        return boundaries(regions_of(drawing)).astype(np.float32)
    edges = _lines_of(drawing).astype(np.float32)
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
