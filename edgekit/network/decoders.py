"""The decoder: nodes that each refine one level with the next coarser one, in a given order."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from edgekit.network.blocks import Conv, resize


class PaperNode(nn.Module):
    """Two rounds of 3×3, InstanceNorm and ReLU on the two levels side by side."""

    def __init__(self, fine: int, coarse: int, width: int) -> None:
        super().__init__()
        self.conv1, self.conv2 = (
            nn.Sequential(
                nn.Conv2d(inputs, width, 3, padding=1, bias=False),
                nn.InstanceNorm2d(width),
                nn.ReLU(),
            )
            for inputs in (coarse + fine, width)
        )

    def forward(self, fine: Tensor, coarse: Tensor) -> Tensor:
        return self.conv2(self.conv1(torch.cat([resize(coarse, fine), fine], dim=1)))


class LightNode(nn.Module):
    """The coarse level is narrowed before it is resized, and added rather than concatenated.

    BatchNorm stands in for InstanceNorm, which looks at the whole image: that would leave seams
    between tiles and turn a flat image's noise into edges. At full resolution the head follows
    at once, so the node's one 3×3 comes before the sum.
    """

    def __init__(self, fine: int, coarse: int, width: int, full_resolution: bool) -> None:
        super().__init__()
        self.narrow = Conv(coarse, width, 1, norm=True)
        self.merge = Conv(fine, width, 3 if full_resolution else 1, norm=True, relu=True)
        self.refine = (
            nn.Identity() if full_resolution else Conv(width, width, 3, norm=True, relu=True)
        )

    def forward(self, fine: Tensor, coarse: Tensor) -> Tensor:
        return self.refine(self.merge(fine, self.narrow(coarse)))


def _order(kind: str, levels: int) -> list[tuple[int, int]]:
    """The (level, sweep) of each node, in the order in which they run."""
    if kind == "cascade":
        return [(level, sweep) for sweep in range(levels) for level in range(levels - sweep)]
    return [] if kind == "none" else [(level, 0) for level in reversed(range(levels))]


class Decoder(nn.Module):
    """`cascade` is the paper's triangle of nodes; `unet` and `light` go once, coarse to fine."""

    def __init__(self, kind: str, inputs: Sequence[int], widths: Sequence[int]) -> None:
        super().__init__()
        self.widths = list(inputs)
        self.levels: list[int] = []
        self.convs = nn.ModuleDict()
        for level, sweep in _order(kind, len(inputs) - 1):
            sizes = self.widths[level], self.widths[level + 1], widths[level]
            node = LightNode(*sizes, level == 0) if kind == "light" else PaperNode(*sizes)
            self.convs[f"conv{level}_{sweep}"] = node
            self.levels.append(level)
            self.widths[level] = widths[level]

    def forward(self, features: list[Tensor]) -> list[Tensor]:
        features = list(features)
        for level, node in zip(self.levels, self.convs.values(), strict=True):
            features[level] = node(features[level], features[level + 1])
        return features
