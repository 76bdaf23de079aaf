from copy import deepcopy

import pytest
import torch

from edgekit.network.backbone import FrozenHiera
from edgekit.network.numbers import Numbers
from edgekit.network.transformers import fused_hiera


@pytest.mark.parametrize(("arithmetic", "most"), [("float32", 1e-5), ("int8", 0.1)])
def test_a_fused_hiera_gives_timms_maps(seeded_backbone, launches, arithmetic, most):
    hiera = FrozenHiera("sam2_hiera_small", (0, 2, 7, 15)).eval()
    for name, parameter in hiera.named_parameters():
        if name.endswith("bias"):  # Without biases, a window's padding would hardly count.
            parameter.normal_(0, 0.3)
    image = torch.randn(1, 3, 32, 128)
    fused = fused_hiera(deepcopy(hiera), Numbers(torch.float32, arithmetic))
    for ours, exact in zip(fused(image), hiera(image), strict=True):
        assert (ours - exact).norm() < most * exact.norm()
    assert {launch.name for launch in launches} == {"attention", "conv"}
