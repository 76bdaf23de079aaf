import io

import pytest
import torch

import edgekit
from edgekit.network.fused import FusedNBED


def test_fusing_leaves_the_model_as_it_was():
    model = edgekit.load()
    before = {key: tensor.clone() for key, tensor in model.state_dict().items()}
    FusedNBED(model)
    torch.testing.assert_close(dict(model.state_dict()), before, atol=0, rtol=0)
    assert all(parameter.requires_grad for parameter in model.parameters())


@pytest.mark.parametrize(
    "action",
    [
        lambda model: model.state_dict(),
        lambda model: torch.nn.Sequential(model).state_dict(),
        lambda model: torch.save(model, io.BytesIO()),
        lambda model: model.load_state_dict({}),
        lambda model: model.train(),
        lambda model: model.requires_grad_(),
        lambda model: model.half(),
        lambda model: torch.nn.Sequential(model).to("meta"),
    ],
)
def test_what_the_fused_form_cannot_do_is_refused(action):
    with pytest.raises(RuntimeError, match="a fused network cannot be"):
        action(edgekit.load(fused=True))


def test_calls_that_change_nothing_are_let_pass():
    model = edgekit.load(fused=True)
    assert model.eval().to("cpu").float().requires_grad_(False) is model
