"""NBED: a location encoder and a semantic encoder, a decoder that joins them, and a head."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from edgekit.network.backbone import FrozenViT
from edgekit.network.blocks import resize
from edgekit.network.config import NORMALIZATIONS, Config
from edgekit.network.decoders import Decoder
from edgekit.network.encoders import BackboneEncoder, LocationEncoder, SemanticEncoder, VGGEncoder
from edgekit.network.heads import PlainHead, SideHead
from edgekit.ops.pixelwise import plain_prepare, plain_sharpen
from edgekit.system.errors import InputError


class NBED(nn.Module):
    """Maps B×3×H×W RGB images in [0, 1] to B×1×H×W boundary probabilities."""

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.config = config
        self.prepare: Callable[..., Tensor] = plain_prepare
        self.sharpen: Callable[..., Tensor] = plain_sharpen
        encoders: dict[str, LocationEncoder | SemanticEncoder | BackboneEncoder | VGGEncoder] = {}
        if config.encoder in ("bilateral", "location"):
            encoders["location"] = LocationEncoder(config)
        if config.encoder == "vgg16":
            encoders["semantic"] = VGGEncoder()
        elif config.backbone:
            backbone = FrozenViT(config.backbone, config.backbone_taps)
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

    def encode(self, images: Tensor, margin: int = 0) -> list[Tensor]:
        """The encoders' features, from fine to coarse."""
        mean, deviation = NORMALIZATIONS[self.config.normalization]
        x = self.prepare(images, mean, deviation, self.config.multiple, margin).permute(0, 3, 1, 2)
        return [level for encoder in self.encoders.values() for level in encoder(x)]

    def logits(self, images: Tensor) -> Tensor:
        if images.ndim != 4 or images.shape[1] != 3:
            raise InputError(f"expected images of shape B×3×H×W, got {tuple(images.shape)}")
        margin = 0 if self.training else self.config.margin
        logits = self.head(self.decoder(self.encode(images, margin)))
        if self.config.encoder == "semantic":
            return resize(logits, images)
        return logits.narrow(2, margin, images.shape[2]).narrow(3, margin, images.shape[3])

    def forward(self, images: Tensor) -> Tensor:
        dtype = images.dtype if images.is_floating_point() else torch.float32
        return self.sharpen(self.logits(images).to(dtype), self.config.sharpness)
