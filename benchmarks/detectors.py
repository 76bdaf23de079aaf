"""Time whole detectors: beside their peers, by size, by interface, and on a GPU.

Given BSDS500, it also races OpenVINO and ONNX Runtime, which needs `pip install openvino nncf`.
"""

import subprocess
import sys
import tempfile
from argparse import Namespace
from collections.abc import Callable, Iterator
from functools import partial
from heapq import nlargest
from pathlib import Path

import cv2
import numpy as np
import peers
import tifffile
import torch
from peers import paper_weights
from PIL import Image
from timing import Call, Row, parser, photo, race, report
from torch.profiler import ProfilerActivity, profile
from typer.testing import CliRunner

import edgekit
from edgekit.cli import app
from edgekit.inference.graphs import CAPTURE_AT
from edgekit.training import losses
from edgekit.training.optimizers import make_optimizers
from edgekit.training.recipes import PRESETS

IMAGE = photo(481, 321)
TENSOR = torch.from_numpy(IMAGE).permute(2, 0, 1)[None] / 255
GPU_BATCHES = (1, 32)
#: Each one's table beside other runtimes, and its network.
RACES = {f"{network}-runtimes": network for network in ("fast", "accurate", "paper")}
DETECTORS = {
    "nbed": partial(edgekit.nbed, device="cpu"),
    "pblite": partial(edgekit.pblite, device="cpu"),
    "classic": partial(edgekit.pblite, recipe="classic", device="cpu"),
}


def ratios(times: dict[str, float], pairs: list[tuple[str, str]]) -> Iterator[Row]:
    for ours, peer in pairs:
        if peer in times:
            yield {
                "call": ours,
                "ms": times[ours],
                "peer": peer,
                "peer ms": times[peer],
                "×": times[peer] / times[ours],
            }


def peer_rows(folder: Path) -> Iterator[Row]:
    nbed = partial(DETECTORS["nbed"], IMAGE)
    calls: dict[str, Call] = {
        **{name: partial(detector, IMAGE) for name, detector in DETECTORS.items()},
        "nbed accurate": partial(nbed, weights="accurate"),
        "nbed best": partial(nbed, weights="best"),
        "paper, eager": partial(edgekit.load(paper_weights(folder)), TENSOR),
        "pb-lite as first written": partial(peers.pblite_as_written, IMAGE),
    }
    for name in ("nbed accurate", "nbed best", "paper, eager"):
        calls[name]()
    pairs = [(name, "paper, eager") for name in ("nbed", "nbed accurate", "nbed best")]
    pairs += [(name, "pb-lite as first written") for name in ("classic", "pblite")]
    return ratios(race(calls, seconds=1.5), pairs)


def runtime_rows(network: str, options: Namespace, folder: Path) -> Iterator[Row]:
    import runtimes  # Its libraries are optional.

    return runtimes.rows(network, options.bsds, options.photos, folder)


def size_rows(_: Path) -> Iterator[Row]:
    for width, height in (
        (64, 64),
        (481, 321),
        (777, 613),
        (1521, 1015),
        (1920, 1080),
        (6000, 4000),
    ):
        image = photo(width, height)
        times = race({name: partial(d, image) for name, d in DETECTORS.items()}, seconds=0.5)
        row: Row = {"size": f"{width}×{height}", **{f"{name} ms": t for name, t in times.items()}}
        yield row | {f"{name} ns/pixel": 1e6 * t / (width * height) for name, t in times.items()}


def memory_rows(folder: Path) -> Iterator[Row]:
    """The peak of a whole process. Linux only."""
    for width, height in ((6000, 4000), (12000, 8400)):
        cv2.imwrite(str(folder / "large.jpg"), photo(width, height))
        row: Row = {"size": f"{width}×{height}"}
        for name in ("nbed", "pblite"):
            code = (
                f"import edgekit, sys; edgekit.{name}(sys.argv[1], device='cpu');"
                "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
            )
            peak = subprocess.check_output(
                [sys.executable, "-W", "ignore", "-c", code, folder / "large.jpg"]
            )
            row[f"{name} GB"] = int(peak) * 1024 / 1e9
        yield row


def _command(*arguments: object) -> None:
    result = CliRunner().invoke(app, [str(argument) for argument in arguments])
    assert result.exit_code == 0, result.output


def interface_rows(folder: Path) -> Iterator[Row]:
    for width, height, count in ((96, 64, 32), (480, 320, 16), (1920, 1080, 4)):
        with tempfile.TemporaryDirectory(dir=folder) as own:
            yield from _interface_times(photo(width, height), count, Path(own))


def _interface_times(image: np.ndarray, count: int, folder: Path) -> Iterator[Row]:
    height, width, _ = image.shape
    tensor = torch.from_numpy(image).permute(2, 0, 1).contiguous() / 255
    frames = np.stack([np.roll(image, index, axis=1) for index in range(count)])
    (folder / "in").mkdir()
    tifffile.imwrite(folder / "in.tif", frames)
    codec = cv2.VideoWriter.fourcc(*"mp4v")
    writer = cv2.VideoWriter(str(folder / "in.mp4"), codec, 25, (width, height))
    for index, frame in enumerate(frames):
        cv2.imwrite(str(folder / f"in/{index}.jpg"), frame)
        writer.write(frame)
    writer.release()

    single = {
        "array": image,
        "tensor": tensor,
        "PIL": Image.fromarray(image),
        "file": folder / "in/0.jpg",
    }
    for name in ("nbed", "pblite"):
        detector = DETECTORS[name]
        options = "--detector", name, "--device", "cpu", "-o", folder / "out", "--overwrite"
        calls: dict[str, Call] = {kind: partial(detector, x) for kind, x in single.items()}
        calls |= {
            "batch": partial(detector, tensor.repeat(count, 1, 1, 1)),
            "folder": partial(_command, "detect", folder / "in", *options),
            "stack": partial(_command, "detect", folder / "in.tif", *options),
            "video": partial(_command, "detect", folder / "in.mp4", *options),
            "SVG": partial(_command, "detect", folder / "in", "--format", "svg", *options),
            "regions": partial(_command, "segment", folder / "in", *options),
        }
        times = race(calls, seconds=0.5)
        each = {kind: time / (1 if kind in single else count) for kind, time in times.items()}
        yield {"ms an image": f"{name}, {width}×{height}", **each}


