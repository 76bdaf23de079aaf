import pytest
import torch

from edgekit.ops import cues

pytestmark = pytest.mark.parametrize("size", [(1, 1), (5, 127), (8, 129)])


def test_opponent_matches_the_plain_form(device, size):
    pixels = torch.randint(256, (2, *size, 3), dtype=torch.uint8).to(device).permute(0, 3, 1, 2)
    matrix = torch.randn(3, 3).to(device)
    for images in (pixels, (pixels / 255).contiguous(), pixels[:, :1].expand(-1, 3, -1, -1)):
        exact = cues.plain_opponent(images, matrix.double(), 8)
        torch.testing.assert_close(cues.opponent(images, matrix, 8), exact.float())


def test_cue_labels_match_the_plain_form(device, size):
    height, width = size
    tensors = [
        1.2 * torch.rand(2, 3, height, width) - 0.1,
        0.05 * torch.randn(2, 9, 2 * height, 2 * width),
        torch.rand(32, 5) - 0.5,
    ]
    exact = cues.plain_cue_labels(*(t.double() for t in tensors), 32)
    labels = cues.cue_labels(*(t.to(device) for t in tensors), 32)
    assert (labels.cpu() != exact).sum() <= exact.numel() // 2000
