"""The CUDA kernels together, as the detectors run them."""

from dataclasses import replace
from functools import partial

import pytest
import torch
from ledger import Ledger

import _edgekit
import edgekit
from edgekit.cli import selfcheck
from edgekit.inference import models
from edgekit.network.config import CONFIGS
from edgekit.network.fused import FusedNBED
from edgekit.network.model import NBED
from edgekit.ops import runtime


@pytest.fixture(autouse=True)
def _fresh_models():
    """The emulated GPUs and the CPU are one device to the cache of models."""
    models._load_version.cache_clear()


@pytest.fixture
def images(photo):
    return torch.from_numpy(photo[40:74, 60:93]).permute(2, 0, 1)[None] / 255


def test_the_papers_network_keeps_its_map(gpu, images):
    narrow = {"stage_widths": (16, 32, 32), "sepconv_depths": (2, 1, 0), "attention_depth": 1}
    model = NBED(replace(CONFIGS["paper"], **narrow)).eval().requires_grad_(False)
    exact = model(images)
    edges = FusedNBED(model.to(gpu), torch.float16)(images.to(gpu))
    assert exact.std() > 0.02
    assert (edges.cpu() - exact).abs().mean() < 0.05 * exact.std()


def test_a_frozen_transformer_takes_16_bit_images(gpu, images, seeded_backbone):
    model = NBED(replace(CONFIGS["accurate"], backbone_taps=(0,))).eval().requires_grad_(False)
    images = images[..., :16, :16]
    exact = model(images)
    edges = FusedNBED(model.to(gpu), torch.float16)(images.to(gpu))
    torch.testing.assert_close(edges.cpu(), exact, atol=2e-3, rtol=0)


@pytest.mark.parametrize(("name", "most_launches"), [("nbed", 45), ("pblite", 40)])
def test_a_default_call_gives_the_cpus_map_in_few_launches(
    any_gpu, images, name, most_launches, monkeypatch
):
    detector = partial(getattr(edgekit, name), images.to(any_gpu))
    detector()
    before = _edgekit.cuda_launches()
    with Ledger() as ledger:
        edges = detector()
    own_launches = _edgekit.cuda_launches() - before
    assert len(ledger.launches) < own_launches
    assert len(ledger.launches) + own_launches <= most_launches, (own_launches, ledger.launches)
    assert ledger.host_copies == []

    models._load_version.cache_clear()
    monkeypatch.setattr(runtime, "instruction_set", runtime.INSTRUCTION_SETS[0])
    exact = getattr(edgekit, name)(images, **{"precision": "float32"} if name == "nbed" else {})
    assert exact.max() > 0.3
    assert ((edges.cpu() - exact).abs() > 0.01).float().mean() < 0.005


def test_the_self_check_reaches_every_kernel(gpu, launches, monkeypatch):
    findings = selfcheck.check(torch.empty(0, device=gpu).device)
    models._load_version.cache_clear()
    monkeypatch.setattr(runtime, "instruction_set", runtime.INSTRUCTION_SETS[-1])
    findings += selfcheck.check(torch.device("cpu"))
    launches += findings  # The check has an observer of its own.
    assert [str(finding) for finding in findings if not finding.passed] == []
    assert {finding.kernel for finding in findings} == set(runtime.OP_NAMES)