def training_rows(_: Path) -> Iterator[Row]:
    """One step of fine-tuning `fast`, without reading the windows."""
    recipe = PRESETS["finetune"]
    model = edgekit.load().train().to(memory_format=torch.channels_last)
    optimizers = make_optimizers(model, recipe)
    images = torch.rand(recipe.batch, 3, *recipe.augmentation.window)
    targets = torch.rand_like(images[:, :1])

    @torch.enable_grad()
    def step(loss: Call) -> None:
        loss().backward()
        for optimizer in optimizers:
            optimizer.step()
            optimizer.zero_grad()

    calls = {
        "a step": partial(step, partial(losses.Objective(model, recipe), images, targets)),
        "on torch's layers": partial(step, lambda: losses.graded(model.logits(images), targets)),
    }
    return ratios(race(calls, seconds=3), [("a step", "on torch's layers")])


def startup_rows(folder: Path) -> Iterator[Row]:
    cv2.imwrite(str(folder / "one.jpg"), IMAGE)
    commands = {
        "python": ["-c", ""],
        "import edgekit": ["-c", "import edgekit"],
        "edgekit --help": ["-m", "edgekit", "--help"],
        "import torch": ["-c", "import torch"],
        "edgekit detect one.jpg": ["-m", "edgekit", "detect", "one.jpg", "--overwrite"],
    }
    calls = {
        k: partial(subprocess.check_output, [sys.executable, *v], cwd=folder)
        for k, v in commands.items()
    }
    return ({"process": name, "ms": time} for name, time in race(calls).items())


def gpu_calls(detectors: dict[str, Call], batch: int) -> dict[str, Call]:
    """Each detector on a batch that is already on the GPU, with its graph captured."""
    images = TENSOR.cuda().repeat(batch, 1, 1, 1)
    calls: dict[str, Call] = {name: partial(call, images) for name, call in detectors.items()}
    for call in [*calls.values()] * (CAPTURE_AT + 1):
        call()
    return calls


def gpu_times(detectors: dict[str, Call]) -> Iterator[Row]:
    for batch in GPU_BATCHES:
        times = race(gpu_calls(detectors, batch), "cuda")
        yield {"ms an image": f"batch {batch}"} | {k: t / batch for k, t in times.items()}


def gpu_detectors(folder: Path) -> dict[str, Call]:
    return {
        "nbed": edgekit.nbed,
        "nbed paper": partial(edgekit.nbed, weights=paper_weights(folder)),
        "pblite": edgekit.pblite,
        "classic": partial(edgekit.pblite, recipe="classic"),
    }


def gpu_rows(folder: Path) -> Iterator[Row]:
    plain = edgekit.load(paper_weights(folder), device="cuda").bfloat16()
    peer = torch.compile(lambda x: plain(x.bfloat16()), mode="reduce-overhead", dynamic=False)
    return gpu_times(gpu_detectors(folder) | {"paper, compiled": peer})


def accurate_rows(_: Path) -> Iterator[Row]:
    """Apart from the rest, because its backbone has to be fetched."""
    return gpu_times({"nbed accurate": partial(edgekit.nbed, weights="accurate")})


def profile_rows(folder: Path) -> Iterator[Row]:
    """The GPU kernels that each detector spends the most time in."""
    for batch in GPU_BATCHES:
        for name, call in gpu_calls(gpu_detectors(folder), batch).items():
            torch.cuda.synchronize()
            with profile(activities=[ProfilerActivity.CUDA]) as trace:
                call()
                torch.cuda.synchronize()
            for kernel in nlargest(8, trace.key_averages(), key=lambda k: k.self_device_time_total):
                yield {
                    "call": f"{name}, batch {batch}",
                    "kernel": kernel.key[:80],
                    "launches": kernel.count,
                    "µs an image": kernel.self_device_time_total / batch,
                }


def main() -> None:
    parts: dict[str, Callable[[Path], Iterator[Row]]] = {
        "peers": peer_rows,
        "sizes": size_rows,
        "interfaces": interface_rows,
        "training": training_rows,
        "startup": startup_rows,
        "memory": memory_rows,
    }
    if torch.cuda.is_available():
        parts |= {"gpu": gpu_rows, "profile": profile_rows, "accurate": accurate_rows}
    arguments = parser(__doc__)
    arguments.add_argument("bsds", type=Path, nargs="?")
    arguments.add_argument("--only", nargs="+", choices=[*parts, *RACES])
    arguments.add_argument("--photos", type=int, default=20, help="how many each runtime scores")
    options = arguments.parse_args()
    if options.bsds:
        parts |= {name: partial(runtime_rows, network, options) for name, network in RACES.items()}
    names = options.only or parts
    if not parts.keys() >= set(names):
        arguments.error("other runtimes need the folder of BSDS500")
    with tempfile.TemporaryDirectory() as folder, torch.no_grad():
        report(((name, parts[name](Path(folder))) for name in names), options.json)


if __name__ == "__main__":
    main()
