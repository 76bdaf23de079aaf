"""Pretrained models from timm, and the frozen vision transformer of `accurate`."""

from itertools import pairwise
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

STRIDE = 16


def timm_model(name: str, pretrained: bool) -> Any:
    """Build a timm model. Fetching its weights is the only use that edgekit makes of a network."""
    import timm  # Takes seconds, and the default detector has no need of it.

    try:
        return timm.create_model(name, pretrained=pretrained)
    except OSError as error:
        raise OSError(
            f"the pretrained model timm/{name} is not in the Hugging Face cache and could not be "
            f"downloaded. Run `hf download timm/{name}` on a machine with a network, copy its "
            "cache folder (~/.cache/huggingface) here, and set HF_HOME to the copy"
        ) from error


class FrozenViT(nn.Module):
    """The tokens of some of a transformer's blocks, side by side, as a map at stride 16."""

    def __init__(self, name: str, taps: tuple[int, ...]) -> None:
        super().__init__()
        vit = timm_model(name, pretrained=True)
        self.head_width: int = vit.blocks[0].attn.head_dim
        self.width: int = vit.embed_dim * len(taps)
        self.embed = vit.patch_embed.proj
        bounds = pairwise([0, *(tap + 1 for tap in taps)])
        self.runs = nn.ModuleList(nn.Sequential(*vit.blocks[first:last]) for first, last in bounds)
        grid = vit.pos_embed[:, 1:].unflatten(1, vit.patch_embed.grid_size)
        self.positions = nn.Parameter(grid.permute(0, 3, 1, 2))
        self.class_token = nn.Parameter(vit.cls_token + vit.pos_embed[:, :1])
        self.requires_grad_(False)

    def forward(self, image: Tensor) -> Tensor:
        grid = (image.shape[-2] // STRIDE, image.shape[-1] // STRIDE)
        patch = self.embed.stride[0]
        image = F.interpolate(image, (grid[0] * patch, grid[1] * patch), mode="bilinear")
        x = self.embed(image) + F.interpolate(self.positions, grid, mode="bicubic")
        x = torch.cat([self.class_token.expand(x.shape[0], -1, -1), x.flatten(2).mT], dim=1)
        tapped = []
        for run in self.runs:
            x = run(x)
            tapped.append(F.layer_norm(x[:, 1:], x.shape[-1:]))
        return torch.cat(tapped, dim=-1).unflatten(1, grid).permute(0, 3, 1, 2)
