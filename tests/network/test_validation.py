import json
from dataclasses import asdict

import pytest

import edgekit
from edgekit.io.weightfile import trained_state, write_weights
from edgekit.network.config import CONFIGS
from edgekit.network.validation import read_config


@pytest.mark.parametrize("name", CONFIGS)
def test_every_configuration_of_ours_is_allowed(name):
    assert read_config(json.loads(json.dumps(asdict(CONFIGS[name]))), name) == CONFIGS[name]


@pytest.mark.parametrize(
    "change",
    [
        {"attention_pool": 0},
        {"stage_widths": [32, 64, 8192]},
        {"stage_widths": [4096, 4096, 4096], "mlp_ratio": 16},
        {"stage_widths": [32, 64]},
        {"sepconv_depths": [1, 3, 10**9]},
        {"margin": -1},
        {"multiple": 0},
        {"sharpness": 1.5},
        {"decoder": "other"},
        {"normalization": ["unit"]},
        {"backbone": "hf-hub:someone/model", "backbone_taps": [1]},
        {"backbone": CONFIGS["accurate"].backbone},
        {"unknown": 1},
    ],
    ids=str,
)
def test_a_bad_configuration_is_refused_by_name(change, tmp_path):
    model = edgekit.load()
    path = tmp_path / "bad.safetensors"
    write_weights(path, "NBED", trained_state(model), config=asdict(model.config) | change)
    with pytest.raises(ValueError, match=r"bad\.safetensors .*configuration"):
        edgekit.load(path)
