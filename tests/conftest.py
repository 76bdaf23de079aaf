import os
from pathlib import Path

import numpy as np
import pytest
import torch

from edgekit.ops import runtime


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


@pytest.fixture
def launches():
    """The ops whose kernels this test has run so far."""
    seen = []
    with runtime.observed(seen.append):
        yield seen


GPU = "ampere" if runtime.EMULATED_GPUS else pytest.param("cuda", marks=pytest.mark.cuda)


@pytest.fixture(params=runtime.INSTRUCTION_SETS)
def cpu(request, monkeypatch, launches):
    """The CPU, once for each instruction set that it has."""
    yield from _use(request.param, monkeypatch, launches)


@pytest.fixture(params=[GPU])
def gpu(request, monkeypatch, launches):
    """The device of the CUDA kernels. In the host build their source takes CPU tensors."""
    yield from _use(request.param, monkeypatch, launches)


@pytest.fixture(params=list(runtime.EMULATED_GPUS) or [GPU])
def any_gpu(request, monkeypatch, launches):
    """Like `gpu`, but the host build plays each generation of tensor cores."""
    yield from _use(request.param, monkeypatch, launches)


@pytest.fixture(params=[*runtime.INSTRUCTION_SETS, GPU])
def device(request, monkeypatch, launches):
    """A device for each form of a kernel."""
    yield from _use(request.param, monkeypatch, launches)


def _use(form, monkeypatch, launches):
    """A test that asks for a form of the kernels fails unless a kernel runs."""
    if form == "cuda":
        assert runtime.device_status(0).problem == ""
    else:
        monkeypatch.setattr(runtime, "instruction_set", form)
    yield "cuda" if form == "cuda" else "cpu"
    assert launches, "only plain forms ran"
