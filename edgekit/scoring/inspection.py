"""Reading every input before any is scored: to name all bad files, and to settle what is shared."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

import numpy as np
import torch

from edgekit.inference.inputs import pixels_of
from edgekit.io.drawings import read_people
from edgekit.io.filled import boundaries
from edgekit.io.label_kinds import Evidence, LabelKind, decide, weigh
from edgekit.io.labels import (
    check_sizes,
    describe,
    edges_of,
    refuse_inverted,
    scaled_prediction,
    stored_prediction,
)
from edgekit.scoring.cases import Case
from edgekit.system import interrupts
from edgekit.system.errors import MISTAKES, InputError, refuse
from edgekit.system.pipeline import ahead
from edgekit.system.progress import track

T = TypeVar("T")
R = TypeVar("R")


def on_threads(
    step: Callable[[T], R], items: Iterable[T], total: int, description: str | None
) -> list[R]:
    """`step` of each item, with a progress bar if there is a `description`."""
    futures = ahead(step, items, torch.get_num_threads())
    try:
        shown = track(futures, description, total) if description else futures
        return [future.result() for future in shown]
    finally:
        futures.close()


class Size(NamedTuple):
    shape: tuple[int, ...]
    #: No fewer than the true pixels of all the image's people.
    most_true_pixels: int


class Survey(NamedTuple):
    """What one map alone cannot tell, and the size of each case."""

    labels: LabelKind
    #: The highest value among the graded predictions of each integer type. One faint 16-bit map
    #: among bright ones is faint, but if none passes 255 they hold 8 bits.
    peaks: dict[np.dtype, float]
    sizes: list[Size]


@dataclass
class _Findings:
    problem: str | None = None
    #: A problem only if the labels turn out to be lines.
    problem_as_lines: str | None = None
    evidence: list[Evidence | None] = field(default_factory=list)
    dtype: np.dtype | None = None
    graded_peak: float = 0
    shape: tuple[int, ...] = ()
    #: The edge pixels of the labels, if they turn out to be of each kind.
    true_pixels: Counter[LabelKind] = field(default_factory=Counter)


def _inspect_prediction(case: Case, findings: _Findings) -> tuple[int, ...]:
    values = stored_prediction(case.item, case.name)
    refuse_inverted(case.item, scaled_prediction(values, case.name), case.name)
    if values.dtype.kind != "f":
        peak = values.max()
        if not ((values == 0) | (values == peak)).all():
            findings.dtype = values.dtype
            findings.graded_peak = float(peak)
    return values.shape


def _image_shape(case: Case) -> tuple[int, ...]:
    pixels = pixels_of(case.item)
    if len(pixels) != 1:
        raise InputError(f"{case.name}: expected one image, got {len(pixels)}")
    return tuple(pixels.shape[2:])


def truth_name(case: Case) -> str:
    truth: Any = case.truth
    first = truth[0] if isinstance(truth, list | tuple) and truth else truth
    return describe(first, f"the truth for {case.name}")


def _count(edges: np.ndarray) -> int:
    return int(np.count_nonzero(edges))


def _inspect(case: Case, detecting: bool, labels: LabelKind | None) -> _Findings:
    findings = _Findings()
    try:
        shape = _image_shape(case) if detecting else _inspect_prediction(case, findings)
        findings.shape = shape
        for drawing in read_people(case.truth, truth_name(case)):
            interrupts.check()
            check_sizes(case.name, shape, [drawing.strength], drawing.name)
            if labels is None:
                findings.evidence.append(weigh(drawing))
            if labels != "lines":
                findings.true_pixels["regions"] += _count(boundaries(drawing.codes))
            if labels != "regions":
                try:
                    findings.true_pixels["lines"] += _count(edges_of(drawing, "lines"))
                except InputError as error:
                    findings.problem_as_lines = str(error)
    except MISTAKES as error:
        findings.problem = str(error)
    return findings


def inspect(cases: list[Case], detecting: bool, labels: LabelKind | None, progress: bool) -> Survey:
    description = "checking" if progress else None
    found = on_threads(lambda c: _inspect(c, detecting, labels), cases, len(cases), description)
    problems = [findings.problem for findings in found if findings.problem]
    try:
        kind = labels or decide((e for findings in found for e in findings.evidence), "labels")
    except InputError as error:
        refuse([*problems, str(error)])
    if kind == "lines":
        problems += [findings.problem_as_lines for findings in found if findings.problem_as_lines]
    refuse(problems)
    peaks: dict[np.dtype, float] = {}
    for findings in found:
        if findings.dtype is not None:
            peaks[findings.dtype] = max(peaks.get(findings.dtype, 0), findings.graded_peak)
    sizes = [Size(findings.shape, findings.true_pixels[kind]) for findings in found]
    return Survey(kind, peaks, sizes)
