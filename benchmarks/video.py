"""What a clip costs beyond its detector, and how much `steady` calms flicker.

python benchmarks/video.py [--threads N] [--frames N]
"""

import argparse
import tempfile
import time
from collections.abc import Callable, Iterable
from fractions import Fraction
from pathlib import Path

import cv2
import numpy as np
import torch

import edgekit
from edgekit.batch.jobs import Job
from edgekit.batch.render import Style
from edgekit.batch.run import Batch
from edgekit.cli.sheets import demo_photo
from edgekit.io.images import read_image
from edgekit.io.pages import Clip, Timing
from edgekit.io.video_writer import Frame, write_video

PERIOD = Fraction(1, 25)
THRESHOLD = 0.2


def noisy(frames: Iterable[np.ndarray], deviation: float) -> list[np.ndarray]:
    rng = np.random.default_rng(0)
    sums = (frame + deviation * rng.standard_normal(frame.shape, np.float32) for frame in frames)
    return [values.round().clip(0, 255).astype(np.uint8) for values in sums]


def save(path: Path, frames: list[np.ndarray]) -> None:
    timed = (Frame(frame, Timing(n * PERIOD, PERIOD)) for n, frame in enumerate(frames))
    write_video(path, timed, Clip(len(frames), PERIOD, 1 / PERIOD, True, PERIOD))


def flicker(maps: Iterable[np.ndarray]) -> float:
    """Of the pixels that are edges in either of two neighbouring frames, the share that flip."""
    edges = np.stack([one >= THRESHOLD for one in maps])
    return (edges[1:] ^ edges[:-1]).sum() / (edges[1:] | edges[:-1]).sum()


def report_flicker(photo: np.ndarray, folder: Path) -> None:
    print("| noise, of 255 | source | flicker | steady |\n| --- | --- | --- | --- |")
    for deviation in (3, 8):
        frames = noisy(
            [cv2.resize(photo, (256, 300), interpolation=cv2.INTER_AREA)] * 25, deviation
        )
        save(folder / "still.mp4", frames)
        for name, source in {"frames": frames, "H.264": folder / "still.mp4"}.items():
            raw, calm = (flicker(edgekit.stream(source, steady=flag)) for flag in (False, True))
            print(f"| {deviation} | {name} | {raw:.1%} | {calm:.1%} |")


def report_time(photo: np.ndarray, folder: Path, count: int) -> None:
    scene = cv2.resize(photo, (1280, 720 + 4 * count), interpolation=cv2.INTER_CUBIC)
    frames = noisy((scene[4 * n : 4 * n + 720] for n in range(count)), 3)
    save(folder / "pan.mp4", frames)
    jobs = [Job(folder / "pan.mp4", folder / "edges.mp4", is_named=True)]
    work: dict[str, Callable[[], list]] = {
        "The detector alone": lambda: [edgekit.nbed(frame).shape for frame in frames],
        "H.264 to H.264": lambda: list(Batch(edgekit.nbed, Style()).run(jobs)),
        "The same, steady": lambda: list(Batch(edgekit.nbed, Style(), steady=True).run(jobs)),
    }
    edgekit.nbed(frames[0])
    next(edgekit.stream(frames[:1], steady=True))
    print("\n| 1280×720, ms a frame | clock | CPU |\n| --- | --- | --- |")
    for name, run in work.items():
        started = np.array([time.perf_counter(), time.process_time()])
        run()
        clock, cpu = ([time.perf_counter(), time.process_time()] - started) * 1000 / count
        print(f"| {name} | {clock:.0f} | {cpu:.0f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=1, help="the detector's")
    parser.add_argument("--frames", type=int, default=30)
    arguments = parser.parse_args()
    torch.set_num_threads(arguments.threads)
    photo = read_image(demo_photo())
    with tempfile.TemporaryDirectory() as folder:
        report_flicker(photo, Path(folder))
        report_time(photo, Path(folder), arguments.frames)


if __name__ == "__main__":
    main()
