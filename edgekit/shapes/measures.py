"""The area, the centre and the box of each region of a label map."""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import find_objects


class Measures(NamedTuple):
    """In pixels. A pixel's centre has whole coordinates."""

    region: int
    area: int
    x: float
    y: float
    left: int
    top: int
    width: int
    height: int


def measure(labels: np.ndarray) -> list[Measures]:
    """A row for each number above 0 in an H×W map."""
    # Summing runs along the rows, and not pixels, needs no planes of coordinates.
    begins_run = np.ones(labels.shape, bool)
    np.not_equal(labels[:, 1:], labels[:, :-1], out=begins_run[:, 1:])
    starts = np.flatnonzero(begins_run)
    lengths = np.diff(starts, append=labels.size)
    run_y, run_x = np.divmod(starts, labels.shape[1])
    numbers = labels[run_y, run_x]
    areas = np.bincount(numbers, lengths).tolist()
    x_sums = np.bincount(numbers, lengths * (run_x + (lengths - 1) / 2)).tolist()
    y_sums = np.bincount(numbers, lengths * run_y).tolist()

    table = []
    for number, box in enumerate(find_objects(labels), 1):
        if box is None:
            continue
        rows, columns = box
        table.append(
            Measures(
                region=number,
                area=int(areas[number]),
                x=round(x_sums[number] / areas[number], 3),
                y=round(y_sums[number] / areas[number], 3),
                left=columns.start,
                top=rows.start,
                width=columns.stop - columns.start,
                height=rows.stop - rows.start,
            )
        )
    return table
