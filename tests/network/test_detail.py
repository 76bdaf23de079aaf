from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from scenes import shapes
from scipy import ndimage

import edgekit
from edgekit.network import store
from edgekit.network.detail import with_every_detail

ONE_PLANE = Path(__file__).parents[1] / "data/weights-format-1.safetensors"


@pytest.fixture
def three_planes(tmp_path):
    model = edgekit.load(ONE_PLANE)
    model.head = with_every_detail(model.head)
    model.config = replace(model.config, planes=3)
    model.head.final.conv.weight.data += 0.1 * torch.randn_like(model.head.final.conv.weight)
    store.save(model, tmp_path / "three.safetensors")
    return tmp_path / "three.safetensors"


@pytest.mark.parametrize(
    ("detail", "shares"),
    [(0, (1, 0, 0)), (0.5, (0, 1, 0)), (1, (0, 0, 1)), (0.6, (0, 0.8, 0.2))],
)
def test_a_detail_blends_the_planes_logits(three_planes, detail, shares):
    images = torch.from_numpy(shapes()).permute(2, 0, 1)[None] / 255
    planes = store.load_every_detail(three_planes).logits(images)
    expected = sum(share * planes[:, [n]] for n, share in enumerate(shares))
    model = edgekit.load(three_planes, detail=detail)
    torch.testing.assert_close(model.logits(images), expected, atol=1e-4, rtol=0)
    edges = edgekit.nbed(shapes(), weights=three_planes, detail=detail, precision="float32")
    np.testing.assert_allclose(edges, model(images)[0, 0].detach(), atol=1e-4)


def test_weights_with_one_plane_refuse_another_detail_by_name():
    with pytest.raises(ValueError, match=r"format-1\.safetensors has one level of detail"):
        edgekit.nbed(shapes(), weights=ONE_PLANE, detail=1)
    with pytest.raises(ValueError, match=r"format-1\.safetensors has one level of detail"):
        edgekit.load(ONE_PLANE, detail=0)


@pytest.mark.parametrize("detail", [-0.1, 2, float("nan"), "high"])
def test_a_detail_outside_the_range_is_refused(detail):
    with pytest.raises(ValueError, match="expected a detail from 0 to 1"):
        edgekit.nbed(shapes(), detail=detail)


@pytest.mark.parametrize("width", [1, 1.5, 2, 3, 4, 5, 6, 7, 9, 12, 15])
@pytest.mark.parametrize("detail", [0.5, 1])
def test_a_pen_stroke_of_any_width_is_one_or_two_unbroken_lines(width, detail):
    y, x = np.mgrid[:128, :128]
    cover = np.clip(width / 2 + 0.5 - np.abs(np.hypot(y - 63.3, x - 64.2) - 45), 0, 1)
    lines = edgekit.nbed((245 - 230 * cover).astype(np.uint8), detail=detail, thin=True) > 0.3
    regions, _ = ndimage.label(~lines)
    assert regions[0, 0] != regions[64, 64]
    assert lines.sum() < 2 * 8 * 45  # The most pixels that two such circles have.
    if width >= 5:
        assert regions[63, 19] not in (0, regions[0, 0], regions[64, 64])


def test_the_shipped_details_draw_more_and_more(photo):
    inks = [edgekit.nbed(photo, detail=detail).sum() for detail in (0, 0.25, 0.5, 0.75, 1)]
    assert inks == sorted(inks)
    assert inks[-1] > 1.5 * inks[0]
