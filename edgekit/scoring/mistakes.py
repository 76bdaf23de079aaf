"""Pictures of the images that score worst, with their matched, false and missed pixels."""

import math
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from edgekit.inference.inputs import pixels_of
from edgekit.ops.matching import match, thin
from edgekit.ops.pixels import to_float
from edgekit.scoring.cases import Case
from edgekit.scoring.plot import plain_text
from edgekit.scoring.protocol import Protocol
from edgekit.scoring.score import WORST_IMAGES, Score
from edgekit.system.errors import MISTAKES
from edgekit.system.files import atomic

#: Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = {"matched": (0, 0, 0), "false": (213, 94, 0), "missed": (0, 114, 178)}
#: The longer side of a picture lies between these, in pixels.
_SHORTEST = 800
_LONGEST = 2000
_CAPTION_HEIGHT = 64
_DPI = 100


class Outcome(NamedTuple):
    #: Predicted pixels that are matched to someone, and those that are matched to no one.
    matched: np.ndarray
    false: np.ndarray
    #: True pixels that are left over in some person's matching.
    missed: np.ndarray


def outcome(predicted: np.ndarray, people: list[np.ndarray], radius: float) -> Outcome:
    matched = np.zeros_like(predicted)
    missed = np.zeros_like(predicted)
    for person in people:
        predicted_ends, true_ends = match(predicted, person, radius).T
        matched.flat[predicted_ends] = True
        left_over = person.copy()
        left_over.flat[true_ends] = False
        missed |= left_over
    return Outcome(matched, predicted & ~matched, missed)


def _ground(case: Case, width: int, height: int) -> np.ndarray:
    """A pale copy of the photo, or white."""
    grey = np.ones((height, width), np.float32)
    if case.photo is not None:
        with suppress(*MISTAKES):  # A dataset's photos are not needed to score its maps.
            photo = to_float(pixels_of(case.photo))[0].mean(0).cpu().numpy()
            grey = 0.6 + 0.4 * cv2.resize(photo, (width, height), interpolation=cv2.INTER_AREA)
    return np.dstack([(255 * grey).astype(np.uint8)] * 3)


def _painted(case: Case, found: Outcome) -> np.ndarray:
    rows, columns = found.matched.shape
    longer = max(rows, columns)
    zoom = math.ceil(_SHORTEST / longer) if longer <= _LONGEST else _LONGEST / longer
    canvas = _ground(case, math.ceil(columns * zoom), math.ceil(rows * zoom))
    for name in ("missed", "matched", "false"):
        # Each pixel is placed, since resampling would fade or drop thin lines.
        y, x = (np.array(np.nonzero(getattr(found, name))) * zoom).astype(int)
        for dy, dx in np.ndindex(math.ceil(zoom), math.ceil(zoom)):
            canvas[y + dy, x + dx] = COLOURS[name]
    return canvas


def _save(canvas: np.ndarray, title: str, found: Outcome, path: Path) -> None:
    width = max(canvas.shape[1], _SHORTEST)
    height = canvas.shape[0] + _CAPTION_HEIGHT
    figure = Figure(figsize=((width + 0.5) / _DPI, (height + 0.5) / _DPI), dpi=_DPI)
    figure.figimage(canvas, origin="upper")
    figure.text(10 / width, 1 - 8 / height, title, va="top", parse_math=False)
    keys = [
        Patch(color=f"#{bytes(colour).hex()}", label=f"{getattr(found, name).sum():,} {name}")
        for name, colour in COLOURS.items()
    ]
    figure.legend(
        handles=keys, loc="upper left", bbox_to_anchor=(0, 1 - 24 / height), ncols=3, frameon=False
    )
    with atomic(path) as scratch:
        figure.savefig(scratch, dpi=_DPI)


def save_worst(score: Score, cases: list[Case], protocol: Protocol, folder: Path) -> None:
    """Write `1.png`, the worst at the dataset's best threshold, `2.png` and so on."""
    worst = score.worst
    for rank, (index, point) in enumerate(worst.items(), 1):
        case = cases[index]
        predicted = thin(protocol.predict(case).edges >= np.float64(point.threshold))
        found = outcome(predicted, protocol.truth(case).people, protocol.radius(predicted.shape))
        title = (
            f"{plain_text(Path(case.name).name)}:  F {point.f:.3f}, recall {point.recall:.3f}, "
            f"precision {point.precision:.3f} at threshold {point.threshold:.3g}"
        )
        _save(_painted(case, found), title, found, folder / f"{rank}.png")
    for rank in range(len(worst) + 1, WORST_IMAGES + 1):  # An earlier report's.
        (folder / f"{rank}.png").unlink(missing_ok=True)
