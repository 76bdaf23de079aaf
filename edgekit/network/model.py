"""NBED: a location encoder and a semantic encoder, a decoder that joins them, and a head."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from edgekit.network.backbone import FrozenViT
from edgekit.network.blocks import resize
from edgekit.network.config import NORMALIZATIONS, Config
from edgekit.network.decoders import Decoder
from edgekit.network.encoders import BackboneEncoder, LocationEncoder, SemanticEncoder, VGGEncoder
from edgekit.network.heads import PlainHead, SideHead
from edgekit.network.sharpen import sharpen

#: The shortest side that leaves a pixel at the coarsest level.
SMALLEST_SIDE = 16


def _padded(images: Tensor, multiple: int, margin: int) -> Tensor:
    sides: Any = images.shape[:1:-1]
    smallest = SMALLEST_SIDE + margin
    if torch.compiler.is_exporting() or min(sides) < smallest:
        short: Any = [torch.sym_max(smallest - side, 0) for side in sides]
        images = F.pad(images, (0, short[0], 0, short[1]), mode="replicate")
    # Repeating the last row would draw streaks, which look like edges.
    right, bottom = (margin + -(side + 2 * margin) % multiple for side in images.shape[:1:-1])
    return F.pad(images, (margin, right, margin, bottom), mode="reflect")


class NBED(nn.Module):
    """Maps B×3×H×W RGB images in [0, 1] to B×1×H×W boundary probabilities.

    Args:
        config: The architecture.
        pretrained: Whether a frozen backbone, if there is one, gets its published weights.
    """

    mean: Tensor
    deviation: Tensor

    def __init__(self, config: Config, pretrained: bool = True) -> None:
        super().__init__()
        self.config = config
        mean, deviation = NORMALIZATIONS[config.normalization]
        self.register_buffer("mean", torch.tensor(mean).view(3, 1, 1), persistent=False)
        self.register_buffer("deviation", torch.tensor(deviation).view(3, 1, 1), persistent=False)

        encoders: dict[str, LocationEncoder | SemanticEncoder | BackboneEncoder | VGGEncoder] = {}
        if config.encoder in ("bilateral", "location"):
            encoders["location"] = LocationEncoder(config)
        if config.encoder == "vgg16":
            encoders["semantic"] = VGGEncoder()
        elif config.backbone:
            backbone = FrozenViT(config.backbone, config.backbone_taps, pretrained)
            encoders["semantic"] = BackboneEncoder(config, backbone)
        elif config.encoder != "location":
            encoders["semantic"] = SemanticEncoder(config)
        self.encoders = nn.ModuleDict(encoders)

        widths = [width for encoder in encoders.values() for width in encoder.widths]
        finest = 2 if config.encoder == "semantic" else 0
        self.decoder = Decoder(config.decoder, widths, config.decoder_widths[finest:])
        widths = self.decoder.widths
        self.head = (
            PlainHead(widths[0]) if config.head == "plain" else SideHead(config.head, widths)
        )

    def encode(self, images: Tensor) -> list[Tensor]:
        """The encoders' features, from fine to coarse."""
        images = images.contiguous(memory_format=torch.channels_last)
        # As whole rows: broadcasting over three interleaved channels is many times slower.
        mean, deviation = (
            value.expand(1, 3, 1, images.shape[3]).contiguous(memory_format=torch.channels_last)
            for value in (self.mean, self.deviation)
        )
        images = (images - mean) / deviation
        return [level for encoder in self.encoders.values() for level in encoder(images)]

    def logits(self, images: Tensor) -> Tensor:
        height, width = images.shape[-2:]
        margin = 0 if self.training else self.config.margin
        images = _padded(images, self.config.multiple, margin)
        logits = self.head(self.decoder(self.encode(images)))
        if self.config.encoder == "semantic":
            logits = resize(logits, images)
        return logits.narrow(2, margin, height).narrow(3, margin, width)

    def forward(self, images: Tensor) -> Tensor:
        return sharpen(self.logits(images).to(images.dtype).sigmoid(), self.config.sharpness)
