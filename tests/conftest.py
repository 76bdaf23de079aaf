import os
from pathlib import Path

import _edgekit
import numpy as np
import pytest
import torch

from edgekit.ops import runtime

ON_HOST = "CUDA on the host" in _edgekit.BUILD


@pytest.fixture(scope="session")
def shared():
    """The folder with BSDS500, the format samples and the reference outputs."""
    folder = Path(os.environ.get("EDGEKIT_DATA", Path(__file__).parents[2] / "shared"))
    if not (folder / "reference").is_dir():
        pytest.skip(f"no reference data in {folder}; set EDGEKIT_DATA")
    return folder


@pytest.fixture(scope="session")
def photo():
    from edgekit.cli.sheets import demo_photo
    from edgekit.io.images import read_image

    return np.array(read_image(demo_photo())[:384:2, 64:448:2])


@pytest.fixture
def seeded_backbone(monkeypatch):
    """The real architecture with random weights, so that no test needs a network."""
    from edgekit.network import backbone

    build = backbone.timm_model
    monkeypatch.setattr(backbone, "timm_model", lambda name, pretrained: build(name, False))


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


def pytest_collection_modifyitems(items):
    for item in items:
        if item.get_closest_marker("cuda") and not torch.cuda.is_available():
            item.add_marker(pytest.mark.skip(reason="no GPU"))


@pytest.fixture(params=_edgekit.instruction_sets())
def cpu(request, monkeypatch):
    """The CPU, once for each instruction set that it has."""
    monkeypatch.setattr(runtime, "instruction_set", request.param)
    return "cpu"


GPU = "host" if ON_HOST else pytest.param("cuda", marks=pytest.mark.cuda)


@pytest.fixture(params=[GPU])
def gpu(request, monkeypatch):
    """The device of the CUDA kernels. In the host build their source takes CPU tensors."""
    return _choose(request.param, monkeypatch)


@pytest.fixture(params=[*_edgekit.instruction_sets(), GPU])
def device(request, monkeypatch):
    """A device for each form of a kernel."""
    return _choose(request.param, monkeypatch)


def _choose(form, monkeypatch):
    if form == "cuda":
        assert runtime.device_status(0).problem == ""
        return "cuda"
    if form == "host":
        status = runtime.DeviceStatus(*_edgekit.device_status(0))
        monkeypatch.setattr(runtime, "gpu_status", lambda _: status)
        monkeypatch.setattr(runtime, "_launch", lambda native, args: native(("cuda", 0, 0), *args))
    else:
        monkeypatch.setattr(runtime, "instruction_set", form)
    return "cpu"
