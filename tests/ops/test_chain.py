"""The CUDA kernels together, as a 16-bit network runs them."""

from dataclasses import replace

import pytest
import torch

import edgekit
from edgekit.network.config import CONFIGS
from edgekit.network.fused import FusedNBED
from edgekit.network.model import NBED


@pytest.mark.parametrize(("name", "dtype"), [("fast", torch.bfloat16), ("paper", torch.float16)])
def test_a_network_keeps_its_map(gpu, photo, name, dtype):
    narrow = {"stage_widths": (16, 32, 32), "sepconv_depths": (2, 1, 0), "attention_depth": 1}
    model = edgekit.load() if name == "fast" else NBED(replace(CONFIGS[name], **narrow)).eval()
    model = model.to(gpu).requires_grad_(False)
    images = torch.from_numpy(photo[40:74, 60:93]).permute(2, 0, 1)[None].to(gpu) / 255
    exact = model(images)
    fused = FusedNBED(model, dtype)
    assert exact.std() > 0.02
    assert (fused(images) - exact).abs().mean() < 0.05 * exact.std()
