import pytest
import torch

from edgekit.ops import pixelwise, runtime

pytestmark = pytest.mark.parametrize(
    ("size", "half"),
    [
        ((1, 1), torch.float16),
        ((16, 17), torch.bfloat16),
        ((17, 129), torch.float16),
        ((33, 7), torch.float32),
    ],
)


def dtype_for(device, half):
    return half if runtime.gpu_status(torch.empty(0, device=device).device) else torch.float32


@pytest.mark.parametrize("padding", [(1, 0), (16, 7)])
def test_prepare_matches_the_plain_form(device, size, half, padding):
    pixels = torch.randint(256, (2, *size, 3), dtype=torch.uint8).to(device).permute(0, 3, 1, 2)
    rest = [0.4, 0.5, 0.6], [0.2, 0.3, 0.25], *padding, dtype_for(device, half)
    for images in (pixels, (pixels / 255).contiguous(), pixels[:, :1].expand(-1, 3, -1, -1)):
        torch.testing.assert_close(
            pixelwise.prepare(images, *rest), pixelwise.plain_prepare(images, *rest)
        )


@pytest.mark.parametrize("channels", [24, 72])
def test_channel_norm_matches_the_plain_form(device, native_dtype, size, half, channels):
    x = (torch.randn(1, *size, channels) + 3).to(device, native_dtype(device, half))
    gain = torch.randn(channels).to(x)
    exact = pixelwise.plain_channel_norm(x.double(), gain.double())
    torch.testing.assert_close(pixelwise.channel_norm(x, gain), exact.to(x.dtype))


@pytest.mark.parametrize("power", [0, 2])
def test_sharpen_matches_the_plain_form(device, size, half, power):
    logits = (8 * torch.randn(2, 1, size[0] + 3, size[1] + 5)).to(device, dtype_for(device, half))
    logits = logits[..., 3:, 5:]
    exact = pixelwise.plain_sharpen(logits.double(), power)
    torch.testing.assert_close(pixelwise.sharpen(logits, power).double(), exact, atol=2e-6, rtol=0)
