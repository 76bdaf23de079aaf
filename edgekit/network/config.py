"""Network configurations. They are data: a weight file carries its own."""

from dataclasses import dataclass, replace
from typing import Any, Literal

Triple = tuple[float, float, float]

#: The mean and deviation that a network expects to be taken out of an RGB image in [0, 1].
NORMALIZATIONS: dict[str, tuple[Triple, Triple]] = {
    "imagenet": ((0.485, 0.456, 0.406), (0.229, 0.224, 0.225)),
    "unit": ((0.0, 0.0, 0.0), (1.0, 1.0, 1.0)),
    "signed": ((0.5, 0.5, 0.5), (0.5, 0.5, 0.5)),
}


@dataclass(frozen=True)
class Config:
    """An NBED architecture. The defaults are the paper's network."""

    encoder: Literal["bilateral", "location", "semantic", "vgg16"] = "bilateral"
    #: Channels of the location encoder, at strides 1 and 2.
    location_widths: tuple[int, int] = (16, 32)
    #: Channels of the semantic encoder, at strides 4, 8 and 16.
    stage_widths: tuple[int, int, int] = (96, 192, 384)
    sepconv_depths: tuple[int, int, int] = (3, 12, 0)
    #: Attention blocks at stride 16, after that stage's SepConv blocks.
    attention_depth: int = 18
    #: Keys and values are averaged over squares of this many tokens a side.
    attention_pool: int = 1
    mlp_ratio: int = 4
    #: A frozen timm vision transformer that feeds the stride-16 stage, and the blocks to read.
    backbone: str | None = None
    backbone_taps: tuple[int, ...] = ()
    #: A frozen Hiera that feeds every stage beside that transformer, and the blocks to read.
    hiera: str | None = None
    hiera_taps: tuple[int, ...] = ()
    decoder: Literal["cascade", "unet", "light", "none"] = "cascade"
    #: Channels of the decoder, at strides 1, 2, 4 and 8.
    decoder_widths: tuple[int, int, int, int] = (32, 32, 64, 128)
    head: Literal["plain", "sides", "ca", "aspp", "cofusion"] = "plain"
    #: The plain head's maps: one, or one each for the details 0, 0.5 and 1.
    planes: Literal[1, 3] = 1
    normalization: str = "imagenet"
    #: The image is padded to a multiple of this.
    multiple: int = 1
    #: Outside training it is first mirrored this far, so that the convolutions' zero padding, which
    #: looks like an edge, lies outside the map.
    margin: int = 0
    #: How strongly the flanks of a line are dimmed; see `ops.pixelwise.sharpen`.
    sharpness: int = 0

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> "Config":
        """Undo `dataclasses.asdict` and JSON, which turns tuples into lists."""
        values: dict[str, Any] = {
            name: tuple(value) if isinstance(value, list) else value
            for name, value in fields.items()
        }
        return cls(**values)


_PAPER = Config()

CONFIGS: dict[str, Config] = {
    "fast": Config(
        location_widths=(8, 16),
        stage_widths=(32, 64, 128),
        sepconv_depths=(1, 3, 2),
        attention_depth=1,
        attention_pool=2,
        mlp_ratio=2,
        decoder="light",
        decoder_widths=(8, 16, 32, 48),
        multiple=16,
        margin=7,
        sharpness=2,
    ),
    "accurate": Config(
        location_widths=(16, 24),
        stage_widths=(48, 96, 192),
        sepconv_depths=(1, 2, 1),
        attention_depth=0,
        mlp_ratio=2,
        backbone="vit_small_patch14_dinov2.lvd142m",
        backbone_taps=(2, 5, 8, 11),
        decoder="light",
        decoder_widths=(16, 24, 48, 64),
        multiple=16,
        margin=7,
        sharpness=2,
    ),
    "best": Config(
        location_widths=(16, 32),
        stage_widths=(64, 128, 192),
        sepconv_depths=(1, 1, 1),
        attention_depth=0,
        mlp_ratio=2,
        backbone="vit_base_patch14_dinov2.lvd142m",
        backbone_taps=(5, 8, 11),
        hiera="sam2_hiera_small",
        hiera_taps=(0, 2, 7, 13, 15),
        decoder="light",
        decoder_widths=(16, 32, 48, 64),
        multiple=16,
        margin=7,
        sharpness=2,
    ),
    "paper": _PAPER,
    # The ablations of the paper's table 5.
    "paper-vgg16": replace(_PAPER, encoder="vgg16"),
    "paper-location": replace(_PAPER, encoder="location"),
    "paper-semantic": replace(_PAPER, encoder="semantic"),
    "paper-hed": replace(_PAPER, decoder="none", head="sides"),
    "paper-unet": replace(_PAPER, decoder="unet"),
    "paper-ca": replace(_PAPER, head="ca"),
    "paper-aspp": replace(_PAPER, head="aspp"),
    "paper-cofusion": replace(_PAPER, head="cofusion"),
}
