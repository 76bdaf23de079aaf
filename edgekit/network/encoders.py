"""Encoders. Each returns its features from fine to coarse and lists their `widths`."""

import torch.nn.functional as F
from torch import Tensor, nn

from edgekit.network.backbone import FrozenViT, timm_model
from edgekit.network.blocks import Attention, ChannelNorm, Conv, MetaBlock, SepConv, Stage
from edgekit.network.config import Config


class LocationEncoder(nn.Module):
    """Two shallow convolutions that keep where an edge is: strides 1 and 2."""

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.widths = fine, coarse = config.location_widths
        self.conv1 = Conv(3, fine, 3, relu=True)
        self.conv2 = Conv(fine, coarse, 3, stride=2, relu=True)

    def forward(self, image: Tensor) -> list[Tensor]:
        fine = self.conv1(image)
        return [fine, self.conv2(fine)]


def _stem(width: int) -> nn.Sequential:
    return nn.Sequential(Conv(3, width, 7, stride=4, padding=2), ChannelNorm(width))


def _downsample(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(ChannelNorm(inputs), Conv(inputs, outputs, 3, stride=2))


def _stages(config: Config) -> nn.ModuleList:
    ratio, last = config.mlp_ratio, config.stage_widths[-1]
    stages = [
        Stage(*(MetaBlock(width, ratio, SepConv(width)) for _ in range(depth)))
        for width, depth in zip(config.stage_widths, config.sepconv_depths, strict=True)
    ]
    for _ in range(config.attention_depth):
        stages[-1].append(MetaBlock(last, ratio, Attention(last, config.attention_pool)))
    return nn.ModuleList(stages)


class SemanticEncoder(nn.Module):
    """CAFormer's first three stages, which tell what is a boundary: strides 4, 8 and 16."""

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.widths = first, second, third = config.stage_widths
        self.entries = nn.ModuleList(
            [_stem(first), _downsample(first, second), _downsample(second, third)]
        )
        self.stages = _stages(config)

    def forward(self, x: Tensor) -> list[Tensor]:
        features = []
        for entry, stage in zip(self.entries, self.stages, strict=True):
            x = stage(entry(x))
            features.append(x)
        return features


class BackboneEncoder(nn.Module):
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
            [_stem(first), _downsample(first, second), Conv(backbone.width, third, 1)]
        )
        self.stages = _stages(config)
        self.unfold = Conv(third, 4 * second, 1)

    def forward(self, image: Tensor) -> list[Tensor]:
        coarse = self.stages[2](self.entries[2](self.dropout(self.backbone(image))))
        fine = self.stages[0](self.entries[0](image))
        middle = self.stages[1](self.entries[1](fine) + F.pixel_shuffle(self.unfold(coarse), 2))
        return [fine, middle, coarse]


class VGGEncoder(nn.Module):
    """VGG16's five stages, for the paper's ablation."""

    widths = (64, 128, 256, 512, 512)

    def __init__(self) -> None:
        super().__init__()
        self.features = timm_model("vgg16", pretrained=False).features[:-1]

    def forward(self, x: Tensor) -> list[Tensor]:
        features = []
        for layer in self.features:
            if isinstance(layer, nn.MaxPool2d):
                features.append(x)
            x = layer(x)
        return [*features, x]
