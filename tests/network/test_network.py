import json
import pickle
import zlib
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import timm
import torch
from safetensors.torch import save_file

import edgekit
from edgekit.network import foreign, store
from edgekit.network.config import CONFIGS
from edgekit.network.model import NBED


@pytest.fixture(scope="module")
def official(shared, tmp_path_factory):
    """A checkpoint in the authors' format, with the released one's `conv2.1`."""
    state = {}
    for key, spec in json.loads((shared / "reference/nbed/state_dict.json").read_text()).items():
        noise = np.random.RandomState(zlib.crc32(key.encode())).standard_normal(spec["shape"])
        name = key.replace("encoder.conv2.0", "encoder.conv2.1")
        state[name] = torch.tensor(noise * spec["std"] + spec["mean"], dtype=torch.float32)
    path = tmp_path_factory.mktemp("official") / "checkpoint.pth"
    torch.save({"state_dict": state, "epoch": 4}, path)
    return path


def test_the_papers_network_computes_what_the_authors_does(shared, official):
    reference = np.load(shared / "reference/nbed/forward.npz")
    model = edgekit.load(official)
    assert round(sum(p.numel() for p in model.parameters()) / 1e6, 2) == 40.01
    with torch.no_grad():
        features = model.encode(torch.tensor(reference["image"]).permute(2, 0, 1)[None] / 255)
    for level, feature in enumerate(features):
        np.testing.assert_allclose(feature[0], reference[f"feature{level}"], atol=2e-4)
    run = partial(edgekit.nbed, weights=official, precision="float32")
    np.testing.assert_allclose(run(reference["image"]), reference["edges"], atol=2e-5)
    assert np.abs(run(reference["image"], normalization="unit") - reference["edges"]).max() > 0.01
    assert run(np.zeros((1, 2))).shape == (1, 2)


class Payload:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


def test_other_files_are_refused_and_run_no_code(tmp_path):
    torch.save({"stem.conv.weight": torch.zeros(3)}, tmp_path / "backbone.pth")
    torch.save({"state_dict": Payload(tmp_path / "ran")}, tmp_path / "code.pth")
    (tmp_path / "text.pth").write_text("hello")
    save_file({"weight": torch.zeros(3)}, tmp_path / "model.safetensors")
    for path in list(tmp_path.iterdir()):
        with pytest.raises(ValueError, match=f"{path.name} (is not|does not hold)"):
            edgekit.load(path)
    assert not (tmp_path / "ran").exists()


def test_a_newer_format_is_refused(tmp_path):
    save_file({}, tmp_path / "new.safetensors", {"edgekit": '{"format": 99, "kind": "NBED"}'})
    with pytest.raises(ValueError, match="upgrade edgekit"):
        edgekit.load(tmp_path / "new.safetensors")


def test_timms_caformer_becomes_the_semantic_encoder(monkeypatch):
    theirs = timm.models.MetaFormer(
        depths=(1, 2, 1, 1),
        dims=(16, 32, 64, 64),
        token_mixers=[timm.models.metaformer.SepConv] * 2 + [timm.models.metaformer.Attention] * 2,
        norm_layers=[timm.models.metaformer.LayerNorm2dNoBias] * 2
        + [timm.models.metaformer.LayerNormNoBias] * 2,
    ).eval()
    for parameter in theirs.parameters():
        parameter.data += 0.1 * torch.randn_like(parameter)
    monkeypatch.setattr(foreign, "timm_model", lambda name, pretrained: theirs)
    model = NBED(
        replace(
            CONFIGS["paper"], stage_widths=(16, 32, 64), sepconv_depths=(1, 2, 0), attention_depth=1
        )
    )
    foreign.load_pretrained_encoder(model, "caformer")
    images = torch.randn(1, 3, 50, 70)
    expected = theirs.stages[:3](theirs.stem(images))
    torch.testing.assert_close(
        model.encoders["semantic"](images)[-1], expected, atol=1e-4, rtol=1e-4
    )


@pytest.mark.parametrize("weights", ["fast", "accurate"])
def test_the_fused_form_equals_the_ordinary_one(weights, photo, seeded_backbone):
    images = torch.from_numpy(photo[:75, :131]).permute(2, 0, 1)[None] / 255
    torch.testing.assert_close(
        edgekit.load(weights, fused=True)(images), edgekit.load(weights)(images), atol=5e-5, rtol=0
    )


def test_load_gives_an_ordinary_module():
    model, images = edgekit.load(), torch.rand(2, 3, 33, 47, requires_grad=True)
    edges = model(images)
    edges.sum().backward()
    assert images.grad.abs().sum() > 0
    assert all(p.grad is not None for p in model.parameters())
    assert torch.equal(pickle.loads(pickle.dumps(model))(images), edges)
    torch.testing.assert_close(torch.compile(model, backend="eager", fullgraph=True)(images), edges)
    torch.testing.assert_close(model.double()(images.double()).float(), edges, atol=1e-5, rtol=0)
    assert model.to("meta")(images.double().to("meta")).shape == (2, 1, 33, 47)


def test_the_compiler_traces_through_the_kernels():
    model = edgekit.load(fused=True)

    def chain(images):
        edges = edgekit.ops.edge_nms(model(images)[:, 0])
        return edgekit.ops.halfdisc_chi2((edges * 7).byte(), 8, (3,))

    images = torch.rand(1, 3, 32, 48)
    with torch.no_grad():
        assert torch.equal(
            torch.compile(chain, backend="aot_eager", fullgraph=True)(images), chain(images)
        )


def test_thin_and_scales(photo):
    edges = edgekit.nbed(photo)
    np.testing.assert_array_equal(edgekit.nbed(photo, thin=True), edgekit.nms(edges))
    singles = [edgekit.nbed(photo, scales=(scale,)) for scale in (0.5, 1, 1.5)]
    np.testing.assert_allclose(
        edgekit.nbed(photo, scales=(0.5, 1, 1.5)), np.mean(singles, 0), atol=1e-6
    )
    assert np.abs(singles[0] - edges).max() > 0.1


def test_weights_load_once_and_again_when_the_file_changes(tmp_path, photo, monkeypatch):
    path = tmp_path / "w.safetensors"
    model = edgekit.load()
    loads = []
    load = store.load_every_detail
    monkeypatch.setattr(store, "load_every_detail", lambda *args: loads.append(args) or load(*args))
    store.save(model, path)
    first = edgekit.nbed([photo, photo], weights=path)[0]
    model.head.final.conv.bias.data += 1
    store.save(model, path)
    assert edgekit.nbed(photo, weights=path).mean() > first.mean()
    assert len(loads) == 2
