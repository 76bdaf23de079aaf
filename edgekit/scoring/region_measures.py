"""Covering, the Rand index and the variation of information, as the BSDS benchmark has them.

Arbeláez, Maire, Fowlkes and Malik (2011) define them. All three follow from the table of how many
pixels each predicted region shares with each true one.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.special import entr

from edgekit.shapes.tree import Tree, joined


class Figures(NamedTuple):
    """Each is a mean over people."""

    #: Each true region's best intersection over union, weighted by its area.
    covering: float
    #: The share of pairs of pixels that both put together or both put apart.
    rand: float
    #: In bits. Lower is better.
    variation: float


def overlaps(regions: np.ndarray, people: list[np.ndarray]) -> csr_array:
    """The table, with the columns of all people side by side. All are numbered from 0."""
    offsets = np.cumsum([0, *(int(person.max()) + 1 for person in people)])
    width = int(offsets[-1])
    row_starts = regions.ravel().astype(np.int64) * width
    cells = []
    counts = []
    for person, offset in zip(people, offsets[:-1], strict=True):
        codes = row_starts + person.ravel() + offset
        run_starts = np.flatnonzero(np.diff(codes, prepend=-1))
        cells.append(codes[run_starts])
        counts.append(np.diff(run_starts, append=len(codes)))
    places = np.divmod(np.concatenate(cells), width)
    return csr_array((np.concatenate(counts), places), (int(regions.max()) + 1, width), float)


def _rows_of(table: csr_array) -> np.ndarray:
    return np.repeat(np.arange(table.shape[0]), np.diff(table.indptr))


def figures_of(table: csr_array, people: int) -> Figures:
    rows = _rows_of(table)
    columns = table.indices
    shared = table.data
    predicted = np.bincount(rows, shared) / people
    true = np.bincount(columns, shared)
    pixels = predicted.sum()

    best = np.zeros_like(true)
    np.maximum.at(best, columns, shared / (predicted[rows] + true[columns] - shared))
    disagreeing = predicted @ predicted + (true @ true - 2 * shared @ shared) / people

    def entropy(sizes: np.ndarray) -> float:
        return entr(sizes / pixels).sum() / np.log(2)

    return Figures(
        covering=best @ true / (people * pixels),
        rand=1 - disagreeing / max(pixels * (pixels - 1), 1),
        variation=max((2 * entropy(shared) - entropy(true)) / people - entropy(predicted), 0),
    )


def sweep(tree: Tree, people: list[np.ndarray], thresholds: np.ndarray) -> np.ndarray:
    """A row of `Figures` for each of the rising thresholds."""
    regions = tree.cut(thresholds[0])
    table = overlaps(regions[tree.basins], people)
    rows = [figures_of(table, len(people))]
    merged = np.searchsorted(tree.merges.strengths, thresholds)
    for start, stop in pairwise(merged):
        if start == stop:
            rows.append(rows[-1])
            continue
        parents = joined(table.shape[0], regions[tree.merges.pairs[start:stop]])
        regions = parents[regions]
        shape = (parents.max() + 1, table.shape[1])
        table = csr_array((table.data, (parents[_rows_of(table)], table.indices)), shape)
        rows.append(figures_of(table, len(people)))
    return np.array(rows)
