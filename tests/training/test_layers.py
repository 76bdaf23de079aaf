from copy import deepcopy
from dataclasses import replace

import torch

import edgekit
from edgekit.training import losses
from edgekit.training.data import Windows
from edgekit.training.layers import native_layers
from edgekit.training.models import starting_model
from edgekit.training.recipes import PRESETS


def test_native_layers_give_torchs_gradients(launches):
    model = edgekit.load().train()
    exact = deepcopy(model).double()
    images = torch.rand(2, 3, 32, 48)
    with native_layers(model, images):
        model.logits(images).square().mean().backward()
    exact.logits(images.double()).square().mean().backward()
    assert launches
    assert not any("forward" in vars(layer) for layer in model.modules())
    for ours, theirs in zip(model.parameters(), exact.parameters(), strict=True):
        assert (ours.grad - theirs.grad).norm() < 1e-2 * theirs.grad.norm() + 1e-4


def test_the_graded_loss_is_weighted_cross_entropy():
    logits = (20 * torch.randn(200, dtype=torch.float64)).requires_grad_()
    target = torch.rand(200, dtype=torch.float64).where(torch.arange(200) % 5 > 0, -1)
    edge = losses.EDGE_WEIGHT * target * torch.nn.functional.logsigmoid(logits)
    ground = (1 - target) * torch.nn.functional.logsigmoid(-logits)
    expected = -((edge + ground) * (target >= 0)).mean()
    loss = losses.graded(logits, target)
    torch.testing.assert_close(loss, expected)
    torch.testing.assert_close(*(torch.autograd.grad(3 * x, logits) for x in (loss, expected)))


def test_added_blocks_change_nothing_at_first():
    recipe = replace(PRESETS["finetune"], added_blocks=(1, 0, 2))
    deeper = starting_model(Windows([], recipe))
    model = edgekit.load()
    images = torch.rand(1, 3, 32, 32)
    assert sum(deeper.config.sepconv_depths) == sum(model.config.sepconv_depths) + 3
    torch.testing.assert_close(deeper(images), model(images))
