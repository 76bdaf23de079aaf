"""Seeded k-means on a sample of pixels."""

import numpy as np
import torch
from torch import Tensor

from edgekit.ops.nearest import nearest


def _spread_out(points: np.ndarray, clusters: int, rng: np.random.Generator) -> np.ndarray:
    """k-means++: each centre is drawn in proportion to its squared distance from those before."""
    chosen = [0]
    distances = np.full(points.shape[1], np.inf, np.float32)
    for draw in rng.random(clusters - 1):
        np.minimum(distances, np.square(points - points[:, chosen[-1], None]).sum(0), out=distances)
        running = distances.cumsum()
        chosen.append(int(running[:-1].searchsorted(draw * running[-1])))
    return np.ascontiguousarray(points[:, chosen].T)


def fit(points: Tensor, clusters: int, sample: int = 4096, rounds: int = 10) -> Tensor:
    """K×D centres for D×N points. The same points give the same centres."""
    rng = np.random.default_rng(0)
    picked = points[:, torch.from_numpy(rng.integers(points.shape[1], size=sample))].cpu()
    values = picked.numpy()
    centres = _spread_out(values[:, : sample // 2], clusters, rng)
    for _ in range(rounds):
        labels = nearest(picked, torch.from_numpy(centres)).numpy()
        sizes = np.bincount(labels, minlength=clusters)[:, None]
        sums = np.stack([np.bincount(labels, row, clusters) for row in values], axis=1)
        np.divide(sums, sizes, out=centres, where=sizes > 0)
    return torch.from_numpy(centres).to(points.device)


def label(planes: Tensor, clusters: int) -> Tensor:
    """Cluster the pixels of D×H×W planes, and give each its cluster's number."""
    points = planes.flatten(1)
    return nearest(points, fit(points, clusters)).view(planes.shape[1:])
