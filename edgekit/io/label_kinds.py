"""Telling labels that are drawn as lines from those that are filled, for a whole dataset."""

import math
from collections.abc import Iterable
from typing import Literal, NamedTuple, get_args

import cv2
import numpy as np

from edgekit.io.drawings import Drawing
from edgekit.io.filled import commonest, is_blurred, posterised, rims
from edgekit.system.errors import InputError

LabelKind = Literal["lines", "regions"]

#: A shape is a blob if it is this many pixels wide, and under `_BLOB_LENGTH` times as long.
_BLOB_WIDTH = 5
_BLOB_LENGTH = 8
#: A longer shape is a line up to the first width and a region from the second. Each is in pixels
#: or as a share of the image's diagonal, whichever is more.
_LINE_WIDTH = (8, 0.0075)
_REGION_WIDTH = (16, 0.025)
#: Even as a JPEG, this share of a label's pixels have neighbours within so much of its peak.
_FLAT_SHARE = 0.4
_FLAT_RANGE = 0.01
#: The share of the evidence that settles the kind.
_CLEAR = 0.75


class Evidence(NamedTuple):
    """The shares of a label's drawn pixels that lie in lines and in filled shapes."""

    name: str
    lines: float
    regions: float
    is_photo: bool = False


def check_kind(kind: object, option: str) -> None:
    if kind not in (None, *get_args(LabelKind)):
        raise InputError(f"expected {option} to be 'lines' or 'regions', got {kind!r}")


def _solid(mask: np.ndarray) -> bool:
    square = np.ones((_BLOB_WIDTH - 1, _BLOB_WIDTH - 1), np.uint8)
    return bool(cv2.erode(mask.astype(np.uint8), square, borderValue=0).any())


def _shares(codes: np.ndarray, drawn: np.ndarray) -> tuple[float, float]:
    """The shares of `drawn` in lines and in regions. The rest could be either."""
    cores = (drawn & ~rims(codes)).astype(np.uint8)
    count, shapes = cv2.connectedComponents(cores, connectivity=4)
    inside = cores.view(bool)
    members = shapes[inside]
    depths = cv2.distanceTransform(cores, cv2.DIST_L2, 3)[inside]
    deepest = np.zeros(count, np.float32)
    np.maximum.at(deepest, members, depths)
    area = np.bincount(members, minlength=count).clip(1)
    # A core lacks its shape's outermost pixels. Across a stroke, the mean depth is a quarter of
    # the width; the greatest would be misled by junctions.
    widest = 2 * deepest + 1
    mean_width = 4 * np.bincount(members, depths, count) / area
    whole_area = area + np.bincount(members, depths < 1.2, count)

    diagonal = math.hypot(*codes.shape)
    line_width, region_width = (max(p, s * diagonal) for p, s in (_LINE_WIDTH, _REGION_WIDTH))
    blob = (widest >= _BLOB_WIDTH - 0.5) & (whole_area < _BLOB_LENGTH * widest**2)
    filled = blob | (mean_width >= region_width)
    broad = filled | (mean_width > line_width)
    total = max(int(drawn.sum()), whole_area[broad].sum())
    return 1 - whole_area[broad].sum() / total, whole_area[filled].sum() / total


def _flat_share(strength: np.ndarray) -> float:
    shades = (strength / max(abs(float(strength.max())), 1e-30)).clip(-1, 1).astype(np.float32)
    spread = cv2.morphologyEx(shades, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    return float(np.mean(spread <= _FLAT_RANGE))


def weigh(drawing: Drawing) -> Evidence | None:
    """What a label's shapes say of its kind. A blank one says nothing."""
    if drawing.declared:
        return None
    codes = drawing.codes
    drawn = codes != commonest(codes)
    if drawn.any() and _solid(drawn) and is_blurred(drawing):
        strength = drawing.strength
        peak = strength.max()
        if np.mean(strength <= peak / 8) > 0.5:  # It has a dark ground.
            codes = strength > peak / 2
        elif _flat_share(strength) < _FLAT_SHARE:
            return Evidence(drawing.name, 0, 0, is_photo=True)
        else:
            codes = posterised(drawing)
        drawn = codes != commonest(codes)
    if not drawn.any():
        return None
    if not _solid(drawn):
        return Evidence(drawing.name, 1, 0)
    return Evidence(drawing.name, *_shares(codes, drawn))


def decide(evidence: Iterable[Evidence | None], option: str) -> LabelKind:
    """The kind of a dataset's labels. If that is unclear, the error asks for `option`."""
    labels = [label for label in evidence if label]
    if not labels:
        return "lines"
    if np.mean([label.regions for label in labels]) >= _CLEAR:
        return "regions"
    most_filled = max(labels, key=lambda label: label.regions)
    # Lines that are read as regions keep their place, but a region read as a line does not. So
    # one plainly filled label casts doubt on any number of others.
    if np.mean([label.lines for label in labels]) >= _CLEAR and most_filled.regions < 0.95:
        return "lines"
    thinnest = max(labels, key=lambda label: label.lines)
    photos = [label for label in labels if label.is_photo]
    if photos:
        reason = f"{photos[0].name} looks like a photo, as if images and labels had changed places"
    elif thinnest.lines >= _CLEAR and most_filled.regions >= _CLEAR:
        reason = f"{thinnest.name} looks like lines, but {most_filled.name} looks filled"
    else:
        doubtful = min(labels, key=lambda label: max(label.lines, label.regions))
        reason = f"{doubtful.name} could be thick lines or filled shapes"
    flag = "--" + option.replace("_", "-")
    raise InputError(
        f"cannot tell the kind of the labels: {reason}. Pass {flag} lines if they are the edges, "
        f"or {flag} regions if their outlines are ({option}= in Python)"
    )
