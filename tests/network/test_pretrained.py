import huggingface_hub
import pytest
import timm
import torch
from safetensors.torch import save_file

import edgekit
from edgekit.network import pretrained
from edgekit.network.backbone import FrozenHiera


@pytest.fixture
def hub_cache(tmp_path, monkeypatch):
    """An empty cache, on a machine whose network is down."""

    def offline(*_, **__):
        raise ConnectionError

    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", offline)
    monkeypatch.setattr(timm.models._hub, "hf_hub_download", offline)
    return tmp_path


def put(cache, repository, state):
    folder = cache / f"models--{repository.replace('/', '--')}"
    (folder / "snapshots/abc").mkdir(parents=True)
    (folder / "refs").mkdir()
    (folder / "refs/main").write_text("abc")
    save_file(state, folder / "snapshots/abc/model.safetensors")


def test_without_a_network_accurate_says_what_it_needs(hub_cache):
    with pytest.raises(OSError, match="hf download timm/vit_small_patch14_dinov2"):
        edgekit.load("accurate")


def test_a_cached_backbone_loads_with_no_request(hub_cache):
    name = "test_vit.r160_in1k"
    state = timm.create_model(name).state_dict()
    put(hub_cache, f"timm/{name}", state)
    torch.testing.assert_close(pretrained.timm_model(name, pretrained=True).state_dict(), state)


def test_sams_encoder_gives_what_timms_hiera_does(hub_cache):
    theirs = timm.create_model("sam2_hiera_small").eval()
    state = {"mask_decoder.token": torch.zeros(1)}
    renames = {".norm": ".layer_norm", "fc1": "proj_in", "fc2": "proj_out"}
    for key, tensor in theirs.state_dict().items():
        for ours, sams in {**renames, "embed.proj": "embed.projection"}.items():
            key = key.replace(ours, sams)
        if not key.startswith("head"):
            state[f"vision_encoder.backbone.{key}"] = tensor
    put(hub_cache, "facebook/sam2.1-hiera-small", state)

    image = torch.randn(1, 3, 32, 48)
    maps = FrozenHiera("sam2_hiera_small", (0, 2, 7, 13, 15))(image)
    shapes = [(96, 16, 24), (192, 8, 12), (768, 4, 6), (768, 2, 3)]
    assert [x.shape[1:] for x in maps] == shapes
    enlarged = torch.nn.functional.interpolate(image, scale_factor=2, mode="bilinear")
    expected = torch.nn.functional.layer_norm(theirs.forward_features(enlarged), (768,))
    torch.testing.assert_close(maps[-1].permute(0, 2, 3, 1), expected, atol=1e-4, rtol=0)
