"""Running jobs so that decoding and writing overlap with detection."""

import os
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import torch

from edgekit.batch import ledger
from edgekit.batch.jobs import Job
from edgekit.batch.streaming import Detector, results_of
from edgekit.batch.writer import Result, Writer
from edgekit.io.images import open_file
from edgekit.io.pages import Source
from edgekit.io.pictures import AS_GIVEN, Picture, Reading, pictures_of
from edgekit.system.errors import MISTAKES, InputError
from edgekit.system.files import atomic
from edgekit.system.pipeline import ahead, in_background
from edgekit.system.progress import ProgressLines, progress_bar


class _Still(NamedTuple):
    """A file of one page, which is read ahead whole."""

    source: Source
    picture: Picture


class _Detected(NamedTuple):
    job: Job
    source: Source
    result: Result


def _explain(job: Job, error: Exception) -> str:
    """A line for what one bad file can cause. Any other error is edgekit's own, and is raised."""
    # On a CPU, torch reports a lack of memory as a plain RuntimeError.
    lacks_memory = isinstance(error, MemoryError | torch.OutOfMemoryError) or (
        isinstance(error, RuntimeError) and "DefaultCPUAllocator" in str(error)
    )
    if lacks_memory:
        return f"{job.source}: out of memory"
    if not isinstance(error, MISTAKES):
        raise error
    if isinstance(error, OSError) and error.strerror:
        is_reading = error.filename == str(job.source)
        return f"{job.source}: {error.strerror}" + ("" if is_reading else f", writing {job.target}")
    return str(error) if str(job.source) in str(error) else f"{job.source}: {error}"


@dataclass(frozen=True)
class Batch:
    """What is done to each file."""

    detector: Detector
    writer: Writer
    reading: Reading = AS_GIVEN
    steady: bool = False
    #: Whether files that edgekit did not write may be replaced.
    overwrite: bool = False
    _ledger: ledger.Ledger = field(default_factory=ledger.Ledger)

    def _check_free(self, job: Job) -> None:
        for path in self.writer.outputs(job.target):
            allowed = self.overwrite or (job.is_named and path == job.target)
            if not allowed and os.path.lexists(path) and not self._ledger.wrote(path):
                raise InputError(
                    f"{job.source}: {path} exists, and is not as edgekit wrote it; "
                    "give --overwrite to replace it"
                )

    def _write(self, job: Job, source: Source, results: Iterator[Result]) -> None:
        outputs = self.writer.outputs(job.target)
        with ExitStack() as stack:
            scratches = [stack.enter_context(atomic(path)) for path in outputs]
            self.writer.write(scratches, source, results)
            # A lone file that the user named does not earn its folder a hidden list.
            is_lone = job.is_named and len(outputs) == 1
            if not is_lone or os.path.exists(job.target.parent / ledger.NAME):
                for path, scratch in zip(outputs, scratches, strict=True):
                    self._ledger.record(path, scratch)

    def _read_still(self, job: Job) -> _Still | None:
        self._check_free(job)
        with open_file(job.source) as source:
            if source.count != 1:
                return None
            (picture,) = pictures_of(source, self.reading)
            return _Still(source, picture)

    def _detect_stills(
        self, jobs: list[Job], threads: int, sequences: list[Job]
    ) -> Iterator[_Detected | str]:
        """Each still's map or failure. The other jobs are put in `sequences`."""
        with closing(ahead(self._read_still, jobs, threads)) as reads:
            for job, read in zip(jobs, reads, strict=True):
                try:
                    still = read.result()
                    if still is None:
                        sequences.append(job)
                        continue
                    result = Result(still.picture, self.detector(still.picture))
                except Exception as error:
                    yield _explain(job, error)
                else:
                    yield _Detected(job, still.source, result)

    def _write_still(self, item: _Detected | str) -> str | None:
        if isinstance(item, str):
            return item
        try:
            self._write(item.job, item.source, iter([item.result]))
        except Exception as error:
            return _explain(item.job, error)
        return None

    def _run_sequence(self, job: Job, report: Callable[[float], None]) -> None:
        """Decode, detect and encode on a thread each. `report` gets the share that is done."""
        self._check_free(job)
        with open_file(job.source) as source:
            total = source.clip().frames if source.clip else source.count or 1

            def counted(results: Iterator[Result]) -> Generator[Result, None, None]:
                for number, result in enumerate(results, 1):
                    report(number / total)
                    yield result

            detected = results_of(source, self.detector, self.reading, self.steady)
            with closing(in_background(detected)) as results:
                self._write(job, source, counted(results))

    def run(self, jobs: list[Job]) -> Iterator[str]:
        """Do every job, and yield a message for each that fails."""
        threads = min(max(torch.get_num_threads() // 4, 1), 4)
        sequences: list[Job] = []
        lines = ProgressLines()
        with progress_bar() as bar:
            task = bar.add_task("detecting", total=len(jobs))

            def report(done: int, share_of_next: float = 0) -> None:
                bar.update(task, completed=done + share_of_next)
                lines.update(f"detecting: {(done + share_of_next) / len(jobs):.0%}")

            stills = self._detect_stills(jobs, threads, sequences)
            with closing(ahead(self._write_still, stills, threads)) as writes:
                for done, write in enumerate(writes, 1):
                    report(done)
                    if problem := write.result():
                        yield problem

            for done, job in enumerate(sequences, len(jobs) - len(sequences)):
                try:
                    self._run_sequence(job, partial(report, done))
                except Exception as error:
                    yield _explain(job, error)
