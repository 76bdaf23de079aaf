"""From counts of matched pixels to precision, recall and the benchmark's summary figures."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

#: How many of the worst images a report shows.
WORST_IMAGES = 8


class Point(NamedTuple):
    threshold: float
    recall: float
    precision: float
    f: float


class Agreement(NamedTuple):
    recall: float
    precision: float
    f: float


def _ratio(above: np.ndarray, below: np.ndarray) -> np.ndarray:
    return above / np.where(below == 0, 1, below)


def _f(recall: np.ndarray, precision: np.ndarray) -> np.ndarray:
    return _ratio(2 * recall * precision, recall + precision)


def _rates(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Recall, precision and F."""
    recalled, true, correct, predicted = np.moveaxis(counts, -1, 0)
    recall = _ratio(recalled, true)
    precision = _ratio(correct, predicted)
    return recall, precision, _f(recall, precision)


def _curve(thresholds: np.ndarray, counts: np.ndarray) -> np.ndarray:
    return np.column_stack([thresholds, *_rates(counts)])


def best_point(curve: np.ndarray) -> Point:
    """The best F of a curve, looking also at 100 points from each threshold to the next."""
    steps = np.arange(len(curve))
    fine = np.linspace(0, steps[-1], 99 * steps[-1] + 1)
    threshold, recall, precision = (np.interp(fine, steps, column) for column in curve.T[:3])
    f = _f(recall, precision)
    return Point(*(float(values[f.argmax()]) for values in (threshold, recall, precision, f)))


@dataclass(frozen=True, eq=False, repr=False)
class Score:
    """The benchmark's result. `ods`, `ois`, `ap` and `r50` sum it up."""

    names: list[str]
    thresholds: np.ndarray
    #: images × thresholds × (matched true, true, matched predicted, predicted) pixels.
    counts: np.ndarray
    #: The share of a map's mass that survives NMS, averaged over the images.
    crispness: float
    #: Whether the papers' NMS ran before scoring.
    nms: bool
    tolerance: float
    #: How many people's labels were thick, and so were thinned first.
    thinned_labels: int
    #: Whether the labels were taken as `lines`, or as `regions` whose outlines are the edges.
    labels: str
    #: The counts of each person against the others, summed; zeros unless a report was written.
    agreement: np.ndarray

    @property
    def curve(self) -> np.ndarray:
        """A row for each threshold: threshold, recall, precision, F."""
        return _curve(self.thresholds, self.counts.sum(0))

    @property
    def best(self) -> Point:
        """The best threshold for the whole dataset."""
        return best_point(self.curve)

    @property
    def images(self) -> list[Point]:
        """Each image's own best threshold."""
        return [best_point(_curve(self.thresholds, counts)) for counts in self.counts]

    @property
    def worst(self) -> dict[int, Point]:
        """The indices and scores of the worst images at the dataset's best threshold, in order."""
        level = int(self.curve[:, 3].argmax())
        counts = self.counts[:, level]
        points = _curve(np.full(len(counts), self.thresholds[level]), counts)
        recalled, true, correct, predicted = counts.T
        flawed = np.flatnonzero((recalled < true) | (correct < predicted))
        order = flawed[points[flawed, 3].argsort(kind="stable")][:WORST_IMAGES]
        return {int(index): Point(*points[index].tolist()) for index in order}

    @property
    def people(self) -> Agreement | None:
        """Each person's score against the others, where there are several and a report."""
        return Agreement(*map(float, _rates(self.agreement))) if self.agreement.any() else None

    @property
    def best_per_image(self) -> Agreement:
        """The figures of the counts summed at each image's own best threshold."""
        # Of equal scores the highest threshold counts: an empty truth is best left empty.
        counts = self.counts[:, ::-1]
        chosen = counts[np.arange(len(counts)), _rates(counts)[2].argmax(1)]
        return Agreement(*map(float, _rates(chosen.sum(0))))

    @property
    def ods(self) -> float:
        return self.best.f

    @property
    def ois(self) -> float:
        return self.best_per_image.f

    @property
    def ap(self) -> float:
        """The area under the curve, which counts as 0 at recalls that it does not reach."""
        recall, first = np.unique(self.curve[:, 1], return_index=True)
        if len(recall) < 2:
            return 0.0
        grid = np.arange(101) / 100
        return min(float(np.interp(grid, recall, self.curve[first, 2], 0, 0).sum() / 100), 1.0)

    @property
    def r50(self) -> float:
        """The highest recall at a precision of at least one half."""
        _, recall, precision, _ = self.curve.T
        above = precision >= 0.5
        before = np.flatnonzero(above[1:] != above[:-1])
        share = (0.5 - precision[before]) / (precision[before + 1] - precision[before])
        crossings = recall[before] + share * (recall[before + 1] - recall[before])
        return float(np.max([0, *recall[above], *crossings]))

    def __repr__(self) -> str:
        return (
            f"Score(ods={self.ods:.4f}, ois={self.ois:.4f}, ap={self.ap:.4f}, r50={self.r50:.4f})"
        )
