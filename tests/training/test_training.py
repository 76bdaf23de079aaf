import errno
import json
import re
import resource
import subprocess
import sys
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import torch
from PIL import Image
from safetensors.torch import load_file

import edgekit
from edgekit.network.config import CONFIGS
from edgekit.network.model import NBED
from edgekit.system import progress
from edgekit.system.errors import InputError
from edgekit.training import augment, loop, losses, synthetic
from edgekit.training.checkpoint import load_checkpoint
from edgekit.training.data import Example
from edgekit.training.optimizers import make_optimizers, rate_factor
from edgekit.training.ranks import Ranks
from edgekit.training.recipes import PRESETS, Augmentation
from edgekit.training.teaching import teach

SMALL = replace(PRESETS["finetune"], augmentation=Augmentation((48, 48)), batch=2, steps=6)


@pytest.fixture
def data(tmp_path):
    rng = np.random.default_rng(0)
    for kind in ("images", "labels"):
        (tmp_path / kind).mkdir()
    for number in range(4):
        image, label = synthetic._regions((64, 64), rng)
        Image.fromarray((image * 255).astype(np.uint8)).save(tmp_path / f"images/{number}.png")
        Image.fromarray(label > 0).save(tmp_path / f"labels/{number}.png")
    return tmp_path


def log(folder):
    return [json.loads(line) for line in (folder / "log.jsonl").read_text().splitlines()]


def fail_at(monkeypatch, step, failure):
    advance = loop.Run._advance
    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(
        loop.Run, "_advance", lambda run, *a: failure(run) if run.step == step else advance(run, *a)
    )


def test_a_stopped_run_resumes_to_the_same_bits(data, monkeypatch):
    def train(name, **changes):
        return edgekit.train(data, output=data / name, preset=SMALL, device="cpu", **changes)

    expected = load_file(train("whole"))
    with monkeypatch.context() as patch:
        fail_at(patch, 3, lambda run: sys.exit())
        with pytest.raises(SystemExit):
            train("stopped")
    assert load_checkpoint(data / "stopped/checkpoint.pt").step == 3
    with pytest.raises(ValueError, match="other seed"):
        train("stopped", seed=1)
    torch.testing.assert_close(load_file(train("stopped")), expected, atol=0, rtol=0)
    Image.new("L", (64, 64)).save(data / "labels/0.png")
    with pytest.raises(ValueError, match="other data"):
        train("stopped")
    (data / "whole/checkpoint.pt").unlink()
    with pytest.raises(ValueError, match="from another run"):
        train("whole")


def test_dropout_acts_resumes_and_leaves_the_callers_random_stream(
    data, monkeypatch, seeded_backbone
):
    def train(name, dropout):
        options = {"weights": "accurate", "steps": 2, "dropout": dropout, "device": "cpu"}
        return load_file(edgekit.train(data, output=data / name, preset=SMALL, **options))

    stream, expected = torch.get_rng_state(), train("whole", 0.5)
    assert torch.equal(torch.get_rng_state(), stream)
    torch.manual_seed(1)
    with monkeypatch.context() as patch:
        fail_at(patch, 1, lambda run: sys.exit())
        with pytest.raises(SystemExit):
            train("stopped", 0.5)
    torch.testing.assert_close(train("stopped", 0.5), expected, atol=0, rtol=0)
    key = "encoders.semantic.entries.2.conv.weight"
    assert not torch.equal(train("none", 0)[key], expected[key])


def test_a_teacher_averages_its_scales_and_keeps_each_choice_apart(data):
    example, maps = Example(data / "images/0.png"), []
    for scales in [(1,), (1.5,), (1, 1.5)]:
        teach([example], "fast", scales, data / "maps", Ranks(torch.device("cpu")))
        maps.append(np.load(example.taught).astype(float))
    one, larger, both = (6 * target / (1 + 5 * target) for target in maps)
    assert np.abs(one - larger).max() > 0.05
    np.testing.assert_allclose(both, (one + larger) / 2, atol=1e-3)


@pytest.mark.parametrize(
    "change", [{"dropout": 1}, {"teacher_scales": (0,)}, {"steps": 0}, {"loss": "l2"}, {"seed": -1}]
)
def test_bad_settings_are_refused(data, change):
    with pytest.raises(ValueError, match="expected"):
        edgekit.train(data, output=data / "run", **change)


@pytest.mark.parametrize(
    ("options", "name"),
    [
        ({"dropout": 0.2}, "dropout"),
        ({"dropout": 0.2, "preset": "pblite"}, "dropout"),
        ({"dropout": 0.2, "preset": "accurate", "config": "fast"}, "dropout"),
        ({"weights": "fast", "config": "paper-unet"}, "config"),
        ({"pretrained": "vgg16.tv_in1k"}, "pretrained"),
        ({"balance": 1.3}, "balance"),
        ({"steps": 5, "minutes": 1}, "steps"),
        ({"steps": 5, "passes": 1}, "passes"),
        ({"teacher_scales": (1, 2)}, "teacher_scales"),
        ({"teacher_share": 0.5}, "teacher_share"),
    ],
)
def test_an_option_that_cannot_apply_is_refused(data, options, name):
    with pytest.raises(InputError, match=f"^{name} cannot apply here"):
        edgekit.train(data, output=data / "run", **options)
    assert not (data / "run").exists()


