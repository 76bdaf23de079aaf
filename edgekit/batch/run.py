"""Running jobs so that decoding and writing overlap with detection."""

from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial

import numpy as np
import torch

from edgekit.batch import video
from edgekit.batch.jobs import Job
from edgekit.batch.render import Style
from edgekit.io.images import read_image
from edgekit.system.pipeline import ahead
from edgekit.system.progress import progress_bar

Detector = Callable[[np.ndarray], np.ndarray]
#: An image and its map, or why there is none.
Result = tuple[np.ndarray, np.ndarray] | str
#: What one bad file can cause. Torch reports a lack of memory as a RuntimeError.
_FAILURES = (OSError, ValueError, TypeError, MemoryError, RuntimeError)


def _explain(job: Job, error: BaseException) -> str:
    text = getattr(error, "strerror", None) or str(error) or "out of memory"
    return text if str(job.source) in text else f"{job.source}: {text}"


def _detected(jobs: list[Job], detector: Detector, threads: int) -> Iterator[tuple[Job, Result]]:
    photos = ahead(read_image, (job.source for job in jobs), threads)
    for job, photo in zip(jobs, photos, strict=True):
        result: Result
        try:
            result = photo.result(), detector(photo.result())
        except _FAILURES as error:
            result = _explain(job, error)
        yield job, result


def _write(style: Style, item: tuple[Job, Result]) -> str | None:
    job, result = item
    if isinstance(result, str):
        return result
    try:
        style.write(job.target, *result)
    except _FAILURES as error:
        return f"{_explain(job, error)}, writing {job.target}"
    return None


def run_jobs(jobs: list[Job], detector: Detector, style: Style) -> Iterator[str]:
    """Do every job, and yield a message for each that fails."""
    threads = min(max(torch.get_num_threads() // 4, 1), 4)
    with progress_bar() as bar:
        task = bar.add_task("detecting", total=len(jobs))
        results = _detected([job for job in jobs if not job.is_video], detector, threads)
        with closing(ahead(partial(_write, style), results, threads)) as writes:
            for write in writes:
                bar.advance(task)
                if problem := write.result():
                    yield problem
        for job in (job for job in jobs if job.is_video):
            try:
                video.convert(*job, detector, style, partial(bar.advance, task))
            except _FAILURES as error:
                yield _explain(job, error)
