"""The paper's network from a checkpoint in its authors' format, with no outside file."""

import re
import zlib
from pathlib import Path

import numpy as np
import pytest
import torch
from scenes import shapes

import edgekit
from edgekit.network.config import CONFIGS
from edgekit.network.model import NBED

AUTHORS_NAMES = (
    (r"encoders\.location\.conv1\.conv", "encoder.conv1.0"),
    (r"encoders\.location\.conv2\.conv", "encoder.conv2.1"),
    (r"encoders\.semantic\.entries\.0\.0", "encoder.downsample_layers.0"),
    (r"encoders\.semantic\.entries\.0\.1", "encoder.downsample_layers.0.post_norm"),
    (r"encoders\.semantic\.entries\.(\d)\.0", r"encoder.downsample_layers.\1.pre_norm"),
    (r"encoders\.semantic\.entries\.(\d)\.1", r"encoder.downsample_layers.\1"),
    (r"encoders\.semantic\.stages", "encoder.stages"),
    (r"head\.final\.conv", "head.final.0"),
)


def seeded_checkpoint():
    with torch.device("meta"):
        shapes_by_name = {k: v.shape for k, v in NBED(CONFIGS["paper"]).state_dict().items()}
    state = {}
    for name, shape in shapes_by_name.items():
        for ours, theirs in AUTHORS_NAMES:
            name = re.sub(ours, theirs, name)
        noise = np.random.RandomState(zlib.crc32(name.encode())).random_sample(shape) - 0.5
        if len(shape) > 1:
            values = 2 * noise / shape[1:].numel() ** 0.5
        else:
            values = 0.2 * noise + (0 if name.endswith("bias") else 0.9)
        state[name] = torch.tensor(values, dtype=torch.float32)
    return {"state_dict": state}


def test_it_gives_the_stored_map(tmp_path):
    """Release 0.2.0 made that map, and agrees with the authors' network to 2e-5."""
    path = tmp_path / "checkpoint.pth"
    torch.save(seeded_checkpoint(), path)
    expected = np.load(Path(__file__).parents[1] / "data/golden.npz")["paper"]
    assert expected.std() > 0.02
    edges = edgekit.nbed(shapes(), weights=path, precision="float32", device="cpu")
    np.testing.assert_allclose(edges, expected, atol=1e-3)
    with pytest.raises(ValueError, match="one level of detail"):
        edgekit.nbed(shapes(), weights=path, detail=1)
