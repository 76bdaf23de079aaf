"""Filled labels: masks, class maps and instance maps, and the boundaries between their regions."""

import cv2
import numpy as np

from edgekit.io.drawings import Drawing

#: PASCAL VOC and its kin draw a band of this number along each outline, to mean "either side".
_VOID = 255
_VOID_WIDTH = 11
#: Beside `_VOID`, numbers below this are classes and not shades of grey.
_CLASSES = 64
#: In a blurred label, colours this close, as a share of the brightest, are one colour.
_SAME_COLOUR = 0.1
_MOST_COLOURS = 256
#: A label is blurred if this share of the pixels on its boundaries are stray blends.
_BLENDED_SHARE = 0.05


def boundaries(regions: np.ndarray) -> np.ndarray:
    """True at each pixel that differs from the one to its right or the one below."""
    found = np.zeros(regions.shape, bool)
    found[:, :-1] = regions[:, :-1] != regions[:, 1:]
    found[:-1] |= regions[:-1] != regions[1:]
    return found


def rims(regions: np.ndarray) -> np.ndarray:
    """True on both sides of each boundary."""
    return boundaries(regions) | boundaries(regions[::-1, ::-1])[::-1, ::-1]


def commonest(values: np.ndarray) -> np.generic:
    """The most frequent value, judged by some 10,000 of them."""
    sample = values.ravel()
    if sample.size > 10_000:
        sample = sample[np.random.default_rng(0).integers(sample.size, size=10_000)]
    kinds, counts = np.unique(sample, return_counts=True)
    return kinds[counts.argmax()]


def continues(values: np.ndarray, where: np.ndarray) -> np.ndarray:
    """For each pixel in `where`: whether two of its eight neighbours have its value."""
    rows, columns = np.nonzero(where)
    framed = np.pad(values, 1, mode="edge")
    own = values[rows, columns]
    alike = np.zeros(len(own), np.uint8)
    for dy, dx in np.ndindex(3, 3):
        alike += framed[rows + dy, columns + dx] == own
    return alike >= 3  # It is one of the nine itself.


def is_blurred(drawing: Drawing) -> bool:
    """Whether JPEG, anti-aliasing or shading has left values that belong to no region."""
    if drawing.lossy:
        return True
    codes = drawing.codes
    rim = rims(codes)
    strays = codes[rim][~continues(codes, rim)]
    if len(strays) <= _BLENDED_SHARE * rim.sum():
        return False
    # A speck of a class that has a region elsewhere is no blend.
    beside_rim = cv2.dilate(rim.view(np.uint8), np.ones((3, 3), np.uint8)).view(bool) & ~rim
    blends = ~np.isin(strays, codes[beside_rim])
    return bool(blends.sum() > _BLENDED_SHARE * rim.sum())


def opened(mask: np.ndarray, width: int) -> np.ndarray:
    """The parts of a mask that are at least `width` wide."""
    square = np.ones((width, width), np.uint8)
    return cv2.morphologyEx(mask.astype(np.uint8), cv2.MORPH_OPEN, square).view(bool)


def _filled_in(regions: np.ndarray, unknown: np.ndarray) -> np.ndarray:
    """Give each unknown pixel to the nearest region."""
    if unknown.all() or not unknown.any():
        return regions
    from scipy.ndimage import distance_transform_edt  # Slow to import.

    nearest = distance_transform_edt(unknown, return_distances=False, return_indices=True)
    return regions[tuple(nearest)]


def posterised(drawing: Drawing) -> np.ndarray:
    """The regions of a blurred label: the colours that fill some area, commonest first."""
    bands = drawing.colour if drawing.alpha is None else np.dstack([drawing.colour, drawing.alpha])
    levels = (bands / max(float(np.abs(bands).max()), 1e-30) * 255).clip(0).astype(np.uint8)
    planes = [np.ascontiguousarray(plane) for plane in np.moveaxis(levels, 2, 0)]
    if drawing.lossy:
        planes = [cv2.medianBlur(plane, 5) for plane in planes]
    packed = np.sum([plane.astype(np.int64) << 8 * i for i, plane in enumerate(planes)], axis=0)
    flat = ~rims(packed)

    regions = np.zeros(planes[0].shape, np.int32)
    unclaimed = np.ones(regions.shape, bool)
    for number in range(1, _MOST_COLOURS + 1):
        # A colour that fills no area is a blend of others.
        seeds = opened(unclaimed, 5) & flat
        if not seeds.any():
            break
        colour = int(commonest(packed[seeds]))
        near = unclaimed.copy()
        for band, plane in enumerate(planes):
            near &= np.abs(plane - np.int16(colour >> 8 * band & 255)) <= _SAME_COLOUR * 255
        regions[opened(near, 3)] = number
        unclaimed &= ~near
    return _filled_in(regions, regions == 0)


def _without_void(drawing: Drawing) -> np.ndarray:
    codes = drawing.codes
    is_numbered = drawing.indices is not None or not drawing.coloured
    if not is_numbered or codes.max() != _VOID:
        return codes
    void = codes == _VOID
    highest = codes[~void].max(initial=0)
    if not 0 < highest < _CLASSES:
        return codes
    return _filled_in(codes, void & ~opened(void, _VOID_WIDTH))


def regions_of(drawing: Drawing) -> np.ndarray:
    """H×W numbers, one for each class or instance."""
    return posterised(drawing) if is_blurred(drawing) else _without_void(drawing)
