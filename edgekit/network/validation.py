"""Checking the configuration that a weight file carries, which may be damaged or made up."""

from collections.abc import Container
from dataclasses import asdict
from typing import Any, get_args, get_type_hints

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from edgekit.io.weightfile import building, trained_state
from edgekit.network.blocks import HEAD_WIDTH
from edgekit.network.config import CONFIGS, NORMALIZATIONS, Config
from edgekit.network.model import NBED
from edgekit.system.errors import InputError

_WIDTHS = range(1, 4097)
_DEPTHS = range(65)
_HINTS = get_type_hints(Config)
#: The values that each field, or each member of a tuple, may have.
_ALLOWED: dict[str, Container[Any]] = {
    **{name: get_args(_HINTS[name]) for name in ("encoder", "decoder", "head", "planes")},
    "location_widths": _WIDTHS,
    "stage_widths": _WIDTHS,
    "decoder_widths": _WIDTHS,
    "sepconv_depths": _DEPTHS,
    "attention_depth": _DEPTHS,
    "attention_pool": range(1, 17),
    "mlp_ratio": range(1, 17),
    # Only known names, since a backbone is fetched by its name.
    "backbone": [config.backbone for config in CONFIGS.values()],
    "hiera": [config.hiera for config in CONFIGS.values()],
    "backbone_taps": _DEPTHS,
    "hiera_taps": _DEPTHS,
    "normalization": list(NORMALIZATIONS),
    "multiple": (1, 2, 4, 8, 16),
    "margin": range(17),
    "sharpness": range(9),
}
_DEFAULTS = asdict(Config())


def _is_allowed(name: str, value: Any) -> bool:
    if name not in _ALLOWED:
        return False
    default = _DEFAULTS[name]
    if isinstance(default, tuple):
        if not isinstance(value, list) or (default and len(value) != len(default)):
            return False
        return all(type(member) is int and member in _ALLOWED[name] for member in value)
    return not isinstance(value, float | bool) and value in _ALLOWED[name]


def _is_rising(taps: tuple[int, ...]) -> bool:
    return len(taps) > 0 and list(taps) == sorted(set(taps))


def _contradiction(config: Config) -> str | None:
    if config.attention_depth and config.stage_widths[-1] % HEAD_WIDTH:
        return f"attention needs a multiple of {HEAD_WIDTH} channels"
    if config.backbone and not (_is_rising(config.backbone_taps) and config.multiple == 16):
        return "a backbone needs rising taps and a multiple of 16"
    if config.backbone and config.encoder != "bilateral":
        return "a backbone needs the bilateral encoder"
    if config.hiera and not (config.backbone and _is_rising(config.hiera_taps)):
        return "a Hiera needs rising taps and a backbone beside it"
    if config.planes > 1 and config.head != "plain":
        return "only the plain head has several planes"
    return None


def read_config(fields: Any, source: object) -> Config:
    """The configuration that `source` stored as JSON."""
    if not isinstance(fields, dict):
        raise InputError(f"{source} is damaged: it has no configuration")
    for name, value in fields.items():
        if not _is_allowed(name, value):
            raise InputError(f"{source} has a bad configuration: {name:.40} is {value!r:.60}")
    config = Config.from_dict(fields)
    if problem := _contradiction(config):
        raise InputError(f"{source} has a bad configuration: {problem}")
    return config


class _WithoutInitializers(TorchFunctionMode):
    """On the meta device, torch's initialisers import its compiler, which takes over a second."""

    def __torch_function__(
        self, function: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if getattr(function, "__module__", None) == "torch.nn.init":
            return kwargs["tensor"]
        return function(*args, **(kwargs or {}))


def check_shapes(config: Config, state: dict[str, Tensor], source: object) -> None:
    """Refuse a configuration that is not these tensors', before it takes any memory."""
    with building(), torch.device("meta"), _WithoutInitializers():
        try:
            outline = NBED(config)
        except IndexError:
            raise InputError(f"{source} names a block that its backbone does not have") from None
    shapes = {key: tensor.shape for key, tensor in trained_state(outline).items()}
    if shapes != {key: tensor.shape for key, tensor in state.items()}:
        raise InputError(f"{source} is damaged: its tensors do not fit its configuration")
