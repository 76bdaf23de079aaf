import cv2
import numpy as np
import pytest
import torch
from scipy.spatial.distance import pdist

import edgekit
from edgekit.classical import classic, clusters, filters, learned
from edgekit.ops import halfdisc_chi2


def test_two_derivatives_a_scale_lie_as_the_filter_banks_responses_do():
    image = torch.rand(40, 40)
    bank = np.concatenate(filters.filter_bank(classic.FILTER_SIGMAS, classic.FILTER_ORIENTATIONS))
    assert len(bank) == 32
    full = np.stack(
        [cv2.filter2D(image.numpy(), -1, f, borderType=cv2.BORDER_REPLICATE).ravel() for f in bank],
        1,
    )
    short = torch.stack(
        [g.flatten() for s in classic.FILTER_SIGMAS for g in filters.gradient(image, s)], 1
    )
    np.testing.assert_allclose(pdist(full[::9]), 8**0.5 * pdist(short[::9]), atol=1e-5)


def test_k_means_finds_separate_clusters_and_survives_too_few():
    truth = torch.randint(5, (30, 30))
    labels = clusters.label(torch.eye(5)[truth].permute(2, 0, 1) + 0.01 * torch.randn(5, 30, 30), 5)
    assert len(labels.unique()) == len((labels + 5 * truth).unique()) == 5
    assert clusters.label(torch.ones(2, 3, 3), 64).unique().tolist() == [0]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"bins": 256, "textons": 16, "radii": (3, 6), "orientations": 4},
        {"colors": 8, "separate_rgb": True},
    ],
)
def test_the_result_is_the_product_of_its_stages(photo, options):
    stages, settings = (
        edgekit.pblite_stages(photo, device="cpu", **options),
        classic.Options(**options),
    )
    texture = halfdisc_chi2(
        torch.tensor(stages.textons)[None], settings.textons, settings.radii, settings.orientations
    )
    np.testing.assert_allclose(stages.gradients["texture"], texture[0].mean((0, 1)), atol=1e-6)
    assert len(stages.gradients) == (4 if "colors" in options else 2)
    product = stages.canny * np.prod(list(stages.gradients.values()), axis=0)
    np.testing.assert_allclose(stages.result, product / product.max(), atol=1e-6)
    np.testing.assert_array_equal(
        stages.result, edgekit.pblite(photo, recipe="classic", device="cpu", **options)
    )


def test_options_of_the_other_recipe_are_refused(photo):
    with pytest.raises(ValueError, match="classic"):
        edgekit.pblite(photo, bins=8)
    with pytest.raises(ValueError, match="no weights"):
        edgekit.pblite(photo, recipe="classic", weights="mine.safetensors")


def test_the_learned_recipe_is_small_and_sees_colour():
    assert sum(t.numel() for t in learned.LearnedPb().state_dict().values()) < 4000
    image = np.full((80, 80, 3), (200, 76, 100), np.uint8)
    image[:, 41:] = 53, 151, 100  # Equally light.
    assert edgekit.pblite(image)[10:70, 40:42].max(1).min() > 0.3
    assert edgekit.canny(image).max() < 0.05
