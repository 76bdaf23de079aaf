"""The parsers that edgekit wrote give a result or an `InputError`, soon and in little memory.

Set EDGEKIT_FUZZ_ROUNDS to 50 or so for a long run. A failure's note gives its seed.
"""

import json
import os
import resource
import signal
from contextlib import contextmanager, suppress
from pathlib import Path

import cv2
import numpy as np
import pytest
from safetensors.torch import save_file

import edgekit
from edgekit.io.datasets import find_pairs
from edgekit.io.drawings import read_drawings
from edgekit.io.label_kinds import weigh
from edgekit.io.labels import read_labels, read_prediction, read_regions
from edgekit.io.weightfile import read_weights
from edgekit.system.errors import InputError, InputTypeError

ROUNDS = int(os.environ.get("EDGEKIT_FUZZ_ROUNDS", 1))
CPU_SECONDS = 5
SPARE_BYTES = 2**30

pytestmark = [
    pytest.mark.skipif(not Path("/proc/self/statm").exists(), reason="the caps need Linux"),
    pytest.mark.filterwarnings("error::RuntimeWarning"),
]


@contextmanager
def capped():
    used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    limits = resource.getrlimit(resource.RLIMIT_AS)
    handler = signal.signal(signal.SIGPROF, lambda *_: pytest.fail("it ran out of time"))
    resource.setrlimit(resource.RLIMIT_AS, (used + SPARE_BYTES, limits[1]))
    signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        resource.setrlimit(resource.RLIMIT_AS, limits)
        signal.signal(signal.SIGPROF, handler)


def fuzz(attempt, cases):
    """Both outcomes must come up, or the inputs test little."""
    refused = 0
    for seed in range(cases * ROUNDS):
        try:
            with capped():
                attempt(np.random.default_rng(seed))
        except (InputError, InputTypeError):
            refused += 1
        except BaseException as error:
            error.add_note(f"seed {seed}")
            raise
    assert 0 < refused < cases * ROUNDS


def pick(rng, choices):
    return choices[rng.integers(len(choices))]


LISTS = [
    b"a.jpg b.png\n",
    b'"a.jpg"\t"b.png"\r\n',
    b"mask,image\nb.png,a.jpg",
    b'[["a.jpg", "b.png"]]',
]
PIECES = [
    *(bytes([byte]) for byte in b"\"'\t\r\n ,;|\\/[]{}#.*\0\xff"),
    *(b"\xef\xbb\xbf", b"\\u0000", b"\\ud800", b"a.jpg", b"label", b"1e999", b"null", b"../"),
]


def test_list_files(tmp_path):
    for name in ("a.jpg", "b.png"):
        (tmp_path / name).touch()

    def attempt(rng):
        text = bytearray(pick(rng, LISTS))
        for _ in range(rng.integers(4)):
            start = rng.integers(len(text) + 1)
            repeats = pick(rng, [1] * 9 + [300, 50_000])
            text[start : start + rng.integers(3)] = pick(rng, PIECES) * repeats
        (tmp_path / "list.txt").write_bytes(text)
        for pair in find_pairs(tmp_path / "list.txt"):
            assert all(path.is_file() for path in (pair.item, *pair.labels))

    fuzz(attempt, 300)


VALUES = [None, True, -1, 0, 1, 2, 3, 16, 64, 4096, 2**70, 0.5, float("nan"), "", "x", "NBED"]


def odd_value(rng, like):
    if isinstance(like, list) and rng.random() < 0.7:
        return [pick(rng, VALUES) if rng.random() < 0.4 else item for item in like or [0]]
    return pick(rng, [*VALUES, [], [[1]], {}, {"a": 1}])


def test_weight_cards(tmp_path):
    """Format 1 has no digest, so nothing stands between a changed card and its parser."""
    tensors, card = read_weights(
        Path(__file__).parent / "data/weights-format-1.safetensors", "NBED"
    )
    image = np.eye(40, dtype=np.float32)

    def attempt(rng):
        changed = json.loads(json.dumps(card))
        fields = changed if rng.random() < 0.2 else changed["config"]
        name = pick(rng, list(fields))
        if rng.random() < 0.15:
            del fields[name]
        else:
            fields[name] = odd_value(rng, fields[name])
        text = json.dumps(changed)
        if rng.random() < 0.05:
            text = pick(rng, [text[: rng.integers(len(text))], "[" * 100_000, "1", "[]"])
        path = tmp_path / f"{rng.integers(2**60)}.safetensors"
        save_file(tensors, path, {"edgekit": text})
        try:
            assert np.isfinite(edgekit.nbed(image, weights=path, device="cpu")).all()
        finally:
            path.unlink()

    edgekit.nbed(image, device="cpu")  # Libraries and threads load outside the caps.
    fuzz(attempt, 60)


TYPES = ["?", "u1", "i1", "u2", ">u2", "i2", "i4", "u4", "i8", "u8", "f2", "f4", "f8"]
LEVELS = [1, 1, 2, 31, 127, 255, 255, 256, 65535, 2**31, 2**63, -1, 0.5, 1e-40, 1e38, 1e300]


def odd_label(rng):
    height, width = (pick(rng, [1, 2, 3, 5, 40, 70]) for _ in range(2))
    bands = pick(rng, [1, 1, 1, 3, 3, 4, 2])
    canvas = np.zeros((height, width, 4)) + pick(rng, [0, 0, 0, 1, 255])
    for _ in range(rng.integers(4)):
        centre = (int(rng.integers(width)), int(rng.integers(height)))
        colour = [float(pick(rng, LEVELS)) for _ in range(4)]
        cv2.circle(canvas, centre, int(rng.integers(30)), colour, pick(rng, [-1, 1, 3, 9]))
    if rng.random() < 0.3:
        canvas = cv2.GaussianBlur(canvas, (3, 3), 0)
    if rng.random() < 0.15:
        canvas = canvas * rng.random(canvas.shape)
    with np.errstate(all="ignore"):
        return canvas[..., :bands].astype(pick(rng, TYPES))


def test_label_rules():
    def attempt(rng):
        label = odd_label(rng)
        (drawing,) = read_drawings(label, "the label")
        if evidence := weigh(drawing):
            assert 0 <= evidence.regions <= 1
        with suppress(InputError):
            assert read_regions(label)[0].min() == 0
        with suppress(InputError):
            assert 0 <= read_prediction(label).min() <= read_prediction(label).max() <= 1
        for kind in ("regions", "lines"):
            (edges,) = read_labels(label, kind=kind)
            assert edges.shape == drawing.strength.shape
            assert 0 <= edges.min() <= edges.max() <= 1

    import scipy.ndimage  # noqa: F401

    fuzz(attempt, 400)