def test_a_budget_that_is_given_replaces_the_presets(data):
    edgekit.train(data, output=data / "run", preset=SMALL, passes=np.int64(1))
    assert load_checkpoint(data / "run/checkpoint.pt").step == 2


def test_a_full_disk_is_named_and_the_run_resumes(data, monkeypatch):
    advance = loop.Run._advance
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)

    def fill_the_disk(run, *arguments):
        if run.step == 2:
            with run.log.open("a") as file:
                file.write('{"step": 2, "sec')
            resource.setrlimit(resource.RLIMIT_FSIZE, (2**20, limits[1]))
        return advance(run, *arguments)

    with monkeypatch.context() as patch:
        patch.setattr(loop, "CHECKPOINT_SECONDS", 0)
        patch.setattr(loop.Run, "_advance", fill_the_disk)
        try:
            with pytest.raises(OSError, match=r"cannot write to .*run.*repeat the") as caught:
                edgekit.train(data, output=data / "run", preset=SMALL)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert caught.value.errno == errno.EFBIG
    assert {path.name for path in (data / "run").iterdir()} == {"checkpoint.pt", "log.jsonl"}
    assert load_checkpoint(data / "run/checkpoint.pt").step == 2
    edgekit.train(data, output=data / "run", preset=SMALL)
    assert [row["step"] for row in log(data / "run")] == [6]


def test_with_no_terminal_a_run_prints_a_line_at_times(data, monkeypatch, capsys):
    def steps_printed(name):
        edgekit.train(data, output=data / name, preset=SMALL, steps=3)
        return re.findall(r"%, step (\d), loss", capsys.readouterr().err)

    assert steps_printed("quick") == ["1", "3"]
    monkeypatch.setattr(progress, "LINE_SECONDS", 0)
    assert steps_printed("slow") == ["1", "2", "3"]


def test_a_clusters_variables_do_not_pass_for_torchrun(data, monkeypatch):
    for name, value in {"WORLD_SIZE": "4", "RANK": "3", "LOCAL_RANK": "1"}.items():
        monkeypatch.setenv(name, value)
    assert edgekit.train(data, output=data / "run", preset=SMALL, steps=1).exists()


def test_nan_stops_the_run_and_leaves_the_last_good_checkpoint(data, monkeypatch):
    fail_at(monkeypatch, 2, lambda run: torch.tensor(torch.nan))
    with pytest.raises(FloatingPointError, match="step 2"):
        edgekit.train(data, output=data / "run", preset=SMALL)
    saved = load_checkpoint(data / "run/checkpoint.pt")
    assert saved.step == 2
    assert all(tensor.isfinite().all() for tensor in saved.model.values())
    assert not (data / "run/weights.safetensors").exists()


def test_bad_files_are_all_named_before_training(data):
    Image.new("L", (10, 10)).save(data / "labels/1.png")
    Image.new("L", (64, 64), 255).save(data / "labels/2.png")
    (data / "images/3.png").write_text("no image")
    with pytest.raises(
        ValueError, match=r"1\.png is 10×10.*2\.png: most of it.*3\.png: not an image"
    ):
        edgekit.train(data, output=data / "run")
    assert not (data / "run").exists()


def test_fine_tuning_learns_another_task(tmp_path):
    """Only the red shapes' outlines count; the shipped weights draw the others too."""
    rng, (y, x) = np.random.default_rng(0), np.mgrid[:96, :96]
    for split, number in [("train", n) for n in range(12)] + [("val", n) for n in range(4)]:
        image = np.full((96, 96, 3), 110, np.uint8)
        for colour in [(40, 220, 60), (20, 20, 160), (250, 250, 250), (220, 40, 40)]:
            disc = np.hypot(x - rng.uniform(10, 86), y - rng.uniform(10, 86)) < rng.uniform(12, 22)
            image[disc] = colour
        label = (disc != np.roll(disc, -1, 0)) | (disc != np.roll(disc, -1, 1))
        for kind, array in (("images", image), ("labels", label)):
            (tmp_path / kind / split).mkdir(parents=True, exist_ok=True)
            Image.fromarray(array).save(tmp_path / kind / split / f"{number}.png")

    def ods(weights):
        detector = partial(edgekit.nbed, weights=weights, thin=True)
        return edgekit.evaluate(tmp_path, split="val", detector=detector, tolerance=0.015).ods

    recipe = replace(SMALL, augmentation=Augmentation((64, 64)), batch=4, steps=80, rate=3e-3)
    tuned = edgekit.train(tmp_path, output=tmp_path / "run", preset=recipe, validation=tmp_path)
    assert ods(tuned) > max(ods("fast") + 0.1, 0.8)
    assert sum("ods" in row for row in log(tmp_path / "run")) == loop.VALIDATIONS


