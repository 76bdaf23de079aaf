"""`edgekit.evaluate`: checking every input, then scoring them on several threads."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from edgekit.io.label_kinds import LabelKind, check_kind
from edgekit.scoring import report
from edgekit.scoring.cases import Subset, find_cases
from edgekit.scoring.inspection import inspect, on_threads
from edgekit.scoring.protocol import Detector, Protocol
from edgekit.scoring.score import Score
from edgekit.system.checks import check_count
from edgekit.system.errors import InputError
from edgekit.system.files import PathLike
from edgekit.system.threads import fork_safe

_MOST_TOLERANCE = 0.1


@fork_safe()
def evaluate(
    predictions: Any,
    truths: Any = None,
    *,
    nms: bool = False,
    tolerance: float = 0.0075,
    thresholds: int = 99,
    detector: Detector | None = None,
    labels: LabelKind | None = None,
    split: str | None = None,
    subset: Subset = None,
    output: PathLike | None = None,
    compare: Iterable[PathLike] = (),
    progress: bool = False,
) -> Score:
    """Score edge maps as the BSDS benchmark does.

    Args:
        predictions: A folder of maps, or a list of files, arrays or tensors. With `detector`, the
            images in their place, or a dataset's root or list file.
        truths: A folder, a dataset's root or a list file, whose files pair with the predictions by
            stem; or a list with one map, or a list of people's maps, for each prediction.
        nms: Run the papers' NMS on each prediction first.
        tolerance: How far a match may reach, as a share of the image's diagonal.
        thresholds: How many evenly spaced thresholds to try.
        detector: A function from an image to its map, such as `edgekit.pblite`.
        labels: Whether the truths are `lines` or filled `regions`, whose outlines are then the
            edges. By default their shapes decide, for all of them at once.
        split: Which split of a dataset's root to take. Defaults to `test`, or to all of a dataset
            that has no splits.
        subset: The only images to score: their names, or a text file with one on each line.
        output: A folder for the report: its figures, its plot and pictures of the worst images.
        compare: Other reports' folders, whose curves join the plot.
        progress: Show a progress bar.

    >>> line = np.zeros((200, 200), np.float32)
    >>> line[100] = 1
    >>> evaluate([np.roll(line, 2, axis=0)], [line]).ods
    1.0
    """
    check_count("thresholds", thresholds, 2**16 - 1)
    check_kind(labels, "labels")
    if not 0 <= tolerance <= _MOST_TOLERANCE:
        raise InputError(
            f"expected a tolerance from 0 to {_MOST_TOLERANCE} of the diagonal, got {tolerance}"
        )
    others = {str(folder): report.read_curve(Path(folder)) for folder in compare}
    if others and not output:
        raise InputError("compare needs an output, the folder for the plot")
    if output and Path(output).exists() and not Path(output).is_dir():
        raise InputError(f"{output} is a file; expected a folder for the report")

    cases = find_cases(predictions, truths, split, detector is not None, subset)
    protocol = Protocol(
        thresholds=np.arange(1, thresholds + 1) / (thresholds + 1),
        tolerance=tolerance,
        nms=nms,
        detector=detector,
        survey=inspect(cases, detector is not None, labels, progress),
        threads=max(torch.get_num_threads() // len(cases), 1),
    )
    protocol.refuse_endless(cases)
    # The detector runs on this thread, ahead of the threads that match.
    results = on_threads(
        partial(protocol.count, compare_people=bool(output)),
        map(protocol.predict, cases),
        len(cases),
        "scoring" if progress else None,
    )
    score = Score(
        names=[case.name for case in cases],
        thresholds=protocol.thresholds,
        counts=np.stack([result.counts for result in results]),
        crispness=float(np.mean([result.crispness for result in results])),
        nms=nms,
        tolerance=tolerance,
        thinned_labels=sum(result.thinned for result in results),
        labels=protocol.survey.labels,
        agreement=np.sum([result.agreement for result in results], axis=0),
    )
    if output:
        from edgekit.scoring import mistakes, plot  # Matplotlib is slow to import.

        report.write_files(score, Path(output))
        plot.save_report_plots(score, others, Path(output))
        mistakes.save_worst(score, cases, protocol, Path(output) / "worst")
    return score
