import pytest
import torch

from edgekit.ops import combine


@pytest.mark.parametrize(
    ("width", "cues", "handed", "outputs"),
    [(1, 8, 0, 4), (18, 0, 4, 1), (46, 3, 6, 7), (130, 4, 2, 2)],
)
def test_matches_the_plain_form(device, width, cues, handed, outputs):
    inputs = 4 + cues + handed
    maps = [
        torch.randn(2, 9, 6, width),
        torch.randn(4, 8, 9),
        torch.rand(2, cues, 8, 6, width) if cues else None,
        torch.randn(2, handed, 8, 3, width // 2) if handed else None,
    ]
    weights = [torch.randn(s) / 4 for s in ((16, 2 * inputs), (16,), (outputs, 16), (outputs,))]
    maps = [m if m is None else m.to(device) for m in maps]
    weights = [w.to(device) for w in weights]
    exact = combine.plain(
        *(m if m is None else m.double() for m in maps), [w.double() for w in weights]
    )
    torch.testing.assert_close(combine.combine(*maps, weights).double(), exact, atol=1e-4, rtol=0)
