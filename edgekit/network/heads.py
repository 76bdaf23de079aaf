"""Heads turn the decoder's levels into logits. All but the plain one are the paper's ablations."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn

from edgekit.network.blocks import Conv, resize


class PlainHead(nn.Module):
    def __init__(self, width: int, planes: int) -> None:
        super().__init__()
        self.final = Conv(width, planes, 3)

    def forward(self, levels: list[Tensor]) -> Tensor:
        return self.final(levels[0])


class Mask(nn.Module):
    """CA: a level times a one-channel sigmoid mask of itself."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.mask = nn.Sequential(Conv(width, 4, 1, relu=True), Conv(4, 1, 3), nn.Sigmoid())

    def forward(self, x: Tensor) -> Tensor:
        return x * self.mask(x)


class Aspp(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.branches = nn.ModuleList(
            nn.Conv2d(width, width, 3, padding=rate, dilation=rate, bias=False)
            for rate in (5, 7, 9, 11)
        )

    def forward(self, x: Tensor) -> Tensor:
        return torch.stack([branch(x) for branch in self.branches]).sum(0)


class CoFusion(nn.Module):
    """Weighs the levels' maps at each pixel by a softmax predicted from them."""

    def __init__(self, levels: int) -> None:
        super().__init__()
        self.weights = nn.Sequential(
            Conv(levels, 32, 3, relu=True), Conv(32, levels, 3), nn.Softmax(dim=1)
        )

    def forward(self, maps: Tensor) -> Tensor:
        return (maps * self.weights(maps)).sum(1, keepdim=True)


class SideHead(nn.Module):
    """One map from each level, as in HED, and their fusion."""

    def __init__(self, kind: str, widths: Sequence[int]) -> None:
        super().__init__()
        modules: dict[str, Callable[[int], nn.Module]] = {"ca": Mask, "aspp": Aspp}
        enhance = modules.get(kind, nn.Identity)
        self.sides = nn.ModuleList(nn.Sequential(enhance(w), Conv(w, 1, 1)) for w in widths)
        self.final = CoFusion(len(widths)) if kind == "cofusion" else Conv(len(widths), 1, 1)

    def forward(self, levels: list[Tensor]) -> Tensor:
        maps = [resize(side(x), levels[0]) for side, x in zip(self.sides, levels, strict=True)]
        return self.final(torch.cat(maps, dim=1))
