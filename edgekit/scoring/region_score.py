"""The figures of a dataset's regions, and their report."""

import json
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from edgekit.scoring.region_measures import Figures

_TITLES = {"covering": "covering", "rand": "Rand index", "variation": "variation of information"}


class Best(NamedTuple):
    #: At the best single threshold.
    ods: float
    #: At each image's own best threshold.
    ois: float
    #: That single threshold.
    threshold: float


@dataclass(frozen=True, eq=False)
class RegionScore:
    names: list[str]
    thresholds: np.ndarray
    #: Images × thresholds × covering, Rand index and variation of information.
    figures: np.ndarray
    #: For each image, its pixels times its people. The benchmark weighs covering by it.
    weights: np.ndarray

    def _values(self, name: str) -> np.ndarray:
        return self.figures[..., Figures._fields.index(name)]

    def _mean(self, name: str, values: np.ndarray) -> np.ndarray:
        return np.average(values, axis=0, weights=self.weights if name == "covering" else None)

    def _per_image(self, name: str) -> np.ndarray:
        values = self._values(name)
        return values.min(axis=1) if name == "variation" else values.max(axis=1)

    def _best(self, name: str) -> Best:
        curve = self._mean(name, self._values(name))
        index = curve.argmin() if name == "variation" else curve.argmax()
        ois = self._mean(name, self._per_image(name))
        return Best(float(curve[index]), float(ois), float(self.thresholds[index]))

    @property
    def covering(self) -> Best:
        return self._best("covering")

    @property
    def rand(self) -> Best:
        return self._best("rand")

    @property
    def variation(self) -> Best:
        return self._best("variation")

    @property
    def images(self) -> list[Figures]:
        """Each image's figures, each at its own best threshold."""
        columns = [self._per_image(name).tolist() for name in Figures._fields]
        return [Figures(*row) for row in zip(*columns, strict=True)]

    def __repr__(self) -> str:
        fields = ", ".join(f"{name}={self._best(name).ods:.4f}" for name in Figures._fields)
        return f"RegionScore({fields})"

    def as_table(self, per_image: bool = False) -> list[str]:
        lines = [f"{'':24}     ODS     OIS  threshold"]
        for name, title in _TITLES.items():
            best = self._best(name)
            lines.append(f"{title:24}  {best.ods:6.4f}  {best.ois:6.4f}  {best.threshold:9.4f}")
        lines.append(f"{len(self.names)} images, {len(self.thresholds)} thresholds")
        if per_image:
            lines += ["", "covering    Rand  variation  image"]
            for name, own in zip(self.names, self.images, strict=True):
                lines.append(f"{own.covering:8.4f}  {own.rand:6.4f}  {own.variation:9.4f}  {name}")
        return lines

    def as_json(self) -> str:
        curves = {name: self._mean(name, self._values(name)).tolist() for name in Figures._fields}
        named = zip(self.names, self.images, strict=True)
        report = {
            **{name: self._best(name)._asdict() for name in Figures._fields},
            "curve": {"threshold": self.thresholds.tolist(), **curves},
            "images": [{"name": name, **own._asdict()} for name, own in named],
        }
        return json.dumps(report, indent=1)
