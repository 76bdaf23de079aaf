import math

import pytest
import torch
import torch.nn.functional as F

from edgekit.ops import pyramid

SIZES = [(1, 1), (2, 17), (9, 70), (67, 31)]


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("dtype", [torch.uint8, torch.float32])
def test_halve_and_roughness_match_their_plain_forms(device, size, dtype):
    planar = torch.rand(2, 3, *size, device=device)
    planar = (256 * planar).byte() if dtype == torch.uint8 else planar
    packed = planar.contiguous(memory_format=torch.channels_last)
    for pixels in (planar, packed, planar.mT, planar[:, :1].expand(-1, 3, -1, -1)):
        torch.testing.assert_close(pyramid.halve(pixels), pyramid.plain_halve(pixels))
        torch.testing.assert_close(pyramid.roughness(pixels), pyramid.plain_roughness(pixels))


def check_join(*arguments):
    exact = pyramid.plain_join(*(a.double() if torch.is_tensor(a) else a for a in arguments))
    assert (pyramid.join(*arguments) - exact).abs().max() < 2e-3


@pytest.mark.parametrize("size", SIZES)
def test_join_matches_its_plain_form(device, size):
    def maps(divisor):
        return torch.rand(2, *(math.ceil(side / divisor) for side in size), device=device) ** 3

    check_join(maps(2), maps(1), maps(2 * pyramid.CELL), list(size), [0.5, 0.5], 0.7, 0.8)
    check_join(maps(3.1), None, None, list(size), [0.33, 0.31], 1, 0)
    check_join(maps(1), None, None, list(size), [1, 0.97], 1, 0)


@pytest.mark.parametrize("factor", [2, 3, 8, 16])
def test_a_line_stays_thin_strong_and_in_its_place(device, factor):
    coarse = torch.zeros(1, 4, 12, device=device)
    coarse[..., 5] = 0.8
    size = [4 * factor, 12 * factor]
    row = pyramid.join(coarse, None, None, size, [1 / factor] * 2, 1, 0)[0, factor]
    assert row.argmax() == 6 * factor - 1
    assert row.max() == pytest.approx(0.8)
    assert row.sum() < 2 * 0.8


def test_a_sharp_fine_line_draws_the_coarse_one_onto_itself(device):
    coarse = F.pad(torch.tensor([0.3, 0.9, 0.3], device=device), (4, 5)).expand(1, 8, 12)
    fine = torch.zeros(1, 16, 24, device=device)
    fine[..., 12] = 0.4
    sharp = torch.ones(1, 1, 2, device=device)
    row = pyramid.join(coarse, fine, sharp, [16, 24], [0.5, 0.5], 1, 1)[0, 8]
    assert row.argmax() == 12
    assert row.max() > 0.55
    assert (row > 0.3).sum() <= 2


def test_at_no_weight_the_join_is_the_fine_map(device):
    coarse, fine, sharp = (torch.rand(1, side, side, device=device) for side in (8, 16, 1))
    assert torch.equal(pyramid.join(coarse, fine, sharp, [16, 16], [0.5, 0.5], 0, 0.3), fine)
