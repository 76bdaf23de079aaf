import runpy
from pathlib import Path

import numpy as np
import pytest
import torch

import _edgekit
from edgekit.ops import runtime


def test_the_stub_is_current():
    tool = runpy.run_path(Path(__file__).parents[2] / "tools/write_stub.py")
    assert tool["STUB"].read_text() == tool["stub"](), "run python tools/write_stub.py"


def test_one_stem_names_a_kernels_folder_op_and_test():
    root = Path(__file__).parents[2]
    stems = {path.parent.name for path in root.glob("csrc/*/binding.cpp")} - {"common"}
    expected = [f"edgekit/ops/{stem}.py" for stem in stems]
    expected += [f"tests/ops/test_{stem}.py" for stem in stems]
    assert len(stems) > 10
    assert [path for path in expected if not (root / path).exists()] == []


def label(form=runtime.INSTRUCTION_SETS[0], **changes):
    arguments = {
        "points": torch.tensor([[0.0, 9, 1, 9]])[:, ::2],
        "centres": np.array([[1], [0]], np.float32),
        "labels": torch.empty(2, dtype=torch.uint8),
        "count": 2,
        "dimensions": 1,
        "clusters": 2,
    } | changes
    _edgekit.nearest(runtime.Target(form), **arguments)
    return arguments["labels"].tolist()


def test_strided_tensors_and_arrays_cross_by_name():
    assert label() == [1, 0]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"size": 2}, "expected nearest"),
        ({"form": "vax"}, "no form for vax"),
        ({"centres": torch.zeros(2, 1).double()}, "centres has elements of the wrong size"),
        ({"labels": torch.empty(4, dtype=torch.uint8)[::2]}, "labels is not contiguous"),
        ({"centres": np.zeros((2, 2), np.float32)[:, :1]}, "centres is not contiguous"),
    ],
)
def test_a_wrong_call_is_refused(changes, message):
    with pytest.raises((TypeError, ValueError), match=message):
        label(**changes)
