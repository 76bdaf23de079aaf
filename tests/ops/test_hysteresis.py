import numpy as np
import pytest
import torch
from scipy import ndimage

from edgekit.ops.hysteresis import hysteresis


@pytest.mark.parametrize("shape", [(1, 1), (1, 30), (40, 50)])
def test_each_threshold_gives_that_thresholds_hysteresis(shape):
    edges = torch.rand(shape) ** 2 * (torch.rand(shape) < 0.6)
    graded = hysteresis(edges[None], 0.25)[0].numpy()
    for threshold in (0.1, 0.5, 0.9, 0.99):
        contours, _ = ndimage.label(edges >= 0.25 * threshold, np.ones((3, 3)))
        expected = np.isin(contours, contours[edges.numpy() >= threshold])
        np.testing.assert_array_equal(graded >= threshold, expected)
