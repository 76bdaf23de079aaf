"""A checkpoint of each format opens whole, whatever has become of its preset and its teacher."""

import json
import shutil
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from safetensors.torch import load_file

import edgekit
from edgekit.network import store
from edgekit.system.errors import InputError
from edgekit.training import loop, settings
from edgekit.training.checkpoint import FORMAT_VERSION, load_checkpoint
from edgekit.training.recipes import PRESETS, Augmentation, Recipe

STORED = Path(__file__).parents[1] / "data"
#: What began each stored run. All stand at step 2.
COMMANDS = {
    1: {"preset": "pblite", "steps": 2, "batch": 1},
    2: {"preset": "pblite", "steps": 4, "batch": 1, "teacher": "fast"},
    3: {"preset": "pblite", "steps": 4, "batch": 1, "teacher": "fast"},
}
TEACHERS_MAP = "run/teacher/8207fa4333ecb259ef17ebee/c772137b5cba0b1a55063ca8.npy"
#: The mean loss of steps 3 and 4, when release 0.2.0 finishes the run of format 2.
LAST_LOSS = 0.0194923
SMALL = Recipe("fast", Augmentation((48, 48)), weights="fast", batch=2, steps=4)


@pytest.fixture
def root(tmp_path):
    for kind in ("images", "labels"):
        (tmp_path / kind).mkdir()
        Image.fromarray(np.eye(32, dtype=bool)).save(tmp_path / kind / "a.pbm")
    return tmp_path


def place_run(root, version):
    (root / TEACHERS_MAP).parent.mkdir(parents=True)
    shutil.copy(STORED / "checkpoint-teacher-map.npy", root / TEACHERS_MAP)
    shutil.copy(STORED / f"checkpoint-format-{version}.pt", root / "run/checkpoint.pt")


def train(root, **options):
    return edgekit.train(root, output=root / "run", device="cpu", **options)


def stop_at(monkeypatch, step):
    advance = loop.Run._advance

    def advance_or_stop(run, *arguments):
        if run.step == step:
            raise KeyboardInterrupt
        return advance(run, *arguments)

    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(loop.Run, "_advance", advance_or_stop)


def release_anew(monkeypatch):
    """Change what the names in a command mean, as a release may."""
    changed = replace(PRESETS["pblite"], rate=0.5, seed=7, augmentation=Augmentation((40, 40)))
    monkeypatch.setitem(PRESETS, "pblite", changed)
    monkeypatch.setattr(store, "locate", lambda name: STORED / "weights-format-1.safetensors")


def test_every_format_has_a_stored_checkpoint():
    assert list(COMMANDS) == list(range(1, FORMAT_VERSION + 1))


@pytest.mark.parametrize("version", COMMANDS)
def test_weights_optimiser_state_and_position_carry_over(root, monkeypatch, version):
    place_run(root, version)
    before = torch.load(root / "run/checkpoint.pt")
    assert before["edgekit_checkpoint"] == version
    release_anew(monkeypatch)
    monkeypatch.setattr(loop.Run, "progress", 1)  # The run saves what it loaded, and ends.
    weights = train(root, **COMMANDS[version])

    after = torch.load(root / "run/checkpoint.pt")
    assert after["edgekit_checkpoint"] == FORMAT_VERSION
    assert (after["step"], after["seconds"]) == (2, before["seconds"])
    for tensors in (after["model"], load_file(weights)):
        torch.testing.assert_close(tensors, before["model"], atol=0, rtol=0)
    for new, old in zip(after["optimizers"], before["optimizers"], strict=True):
        assert old["state"]
        torch.testing.assert_close(new["state"], old["state"], atol=0, rtol=0)
        for new_group, old_group in zip(new["param_groups"], old["param_groups"], strict=True):
            assert old_group.items() <= new_group.items()


