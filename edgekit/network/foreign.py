"""Weights that others trained: the authors' NBED checkpoints and timm's encoders."""

import re
from collections.abc import Mapping
from pathlib import Path

import torch
from torch import Tensor

from edgekit.network.model import NBED
from edgekit.network.pretrained import timm_model
from edgekit.system.errors import InputError

_OFFICIAL = (
    (r"^module\.", ""),
    # The released checkpoint says `conv2.1` where the authors' code now says `conv2.0`.
    (r"^encoder\.(conv[12])\.[01]\.", r"encoders.location.\1.conv."),
    (r"^encoder\.downsample_layers\.", "entries."),
    (r"^encoder\.stages\.", "stages."),
    (r"^head\.final\.0\.", "head.final.conv."),
)
_TIMM = (
    (r"^stem\.norm\.", "entries.0.post_norm."),
    (r"^stem\.", "entries.0."),
    (r"^stages\.(\d)\.downsample\.norm\.", r"entries.\1.pre_norm."),
    (r"^stages\.(\d)\.downsample\.", r"entries.\1."),
    (r"^stages\.(\d)\.blocks\.", r"stages.\1."),
)
_SHARED = (
    (r"^entries\.0\.conv\.", "entries.0.0.conv."),
    (r"^entries\.0\.post_norm\.", "entries.0.1."),
    (r"^entries\.([12])\.pre_norm\.", r"entries.\1.0."),
    (r"^entries\.([12])\.conv\.", r"entries.\1.1.conv."),
    (r"^(entries|stages|features)\.", r"encoders.semantic.\1."),
)


def _renamed(state: Mapping[str, Tensor], rules: tuple[tuple[str, str], ...]) -> dict[str, Tensor]:
    renamed = {}
    for key, tensor in state.items():
        for pattern, replacement in rules + _SHARED:
            key = re.sub(pattern, replacement, key)
        renamed[key] = tensor
    return renamed


def read_official(path: Path) -> dict[str, Tensor]:
    """The tensors of a checkpoint in the authors' format, under our names. Runs no code."""
    try:
        contents = torch.load(path, map_location="cpu", weights_only=True)
        return _renamed(contents.get("state_dict", contents), _OFFICIAL)
    except Exception as error:  # The unpickler raises all kinds on foreign files.
        raise InputError(
            f"{path} is not an NBED checkpoint: it is damaged, or holds more than tensors"
        ) from error


def load_pretrained_encoder(model: NBED, name: str) -> None:
    """Start the semantic encoder from a CAFormer or a VGG16 in timm."""
    theirs = _renamed(timm_model(name, pretrained=True).state_dict(), _TIMM)
    for key, tensor in model.state_dict().items():
        if key.startswith("encoders.semantic."):
            if key not in theirs or theirs[key].numel() != tensor.numel():
                raise InputError(f"{name} does not fit this encoder: it has nothing for {key}")
            # timm keeps some linear layers as 1×1 convolutions.
            tensor.copy_(theirs[key].view_as(tensor))
