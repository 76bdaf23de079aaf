"""Encoders, which turn a normalised image into features from fine to coarse."""

from collections.abc import Sequence
from itertools import pairwise

import torch.nn.functional as F
from torch import Tensor, nn

from edgekit.network.backbone import FrozenHiera, FrozenPair, FrozenViT
from edgekit.network.blocks import Attention, ChannelNorm, Conv, MetaBlock, SepConv, Stage
from edgekit.network.config import Config
from edgekit.network.pretrained import timm_model


class Encoder(nn.Module):
    """Takes the image and, if they are known already, its frozen backbone's maps."""

    widths: Sequence[int]


class LocationEncoder(Encoder):
    """Two shallow convolutions that keep where an edge is: strides 1 and 2."""

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.widths = fine, coarse = config.location_widths
        self.conv1 = Conv(3, fine, 3, relu=True)
        self.conv2 = Conv(fine, coarse, 3, stride=2, relu=True)

    def forward(self, image: Tensor, _: Sequence[Tensor] = ()) -> list[Tensor]:
        fine = self.conv1(image)
        return [fine, self.conv2(fine)]


def _stem(width: int) -> nn.Sequential:
    return nn.Sequential(Conv(3, width, 7, stride=4, padding=2), ChannelNorm(width))


def _downsample(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(ChannelNorm(inputs), Conv(inputs, outputs, 3, stride=2))


def _stages(config: Config) -> nn.ModuleList:
    ratio = config.mlp_ratio
    last = config.stage_widths[-1]
    stages = [
        Stage(*(MetaBlock(width, ratio, SepConv(width)) for _ in range(depth)))
        for width, depth in zip(config.stage_widths, config.sepconv_depths, strict=True)
    ]
    for _ in range(config.attention_depth):
        stages[-1].append(MetaBlock(last, ratio, Attention(last, config.attention_pool)))
    return nn.ModuleList(stages)


class SemanticEncoder(Encoder):
    """CAFormer's first three stages, which tell what is a boundary: strides 4, 8 and 16."""

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.widths = first, second, third = config.stage_widths
        self.entries = nn.ModuleList(
            [_stem(first), _downsample(first, second), _downsample(second, third)]
        )
        self.stages = _stages(config)

    def forward(self, x: Tensor, _: Sequence[Tensor] = ()) -> list[Tensor]:
        features = []
        for entry, stage in zip(self.entries, self.stages, strict=True):
            x = stage(entry(x))
            features.append(x)
        return features


class BackboneEncoder(Encoder):
    """A semantic encoder whose stride-16 stage reads a frozen transformer.

    A token knows where in its patch a boundary runs, which interpolation would blur, so each one
    is also unfolded into 2×2 cells of the stride-8 stage. Training sets the dropout: the tokens are
    rich enough for the layers after them to learn a few hundred photos by heart.
    """

    def __init__(self, config: Config, backbone: FrozenViT) -> None:
        super().__init__()
        self.widths = first, second, third = config.stage_widths
        self.backbone = backbone
        self.dropout = nn.Dropout2d(0)
        self.entries = nn.ModuleList(
            [_stem(first), _downsample(first, second), Conv(backbone.widths[0], third, 1)]
        )
        self.stages = _stages(config)
        self.unfold = Conv(third, 4 * second, 1)

    def forward(self, image: Tensor, frozen: Sequence[Tensor] = ()) -> list[Tensor]:
        (tokens,) = frozen or self.backbone(image)
        coarse = self.stages[2](self.entries[2](self.dropout(tokens)))
        fine = self.stages[0](self.entries[0](image))
        middle = self.stages[1](self.entries[1](fine) + F.pixel_shuffle(self.unfold(coarse), 2))
        return [fine, middle, coarse]


class HieraEncoder(Encoder):
    """Both encoders in one, since a Hiera's maps reach down to the location encoder's stride 2.

    From coarse to fine, a level is the backbone's map plus the coarser level, unfolded.
    """

    def __init__(self, config: Config, backbone: FrozenPair) -> None:
        super().__init__()
        self.widths = (*config.location_widths, *config.stage_widths)
        read = self.widths[1:]
        self.backbone = backbone
        self.dropout = nn.Dropout2d(0)
        self.location = LocationEncoder(config)
        self.entries = nn.ModuleList(
            Conv(inputs, width, 1) for inputs, width in zip(backbone.widths, read, strict=True)
        )
        self.unfolds = nn.ModuleList(Conv(coarse, 4 * fine, 1) for fine, coarse in pairwise(read))
        self.stages = _stages(config)

    def forward(self, image: Tensor, frozen: Sequence[Tensor] = ()) -> list[Tensor]:
        maps = frozen or self.backbone(image)
        levels = [entry(self.dropout(x)) for entry, x in zip(self.entries, maps, strict=True)]
        for finer in reversed(range(len(self.stages))):
            levels[finer + 1] = self.stages[finer](levels[finer + 1])
            unfolded = F.pixel_shuffle(self.unfolds[finer](levels[finer + 1]), 2)
            levels[finer] = levels[finer] + unfolded
        full, half = self.location(image)
        return [full, half + levels[0], *levels[1:]]


class VGGEncoder(Encoder):
    """VGG16's five stages, for the paper's ablation."""

    widths = (64, 128, 256, 512, 512)

    def __init__(self) -> None:
        super().__init__()
        self.features = timm_model("vgg16", pretrained=False).features[:-1]

    def forward(self, x: Tensor, _: Sequence[Tensor] = ()) -> list[Tensor]:
        features = []
        for layer in self.features:
            if isinstance(layer, nn.MaxPool2d):
                features.append(x)
            x = layer(x)
        return [*features, x]


def make_encoders(config: Config) -> dict[str, Encoder]:
    encoders: dict[str, Encoder] = {}
    if config.backbone:
        vit = FrozenViT(config.backbone, config.backbone_taps)
        if config.hiera:
            pair = FrozenPair(FrozenHiera(config.hiera, config.hiera_taps), vit)
            return {"semantic": HieraEncoder(config, pair)}
        return {"location": LocationEncoder(config), "semantic": BackboneEncoder(config, vit)}
    if config.encoder == "vgg16":
        return {"semantic": VGGEncoder()}
    if config.encoder != "semantic":
        encoders["location"] = LocationEncoder(config)
    if config.encoder != "location":
        encoders["semantic"] = SemanticEncoder(config)
    return encoders
