"""Every public function returns in a forked child, whatever its parent's threads have done."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import edgekit

CALLS = {
    "nbed": "edgekit.nbed(image, thin=True)",
    "pblite": "edgekit.pblite(image)",
    "pblite_stages": "edgekit.pblite_stages(image[:96, :96], textons=4)",
    "sobel": "edgekit.sobel(image)",
    "canny": "edgekit.canny(image)",
    "condition": "edgekit.condition(image)",
    "stream": "list(edgekit.stream([image, image]))",
    "nms": "edgekit.nms(edges)",
    "ops": "edgekit.ops.edge_nms(torch.from_numpy(edges)[None])",
    "evaluate": "edgekit.evaluate([edges], [[lines, lines.T]], nms=True, thresholds=3)",
    "evaluate_regions": "edgekit.evaluate_regions([edges], [np.tri(256)], thresholds=3)",
    "hierarchy": "edgekit.hierarchy(edges)",
    "regions": "edgekit.regions(edges)",
    "contours": "edgekit.contours(edges, edges)",
    "Contour": "edgekit.Contour(edges[:, :2], True, 1).area",
    "load": "edgekit.load(fused=True)",
    "train": "edgekit.train('.', output='run', steps=1, batch=1)",
    "export": "edgekit.export(sys.argv[1], 'model.onnx')",
}
PARENTS = {
    "a detector": "import edgekit; edgekit.nbed(image); edgekit.pblite(image)",
    "only torch": "torch.rand(2000, 2000).exp().sum()",
}
PROGRAM = """
import faulthandler, os, sys
import numpy as np, torch
from PIL import Image

torch.set_num_threads(2)
edges = np.random.default_rng(0).random((256, 256), np.float32)
image = (255 * edges).astype(np.uint8)
lines = np.tri(256, dtype=bool) ^ np.tri(256, k=1, dtype=bool)
for folder, pixels in (("images", image), ("labels", lines)):
    os.mkdir(folder)
    Image.fromarray(pixels).save(folder + "/a.png")
{parent}
if os.fork():
    sys.exit(os.waitstatus_to_exitcode(os.wait()[1]))
import edgekit
for call in {calls}:
    faulthandler.dump_traceback_later(120, exit=True)
    eval(call)
    assert torch.get_num_threads() == 2, call
"""


def test_every_public_function_is_tried():
    assert sorted(CALLS) == sorted(edgekit.__all__)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="no fork")
@pytest.mark.parametrize("parent", PARENTS)
def test_no_function_hangs_in_a_forked_child(parent, tmp_path):
    slow = ("train", "export") if parent == "a detector" else ()  # Once is enough for these.
    calls = [call for name, call in CALLS.items() if name not in slow]
    program = PROGRAM.format(parent=PARENTS[parent], calls=calls)
    tiny = Path(__file__).parents[1] / "data/weights-format-1.safetensors"
    command = [sys.executable, "-c", program, tiny]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr
