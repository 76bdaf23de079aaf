import pytest
import torch

from edgekit.ops import BlockWeights, MetaWeights, meta_block, metablock, runtime, tiles


def random_block(c, hidden):
    def matrix(*shape):
        return torch.randn(shape) / torch.Size(shape[1:]).numel() ** 0.5

    def star():
        return torch.tensor([0.9, -0.45]) + 0.05 * torch.randn(2)

    gains = 1 + 0.1 * torch.randn(2, c)
    mixer = matrix(2 * c, c), star(), matrix(2 * c, 1, 7, 7), matrix(c, 2 * c)
    return BlockWeights(gains[0], *mixer, gains[1], matrix(hidden, c), star(), matrix(c, hidden))


def stage(c, hidden, depth, device="cpu", dtype=torch.float32):
    blocks = [random_block(c, hidden) for _ in range(depth)]
    return MetaWeights([BlockWeights(*(t.to(device, dtype) for t in block)) for block in blocks])


def check(shape, hidden, depth, device, dtype):
    weights = stage(shape[-1], hidden, depth, device, dtype)
    assert weights.matrices is not None
    x = torch.randn(*shape[:-1], 2 * shape[-1]).to(device, dtype)[..., ::2]
    exact = metablock.plain(x.double(), [t.double() for t in weights.tensors])
    allowed = 2 * (metablock.plain(x, weights.tensors) - exact).abs().max() + 2e-5
    result = meta_block(x, weights)
    assert (result - exact).abs().max() <= allowed
    assert torch.equal(result, meta_block(x, weights))


@pytest.mark.parametrize(
    ("shape", "hidden", "depth", "half"),
    [
        ((1, 1, 1, 16), 16, 1, torch.bfloat16),
        ((1, 3, 7, 32), 64, 3, torch.float16),
        ((1, 5, 9, 48), 144, 2, torch.bfloat16),
        ((2, 9, 17, 16), 64, 2, torch.float16),
        ((1, 1, 47, 16), 32, 1, torch.bfloat16),
        ((1, 49, 1, 16), 32, 1, torch.bfloat16),
        ((1, 4, 8, 96), 384, 1, torch.bfloat16),
        ((1, 2, 3, 192), 768, 1, torch.float16),
    ],
)
def test_matches_the_plain_form(device, native_dtype, shape, hidden, depth, half):
    check(shape, hidden, depth, device, native_dtype(device, half))


@pytest.mark.parametrize("half", runtime.HALF_TYPES)
@pytest.mark.parametrize(
    "tile", [tiles.Tile(tiles.SMALL, tiles.MOST_WARPS), tiles.Tile(tiles.LARGE, 3)]
)
@pytest.mark.parametrize("size", [(7, 9), (9, 7)])
def test_each_tile_size_matches_the_plain_form(
    any_gpu, native_dtype, half, tile, size, monkeypatch
):
    monkeypatch.setattr(metablock, "tile_for", lambda x: tile)
    check((2, *size, 32), 80, 2, any_gpu, native_dtype(any_gpu, half))


def test_large_tiles_are_for_inputs_that_fill_the_gpu(gpu):
    x = torch.zeros(1, 8, 8, 16, dtype=torch.float16, device=gpu)
    enough = 2 * runtime.gpu_status(x.device).multiprocessors
    assert tiles.tile_for(x.expand(enough - 1, -1, -1, -1)).pixels == tiles.SMALL
    assert tiles.tile_for(x.expand(enough, -1, -1, -1)).pixels == tiles.LARGE
    check((enough, 8, 8, 16), 16, 1, gpu, torch.float16)


def test_channels_that_half_fill_a_panel(cpu):
    weights, x = stage(24, 72, 2), torch.randn(2, 11, 13, 24)
    assert weights.matrices is not None
    torch.testing.assert_close(
        meta_block(x, weights), metablock.plain(x, weights.tensors), atol=3e-5, rtol=1e-5
    )


def test_other_widths_and_gradients_use_the_plain_form():
    weights, x = stage(6, 10, 1), torch.randn(1, 4, 5, 6)
    assert torch.equal(meta_block(x, weights), metablock.plain(x, weights.tensors))
    x = torch.randn(1, 4, 5, 16, requires_grad=True)
    meta_block(x, stage(16, 32, 1)).square().sum().backward()
    assert x.grad.abs().min() > 0


def test_refuses_what_does_not_fit_its_weights():
    weights = stage(16, 32, 1)
    with pytest.raises(ValueError, match="16 channels"):
        meta_block(torch.zeros(1, 2, 2, 8), weights)
    with pytest.raises(TypeError, match="float64"):
        meta_block(torch.zeros(1, 2, 2, 16).double(), weights)
    with pytest.raises(ValueError, match="shape"):
        MetaWeights([random_block(16, 32), random_block(16, 64)])