@pytest.mark.parametrize("version", [2, 3])
def test_a_run_goes_on_as_the_release_that_began_it_would(root, monkeypatch, capsys, version):
    place_run(root, version)
    release_anew(monkeypatch)
    for _ in range(2):  # From the stored format, and from the checkpoint that this leaves.
        train(root, **COMMANDS[version])
        row = json.loads((root / "run/log.jsonl").read_text())
        assert row["step"] == 4
        assert row["loss"] == pytest.approx(LAST_LOSS, rel=1e-3)
        assert row["rate"] == pytest.approx(0.02 * 0.25 / 0.7)
    assert "Resuming the run at step 2, with its own augmentation" in capsys.readouterr().err


@pytest.mark.parametrize("version", [2, 3])
@pytest.mark.parametrize(
    "change",
    [
        {"steps": 5},
        {"rate": 0.1},
        {"preset": "finetune"},
        {"teacher": None},
        {"teacher": STORED / "weights-format-1.safetensors"},
    ],
)
def test_another_command_is_refused(root, version, change):
    place_run(root, version)
    with pytest.raises(InputError, match=f"from a run with other {next(iter(change))}"):
        train(root, **COMMANDS[version] | change)


@pytest.mark.parametrize("change", [{"steps": None}, {"teacher": "accurate"}])
def test_format_3_also_knows_the_options_and_names_that_were_given(root, change):
    place_run(root, 3)
    with pytest.raises(InputError, match=f"from a run with other {next(iter(change))}"):
        train(root, **COMMANDS[3] | change)


def test_a_changed_teacher_does_not_replace_lost_maps(root, monkeypatch):
    place_run(root, 2)
    (root / TEACHERS_MAP).unlink()
    release_anew(monkeypatch)
    with pytest.raises(InputError, match="lacks some of this run's maps"):
        train(root, **COMMANDS[2])


def test_presets_start_from_what_they_did_when_checkpoints_stored_no_name():
    starts = {name: (recipe.config, recipe.weights) for name, recipe in PRESETS.items()}
    released = {
        "finetune": ("fast", "fast"),
        "fast": ("fast", None),
        "accurate": ("accurate", None),
        "accurate-finish": ("accurate", "accurate"),
        "pblite": ("pblite", None),
        **{f"paper-{name}": ("paper", None) for name in ("bsds", "nyud", "biped")},
    }
    assert released.items() <= starts.items()


def test_a_network_of_format_2_resumes_without_the_weights_that_it_began_with(root, monkeypatch):
    monkeypatch.setitem(PRESETS, "finetune", SMALL)
    expected = load_file(edgekit.train(root, output=root / "whole", device="cpu"))
    with monkeypatch.context() as patch:
        stop_at(patch, 2)
        with pytest.raises(KeyboardInterrupt):
            train(root)
    saved = torch.load(root / "run/checkpoint.pt")
    # Release 0.2.0 took a dropout that had no effect.
    saved["identity"] = saved.pop("recipe") | {"dropout": 0.2, "teacher": None}
    saved["identity"]["data"] = saved.pop("origin")["data"]
    torch.save(saved | {"edgekit_checkpoint": 2}, root / "run/checkpoint.pt")
    release_anew(monkeypatch)
    torch.testing.assert_close(load_file(train(root, dropout=0.2)), expected, atol=0, rtol=0)


def test_fields_that_were_added_since_take_their_defaults(monkeypatch):
    @dataclass(frozen=True)
    class LaterAugmentation(Augmentation):
        shears: tuple[float, ...] = (0.0,)

    @dataclass(frozen=True)
    class LaterRecipe(Recipe):
        augmentation: LaterAugmentation
        warmup: float = 0.02

    monkeypatch.setattr(settings, "Recipe", LaterRecipe)
    recipe = settings.recipe_from(asdict(SMALL))
    assert recipe.warmup == 0.02
    assert recipe.augmentation == LaterAugmentation((48, 48))


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        ({"edgekit_checkpoint": FORMAT_VERSION + 1}, "upgrade edgekit"),
        ({"edgekit_checkpoint": 2}, "is damaged"),
        ([], "is damaged"),
    ],
)
def test_other_files_are_refused(tmp_path, contents, message):
    torch.save(contents, tmp_path / "checkpoint.pt")
    with pytest.raises(InputError, match=message):
        load_checkpoint(tmp_path / "checkpoint.pt")
