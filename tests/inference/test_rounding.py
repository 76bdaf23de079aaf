"""`auto` on a CPU: int8 where it does no harm."""

import numpy as np
import pytest
import torch

import edgekit
from edgekit.inference.precision import choose_dtype, narrow_dtypes
from edgekit.network import store

CPU = torch.device("cpu")


def change(photo, precision, **options):
    exact = edgekit.nbed(photo, precision="float32", device=CPU, **options)
    edges = edgekit.nbed(photo, precision=precision, device=CPU, **options)
    return np.abs(edges - exact).sum() / exact.sum()


@pytest.mark.parametrize(("precision", "most"), [("int8", 0.04), ("bfloat16", 0.01)])
def test_a_narrow_precision_changes_the_map_a_little(photo, precision, most):
    assert 0 < change(photo, precision) < most


def test_a_map_does_not_depend_on_its_batch(photo):
    batch = np.stack([photo // 4, photo, 255 - photo])
    together = edgekit.nbed(batch, precision="int8", device=CPU)
    assert np.array_equal(together[0], edgekit.nbed(batch[0], precision="int8", device=CPU))


def test_ordinary_weights_get_the_fastest_form():
    assert choose_dtype("auto", edgekit.load(), CPU) == [*narrow_dtypes(CPU), torch.float32][0]


def with_outlier_features(model):
    """One channel is 300 times larger, and the layers that read it make up for that."""
    location = model.encoders["location"]
    location.conv1.conv.weight[:4] *= 300
    location.conv1.conv.bias[:4] *= 300
    location.conv2.conv.weight[:, :4] /= 300
    model.decoder.convs["conv0_0"].merge.conv.weight[:, :4] /= 300


def with_outlier_hidden_units(model):
    for block in model.encoders["semantic"].stages[1]:
        block.token_mixer.dwconv.weight[:3] *= 1000
        block.token_mixer.pwconv2.weight[:, :3] /= 1000


@pytest.mark.parametrize("spoil", [with_outlier_features, with_outlier_hidden_units])
def test_weights_with_outliers_keep_their_maps(photo, tmp_path, spoil):
    model = edgekit.load().requires_grad_(False)
    spoil(model)
    path = tmp_path / "outliers.safetensors"
    store.save(model, path)
    assert change(photo, "int8", weights=path) > 0.08
    assert change(photo, "auto", weights=path) < 0.01
