import pytest
import torch

from edgekit.ops import pixelwise

SIZES = [(1, 1), (16, 17), (17, 50), (33, 7)]


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("padding", [(1, 0), (16, 7)])
def test_prepare_matches_the_plain_form(cpu, size, padding):
    pixels = torch.randint(256, (2, *size, 3), dtype=torch.uint8).permute(0, 3, 1, 2)
    rest = [0.4, 0.5, 0.6], [0.2, 0.3, 0.25], *padding
    for images in (pixels, (pixels / 255).contiguous(), pixels[:, :1].expand(-1, 3, -1, -1)):
        torch.testing.assert_close(
            pixelwise.prepare(images, *rest), pixelwise.plain_prepare(images, *rest)
        )


@pytest.mark.parametrize("size", SIZES)
def test_channel_norm_matches_the_plain_form(cpu, size):
    x, gain = torch.randn(2, *size, 24) + 3, torch.randn(24)
    torch.testing.assert_close(
        pixelwise.channel_norm(x, gain), pixelwise.plain_channel_norm(x, gain)
    )


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("power", [0, 2])
def test_sharpen_matches_the_plain_form(cpu, size, power):
    logits = (8 * torch.randn(2, 1, size[0] + 3, size[1] + 5))[..., 3:, 5:]
    exact = pixelwise.plain_sharpen(logits.double(), power)
    torch.testing.assert_close(pixelwise.sharpen(logits, power).double(), exact, atol=2e-6, rtol=0)
