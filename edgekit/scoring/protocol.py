"""The benchmark's steps for one image: reading it, thinning its labels, and counting matches."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
import torch

from edgekit.io.drawings import read_people
from edgekit.io.labels import MapLike, edges_of, scaled_prediction, stored_prediction
from edgekit.ops import edge_nms
from edgekit.ops.matching import count_matches, thin
from edgekit.scoring.cases import Case
from edgekit.scoring.inspection import Survey, truth_name
from edgekit.system.errors import InputError, refuse

Detector = Callable[[Any], MapLike]

#: The most that one image's true pixels, times the pixels within reach of each, may come to. The
#: matcher's time grows with that product, and is minutes here.
MOST_WORK = 1e10


class Prediction(NamedTuple):
    case: Case
    edges: np.ndarray
    crispness: float


class Truth(NamedTuple):
    #: A thin boolean map for each person.
    people: list[np.ndarray]
    #: How many of them were thick lines.
    thinned: int


class Result(NamedTuple):
    """One image's part of a `Score`."""

    counts: np.ndarray
    crispness: float
    thinned: int
    #: The counts of each person against the others, summed.
    agreement: np.ndarray


def _suppress(edges: np.ndarray, protocol: Literal["crests", "bsds"]) -> np.ndarray:
    batch = torch.from_numpy(np.require(edges, np.float32, ["C", "W"]))[None]
    return edge_nms(batch, protocol)[0].numpy()


@dataclass(frozen=True)
class Protocol:
    thresholds: np.ndarray
    tolerance: float
    nms: bool
    detector: Detector | None
    survey: Survey
    #: The threads that one image's matching may use.
    threads: int = 1

    def radius(self, shape: tuple[int, ...]) -> float:
        return self.tolerance * math.hypot(*shape)

    def predict(self, case: Case) -> Prediction:
        source = self.detector(case.item) if self.detector else case.item
        stored = stored_prediction(source, case.name)
        edges = scaled_prediction(stored, case.name, self.survey.peaks.get(stored.dtype, 0))
        mass = edges.sum(dtype=float)
        crispness = min(_suppress(edges, "crests").sum(dtype=float) / mass, 1.0) if mass else 1.0
        return Prediction(case, _suppress(edges, "bsds") if self.nms else edges, crispness)

    def truth(self, case: Case) -> Truth:
        kind = self.survey.labels
        people = []
        thinned = 0
        for drawing in read_people(case.truth, truth_name(case)):
            edges = edges_of(drawing, kind)
            mask = edges > edges.max() / 2
            # A thin prediction cannot match a thick label one to one. A thin one stays as it is.
            people.append(thin(mask))
            thinned += kind == "lines" and not np.array_equal(mask, people[-1])
        return Truth(people, thinned)

    def refuse_endless(self, cases: list[Case]) -> None:
        """Name the images that are past `MOST_WORK`, and a tolerance at which they are not."""
        problems = []
        for case, size in zip(cases, self.survey.sizes, strict=True):
            radius = self.radius(size.shape)
            reach = math.pi * radius**2
            if size.most_true_pixels * reach <= MOST_WORK:
                continue
            true_pixels = sum(map(np.count_nonzero, self.truth(case).people))
            if true_pixels * reach > MOST_WORK:
                # Short of the limit, so that rounding cannot take it back over.
                fitting = 0.95 * self.tolerance * math.sqrt(MOST_WORK / (true_pixels * reach))
                problems.append(
                    f"{case.name} would take too long to match, with {true_pixels:,} true pixels "
                    f"that each reach {radius:.0f} pixels; pass --tolerance {fitting:.2g} or less "
                    "(tolerance= in Python)"
                )
        refuse(problems)

    def _agreement(self, people: list[np.ndarray]) -> np.ndarray:
        total = np.zeros(4, np.int64)
        for index, person in enumerate(people):
            if others := people[:index] + people[index + 1 :]:
                radius = self.radius(person.shape)
                total += count_matches(person, others, np.ones(1), radius, self.threads)[0]
        return total

    def count(self, prediction: Prediction, compare_people: bool = False) -> Result:
        case, edges, crispness = prediction
        people, thinned = self.truth(case)
        if edges.shape != people[0].shape:
            raise InputError(
                f"the detector gave a map of shape {edges.shape} for {case.name}; "
                f"expected {people[0].shape}"
            )
        radius = self.radius(edges.shape)
        counts = count_matches(edges, people, self.thresholds, radius, self.threads)
        return Result(counts, crispness, thinned, self._agreement(people if compare_people else []))
