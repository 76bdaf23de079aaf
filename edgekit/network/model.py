"""NBED: a location encoder and a semantic encoder, a decoder that joins them, and a head."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn

from edgekit.network.backbone import Backbone
from edgekit.network.blocks import resize
from edgekit.network.config import NORMALIZATIONS, Config
from edgekit.network.decoders import Decoder
from edgekit.network.encoders import make_encoders
from edgekit.network.heads import PlainHead, SideHead
from edgekit.ops.pixelwise import plain_prepare, plain_sharpen
from edgekit.system.errors import InputError


class NBED(nn.Module):
    """Maps B×3×H×W RGB images in [0, 1] to B×1×H×W boundary probabilities.

    While it learns the levels of detail, it has a plane for each.
    """

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.config = config
        self.prepare: Callable[..., Tensor] = plain_prepare
        encoders = make_encoders(config)
        self.encoders = nn.ModuleDict(encoders)

        widths = [width for encoder in encoders.values() for width in encoder.widths]
        finest = 2 if config.encoder == "semantic" else 0
        self.decoder = Decoder(config.decoder, widths, config.decoder_widths[finest:])
        self.head: PlainHead | SideHead
        if config.head == "plain":
            self.head = PlainHead(self.decoder.widths[0], config.planes)
        else:
            self.head = SideHead(config.head, self.decoder.widths)

    def _normalized(self, images: Tensor, margin: int) -> Tensor:
        mean, deviation = NORMALIZATIONS[self.config.normalization]
        x = self.prepare(images, mean, deviation, self.config.multiple, margin)
        return x.permute(0, 3, 1, 2)

    def frozen_features(self, images: Tensor) -> list[Tensor]:
        """The backbone's maps, which training can compute once and hand to `logits`."""
        backbone = next(module for module in self.modules() if isinstance(module, Backbone))
        return backbone(self._normalized(images, 0))

    def encode(
        self, images: Tensor, margin: int = 0, frozen: Sequence[Tensor] = ()
    ) -> list[Tensor]:
        """The encoders' features, from fine to coarse."""
        x = self._normalized(images, margin)
        return [level for encoder in self.encoders.values() for level in encoder(x, frozen)]

    def logits(self, images: Tensor, frozen: Sequence[Tensor] = ()) -> Tensor:
        if images.ndim != 4 or images.shape[1] != 3:
            raise InputError(f"expected images of shape B×3×H×W, got {tuple(images.shape)}")
        margin = 0 if self.training else self.config.margin
        logits = self.head(self.decoder(self.encode(images, margin, frozen)))
        if self.config.encoder == "semantic":
            return resize(logits, images)
        return logits.narrow(2, margin, images.shape[2]).narrow(3, margin, images.shape[3])

    def forward(self, images: Tensor) -> Tensor:
        dtype = images.dtype if images.is_floating_point() else torch.float32
        return plain_sharpen(self.logits(images).to(dtype), self.config.sharpness)
