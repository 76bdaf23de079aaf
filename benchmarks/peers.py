"""What edgekit is timed against."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
import torch
from timm.layers import Mlp
from timm.models.metaformer import LayerNorm2dNoBias, MetaFormerBlock, SepConv, StarReLU

import edgekit
from edgekit.classical.classic import FILTER_ORIENTATIONS, FILTER_SIGMAS
from edgekit.classical.filters import filter_bank
from edgekit.network import store
from edgekit.network.config import CONFIGS
from edgekit.network.model import NBED
from edgekit.ops.halfdisc import masks


def timm_block(channels: int, ratio: int) -> torch.nn.Module:
    block = MetaFormerBlock(channels, token_mixer=SepConv, norm_layer=LayerNorm2dNoBias)
    block.mlp = Mlp(channels, ratio * channels, act_layer=StarReLU, bias=False, use_conv=True)
    return block.eval()


def mask_convolution(
    labels: np.ndarray, bins: int, radii: Sequence[int] = (5, 10, 20)
) -> np.ndarray:
    """Half-disc χ² as the pb-lite report does it: a convolution for each bin, disc and side."""
    pairs = [(pair / pair[0].sum()).astype(np.float32) for r in radii for pair in masks(r, 8)]
    result = np.zeros((len(pairs), *labels.shape), np.float32)
    for label in range(bins):
        inside = (labels == label).astype(np.float32)
        for total, pair in zip(result, pairs, strict=True):
            g, h = (cv2.filter2D(inside, -1, half) for half in pair)
            total += (g - h) ** 2 / (g + h + 1e-6)
    return result.reshape(len(radii), 8, *labels.shape) / 2


def pblite_as_written(image: np.ndarray) -> np.ndarray:
    """The pb-lite report's own method. Its k-means stops after as many rounds as edgekit's."""
    grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
    bank = np.concatenate(filter_bank(FILTER_SIGMAS, FILTER_ORIENTATIONS))
    responses = np.stack([cv2.filter2D(grey, cv2.CV_32F, f).ravel() for f in bank], axis=1)
    stop = (cv2.TERM_CRITERIA_MAX_ITER, 10, 0)
    textons = cv2.kmeans(responses, 64, None, stop, 1, cv2.KMEANS_PP_CENTERS)[1].reshape(grey.shape)
    texture = mask_convolution(textons, 64)
    brightness = mask_convolution(grey // 8, 32)
    result = texture.mean((0, 1)) * brightness.mean((0, 1)) * edgekit.canny(image, device="cpu")
    return result / result.max()


def paper_weights(folder: Path) -> Path:
    """The paper's network with random weights, which take as long as trained ones."""
    path = folder / "paper.safetensors"
    if not path.exists():
        store.save(NBED(CONFIGS["paper"]), path)
    return path
