from pathlib import Path

import pytest
import torch
from safetensors import safe_open
from safetensors.torch import save_file

import edgekit
from edgekit.io.weightfile import (
    FORMAT_VERSION,
    Borrowed,
    read_weights,
    trained_state,
    write_weights,
)
from edgekit.network import store
from edgekit.system.errors import InputError

FORMAT_1 = Path(__file__).parents[1] / "data/weights-format-1.safetensors"


@pytest.fixture
def current(tmp_path):
    store.save(store.load(FORMAT_1), tmp_path / "new.safetensors")
    return tmp_path / "new.safetensors"


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_stored_file_of_each_format_opens_whole(current, version):
    stored = FORMAT_1.with_name(f"weights-format-{version}.safetensors")
    before, old_card = read_weights(stored, "NBED")
    after, new_card = read_weights(current, "NBED")
    assert (old_card["format"], new_card["format"]) == (version, FORMAT_VERSION)
    torch.testing.assert_close(after, before, atol=0, rtol=0, check_dtype=False)


def test_a_copy_that_stopped_early_is_refused_in_either_format(current, tmp_path):
    for source in (FORMAT_1, current):
        contents = source.read_bytes()
        kept = len(contents) * 3 // 4
        for damaged in (contents[:kept], contents[:kept].ljust(len(contents), b"\0")):
            (tmp_path / "copy.safetensors").write_bytes(damaged)
            with pytest.raises(InputError, match=r"copy\.safetensors is .*damaged"):
                edgekit.load(tmp_path / "copy.safetensors")


def test_one_changed_bit_or_a_lost_digest_is_noticed(current):
    with safe_open(current, "pt") as file:
        card = file.metadata()["edgekit"]
    tensors, _ = read_weights(current, "NBED")
    contents = bytearray(current.read_bytes())
    contents[-1000] ^= 1
    current.write_bytes(contents)
    with pytest.raises(InputError, match="does not match its digest"):
        read_weights(current, "NBED")
    save_file(tensors, current, {"edgekit": card})
    with pytest.raises(InputError, match="does not match its digest"):
        read_weights(current, "NBED")


def test_only_borrowed_parts_are_left_out(tmp_path):
    frozen = Borrowed()
    frozen.layer = torch.nn.Linear(1, 1)
    parts = {"backbone": torch.nn.Linear(1, 1, bias=False), "frozen": frozen}
    model = torch.nn.Sequential(torch.nn.ModuleDict(parts))
    write_weights(tmp_path / "a.safetensors", "toy", trained_state(model))
    assert list(read_weights(tmp_path / "a.safetensors", "toy")[0]) == ["0.backbone.weight"]