def test_a_teacher_alone_trains_a_student_within_a_budget_of_minutes(data):
    options = {"teacher": "fast", "unlabelled": data / "images", "config": "fast", "minutes": 0.02}
    weights = edgekit.train(
        None, output=data / "run", preset=SMALL, mixed_precision=True, **options
    )
    assert len(list((data / "run/teacher").rglob("*.npy"))) == 4
    assert log(data / "run")[-1]["seconds"] >= 1.2
    assert edgekit.nbed(data / "images/0.png", weights=weights).shape == (64, 64)


def test_pblite_fits_on_a_users_folder(data, monkeypatch):
    monkeypatch.setattr(loop, "LOG_STEPS", 20)
    recipe = replace(PRESETS["pblite"], augmentation=Augmentation((64, 64)), batch=2, steps=80)
    weights = edgekit.train(data / "images", data / "labels", output=data / "run", preset=recipe)
    detector = partial(edgekit.pblite, weights=weights)
    assert edgekit.evaluate(data, detector=detector, tolerance=0.02).ods > 0.7


def test_two_processes_train_one_model(data):
    launcher = "-m torch.distributed.run --standalone --local-addr=127.0.0.1 --nproc-per-node=2"
    command = [
        sys.executable,
        *launcher.split(),
        "-m",
        "edgekit",
        "train",
        data,
        "-o",
        data / "two",
    ]
    options = {"preset": "pblite", "steps": 3, "batch": 2, "device": "cpu"}
    subprocess.run([*command, *(f"--{k}={v}" for k, v in options.items())], check=True, timeout=300)
    edgekit.train(data, output=data / "one", **options)
    assert log(data / "two")[-1]["loss"] == pytest.approx(log(data / "one")[-1]["loss"], rel=1e-3)


@pytest.mark.parametrize("name", [name for name in CONFIGS if name.startswith("paper")])
def test_each_ablation_learns(name):
    narrow = {"stage_widths": (16, 32, 32), "sepconv_depths": (1, 1, 0), "attention_depth": 1}
    model = NBED(replace(CONFIGS[name], **narrow, decoder_widths=(8, 8, 16, 16)))
    recipe = replace(PRESETS["paper-bsds"], pretrained=None, rate=3e-4 if "vgg" in name else 5e-3)
    (optimizer,), images, targets = (
        make_optimizers(model, recipe),
        torch.zeros(1, 3, 32, 32),
        torch.zeros(1, 1, 32, 32),
    )
    images[..., 14:], targets[..., 13] = 1, 1
    history = []
    for _ in range(20):
        history.append(losses.balanced(model.logits(images), targets, 1.1))
        optimizer.zero_grad()
        history[-1].backward()
        optimizer.step()
    assert all(p.grad is not None for p in model.parameters())
    assert history[-1] < 0.7 * history[0]


def test_the_papers_loss_groups_and_schedule():
    target = torch.tensor([1, 0.4, 0.2, 0, 0, 0, -1]).view(1, 1, 1, 7)
    expected = np.log(2) * (2 * 3 / 5 + 3 * 1.1 * 2 / 5)
    assert losses.balanced(torch.zeros_like(target), target, 1.1).item() == pytest.approx(expected)
    model = NBED(replace(CONFIGS["paper"], sepconv_depths=(1, 1, 0), attention_depth=1))
    (optimizer,) = make_optimizers(model, PRESETS["paper-nyud"])
    groups = sorted((round(g["lr"], 8), g["weight_decay"]) for g in optimizer.param_groups)
    assert groups == [(1e-5, 5e-4), (2e-5, 0), (1e-4, 5e-4), (2e-4, 0)]
    rates = [rate_factor("steps", (epoch + 0.5) / 6) for epoch in range(6)]
    assert rates == pytest.approx([1, 1, 1, 0.1, 0.01, 0.01])


def test_a_teachers_map_is_the_optimum_of_its_target():
    logits = torch.linspace(-5, 5, 11, requires_grad=True)
    losses.graded(logits, losses.graded_target(logits.detach().sigmoid())).backward()
    assert logits.grad.abs().max() < 1e-6


@pytest.mark.parametrize("preset", PRESETS)
def test_labels_stay_on_their_boundary_through_any_warp(preset):
    plan, rng = PRESETS[preset].augmentation, np.random.default_rng(0)
    y, x = np.mgrid[:200, :240].astype(np.float32)
    image = np.dstack([x, y, x])
    label = (x + 0.5) + 2 * (y + 0.5)  # What lies half a pixel right of and below each pixel.
    for _ in range(8):
        window, target = augment.cut(image, [(label, 0.5, 1.0)], plan, rng, 0.5, smooth=True)
        assert target.shape == window.shape[:2] == plan.window
        plane = window[..., 0] + 2 * window[..., 1]
        between = (plane[1:, 1:] + plane[:-1, :-1]) / 2
        assert np.median(np.abs(target[:-1, :-1] - between)[target[:-1, :-1] >= 0]) < 0.15
