"""Frozen backbones. Each gives a list of maps, whose tokens have zero mean and unit variance."""

from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from edgekit.io.weightfile import Borrowed
from edgekit.network.pretrained import timm_model

STRIDE = 16


def _runs(blocks: nn.Sequential, taps: tuple[int, ...]) -> nn.ModuleList:
    """The blocks in runs, each of which ends at a tap."""
    bounds = pairwise([0, *(tap + 1 for tap in taps)])
    return nn.ModuleList(nn.Sequential(*blocks[first:last]) for first, last in bounds)


def _standardized(tokens: Tensor) -> Tensor:
    return F.layer_norm(tokens, tokens.shape[-1:])


class Backbone(Borrowed):
    #: The channels of each map, from fine to coarse. The last has stride 16, and each before it
    #: half the stride of the next.
    widths: list[int]


class FrozenViT(Backbone):
    """The tokens of some of a transformer's blocks, side by side, as one map."""

    def __init__(self, name: str, taps: tuple[int, ...]) -> None:
        super().__init__()
        vit = timm_model(name, pretrained=True)
        self.head_width: int = vit.blocks[0].attn.head_dim
        self.widths = [vit.embed_dim * len(taps)]
        self.embed = vit.patch_embed.proj
        self.runs = _runs(vit.blocks, taps)
        grid = vit.pos_embed[:, 1:].unflatten(1, vit.patch_embed.grid_size)
        self.positions = nn.Parameter(grid.permute(0, 3, 1, 2))
        self.class_token = nn.Parameter(vit.cls_token + vit.pos_embed[:, :1])
        self.requires_grad_(False)

    def forward(self, image: Tensor) -> list[Tensor]:
        grid = (image.shape[-2] // STRIDE, image.shape[-1] // STRIDE)
        patch = self.embed.stride[0]
        image = F.interpolate(image, (grid[0] * patch, grid[1] * patch), mode="bilinear")
        x = self.embed(image) + F.interpolate(self.positions, grid, mode="bicubic")
        x = torch.cat([self.class_token.expand(x.shape[0], -1, -1), x.flatten(2).mT], dim=1)
        tapped = []
        for run in self.runs:
            x = run(x)
            tapped.append(_standardized(x[:, 1:]))
        return [torch.cat(tapped, dim=-1).unflatten(1, grid).permute(0, 3, 1, 2)]


class FrozenHiera(Backbone):
    """SAM 2.1's Hiera on the image at twice its size, which puts its stages at strides 2 to 16.

    Each stage's map holds the tokens of its tapped blocks, side by side.
    """

    def __init__(self, name: str, taps: tuple[int, ...]) -> None:
        super().__init__()
        hiera = timm_model(name, pretrained=True)
        self.embed = hiera.patch_embed.proj
        self.positions = hiera.pos_embed
        self.window_positions = hiera.pos_embed_window
        self.runs = _runs(hiera.blocks, taps)
        self.stage_of_run = [sum(tap > end for end in hiera.stage_ends) for tap in taps]
        self.widths = [0] * len(hiera.stage_ends)
        for tap, stage in zip(taps, self.stage_of_run, strict=True):
            self.widths[stage] += hiera.blocks[tap].dim_out
        self.requires_grad_(False)

    def _placed(self, x: Tensor) -> Tensor:
        height, width = x.shape[2:]
        window = self.window_positions.shape[-1]
        x = x + F.interpolate(self.positions, (height, width), mode="bicubic")
        return x + self.window_positions.tile((height // window, width // window))

    def forward(self, image: Tensor) -> list[Tensor]:
        enlarged = F.interpolate(image, scale_factor=2, mode="bilinear")
        x = self._placed(self.embed(enlarged.to(self.positions.dtype))).permute(0, 2, 3, 1)
        stages: list[list[Tensor]] = [[] for _ in self.widths]
        for run, stage in zip(self.runs, self.stage_of_run, strict=True):
            x = run(x)
            stages[stage].append(_standardized(x.to(image.dtype)))
        return [torch.cat(tapped, dim=-1).permute(0, 3, 1, 2) for tapped in stages]


class FrozenPair(Backbone):
    """A Hiera's maps, with a transformer's beside the coarsest."""

    def __init__(self, hiera: FrozenHiera, vit: FrozenViT) -> None:
        super().__init__()
        self.hiera = hiera
        self.vit = vit
        self.widths = [*hiera.widths[:-1], hiera.widths[-1] + vit.widths[0]]

    def forward(self, image: Tensor) -> list[Tensor]:
        *finer, coarsest = self.hiera(image)
        return [*finer, torch.cat([coarsest, *self.vit(image)], dim=1)]
