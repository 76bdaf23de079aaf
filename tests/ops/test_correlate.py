import numpy as np
import pytest
import torch
from scipy import ndimage

from edgekit.ops import correlate


@pytest.mark.parametrize("separable", [False, True])
@pytest.mark.parametrize(
    ("shape", "side", "sources"),
    [
        ((1, 1, 1, 1), 1, None),
        ((2, 3, 33, 31), 7, None),
        ((1, 2, 31, 33), 3, [1, 0, 1]),
        ((2, 1, 2, 5), 31, [0, 0]),
    ],
)
def test_matches_the_definition(device, shape, side, sources, separable):
    planes = torch.randn(shape[::-1]).permute(3, 2, 1, 0)
    read = sources or range(shape[1])
    side = min(side, correlate.largest_side(torch.device(device)))
    taps = torch.randn(len(read), side, side) / side
    if separable:
        taps = side * taps[:, :, :1] * taps[:, :1]
        taps[1:2] = 0
    exact = [
        [ndimage.correlate(image[i], t, mode="nearest") for i, t in zip(read, taps, strict=True)]
        for image in planes.double().numpy()
    ]
    picked = sources and torch.tensor(sources, dtype=torch.int32, device=device)
    for form in (correlate.correlate, correlate.plain):
        result = form(planes.to(device), taps.to(device), picked)
        np.testing.assert_allclose(result.cpu(), exact, atol=1e-5)
