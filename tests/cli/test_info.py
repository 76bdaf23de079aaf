import pytest
from typer.testing import CliRunner

import _edgekit
from edgekit.cli import app


def test_the_check_passes():
    result = CliRunner().invoke(app, ["info", "--check"], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    for kernel in ("meta_block", "halfdisc_chi2", "edge_nms", "winograd", "combine"):
        assert kernel in result.output


@pytest.mark.parametrize("fault", [0.01, float("nan")])
def test_the_check_names_a_kernel_that_gets_one_value_wrong(fault, monkeypatch):
    kernel = _edgekit.sharpen

    def faulty(target, **arguments):
        kernel(target, **arguments)
        arguments["output"][0, 0, 5, 5] += fault

    monkeypatch.setattr(_edgekit, "sharpen", faulty)
    result = CliRunner().invoke(app, ["info", "--check"], catch_exceptions=False)
    assert result.exit_code == 1
    assert "sharpen" in [line.split()[0] for line in result.output.splitlines() if "FAILED" in line]
