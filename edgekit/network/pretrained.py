"""Others' pretrained models, by timm's names. Fetching them is edgekit's only use of a network."""

from typing import Any

import torch
from safetensors.torch import load_file
from torch import Tensor

#: SAM 2.1's image encoders come from their makers' repositories, under other tensor names.
_SAM_REPOSITORIES = {"sam2_hiera_small": "facebook/sam2.1-hiera-small"}
_SAM_PREFIX = "vision_encoder.backbone."
_SAM_NAMES = {"layer_norm": "norm", "proj_in": "fc1", "proj_out": "fc2", "projection": "proj"}
_FILE = "model.safetensors"


def _fetch(repository: str) -> str:
    """The path of a repository's weights. Once they are cached, no request is made."""
    import huggingface_hub

    cached = huggingface_hub.try_to_load_from_cache(repository, _FILE)
    if isinstance(cached, str):
        return cached
    try:
        return huggingface_hub.hf_hub_download(repository, _FILE)
    except OSError as error:
        raise OSError(
            f"the pretrained model {repository} is not in the Hugging Face cache and could not be "
            f"downloaded. Run `hf download {repository} {_FILE}` on a machine with a network, copy "
            "its cache folder (~/.cache/huggingface) here, and set HF_HOME to the copy"
        ) from error


def _sam_encoder(path: str) -> dict[str, Tensor]:
    state = {}
    for key, tensor in load_file(path).items():
        if key.startswith(_SAM_PREFIX):
            words = key.removeprefix(_SAM_PREFIX).split(".")
            for theirs, ours in _SAM_NAMES.items():
                words = [word.replace(theirs, ours) for word in words]
            state[".".join(words)] = tensor
    return state


def timm_model(name: str, pretrained: bool) -> Any:
    """Build a timm model. On the meta device it has shapes alone, and nothing is fetched."""
    import timm  # Takes seconds, and the default detector has no need of it.

    if not pretrained or torch.get_default_device().type == "meta":
        return timm.create_model(name)
    if name not in _SAM_REPOSITORIES:
        source = {"file": _fetch(f"timm/{name}")}
        return timm.create_model(name, pretrained=True, pretrained_cfg_overlay=source)
    model: Any = timm.create_model(name, weight_init="skip")
    del model.head
    model.load_state_dict(_sam_encoder(_fetch(_SAM_REPOSITORIES[name])))
    return model
