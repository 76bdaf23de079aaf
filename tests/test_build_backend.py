"""Which compiler a build takes, on made-up machines."""

import importlib.util
from pathlib import Path

import pytest

_spec = importlib.util.spec_from_file_location(
    "build_backend", Path(__file__).parents[1] / "tools/build_backend.py"
)
backend = importlib.util.module_from_spec(_spec)
_spec.loader.exec_module(backend)


@pytest.fixture
def machine(monkeypatch, tmp_path):
    def describe(mode="AUTO", driver=None, nvcc=None, pypi=False):
        compiler = tmp_path / "nvcc"
        if nvcc:
            compiler.write_text(f"#!/bin/sh\necho 'Cuda compilation tools, release {nvcc}, V'\n")
            compiler.chmod(0o755)
        from_pypi = backend.Nvcc("pypi/bin/nvcc", (13, 0)) if pypi else None
        monkeypatch.setenv("CUDACXX", str(compiler))
        monkeypatch.setenv("LIBRARY_PATH", "")
        monkeypatch.setenv("EDGEKIT_CUDA", mode)
        monkeypatch.setattr(backend.sys, "platform", "linux")
        monkeypatch.setattr(backend, "driver_version", lambda: driver)
        monkeypatch.setattr(backend, "pypi_nvcc", lambda: from_pypi)

    return describe


def built(monkeypatch, cuda_compiles=True):
    """The definitions of the build that succeeds."""

    def build_wheel(folder, settings, metadata_directory):
        if settings["cmake.define.EDGEKIT_CUDA"] == "ON" and not cuda_compiles:
            raise SystemExit(1)
        return {name.removeprefix("cmake.define."): value for name, value in settings.items()}

    monkeypatch.setattr(backend.cmake, "build_wheel", build_wheel)
    return backend.build_wheel("dist")


@pytest.mark.parametrize(
    ("description", "downloads"),
    [
        ({}, False),
        ({"driver": (13, 0)}, True),
        ({"driver": (13, 1), "nvcc": "11.5"}, True),
        ({"driver": (13, 0), "nvcc": "12.0"}, False),
        ({"driver": (12, 4)}, False),
        ({"mode": "ON"}, True),
        ({"mode": "OFF", "driver": (13, 0)}, False),
    ],
)
def test_nvcc_is_downloaded_only_where_it_helps(machine, monkeypatch, description, downloads):
    machine(**description)
    monkeypatch.setattr(backend.cmake, "get_requires_for_build_wheel", lambda settings: [])
    assert backend.get_requires_for_build_wheel() == [backend.PYPI_TOOLKIT] * downloads


def test_pypis_nvcc_replaces_one_that_is_too_old(machine, monkeypatch):
    machine(nvcc="11.5", pypi=True)
    assert built(monkeypatch) == {"EDGEKIT_CUDA": "ON", "CMAKE_CUDA_COMPILER": "pypi/bin/nvcc"}
    assert backend.os.environ["LIBRARY_PATH"] == "pypi/lib"


@pytest.mark.parametrize(
    ("description", "reason"),
    [
        ({}, "no NVIDIA driver"),
        ({"driver": (12, 4)}, "the driver runs CUDA 12.4"),
        ({"driver": (13, 0)}, "build isolation"),
        ({"nvcc": "11.5"}, "is older than 11.8"),
        ({"nvcc": "12.0"}, "failed"),
    ],
)
def test_auto_falls_back_with_the_reason_and_on_does_not(machine, monkeypatch, description, reason):
    machine(**description)
    definitions = built(monkeypatch, cuda_compiles=False)
    assert definitions["EDGEKIT_CUDA"] == "OFF"
    assert reason in definitions["EDGEKIT_WHY_NO_CUDA"]
    machine(mode="ON", **description)
    with pytest.raises(SystemExit):
        built(monkeypatch, cuda_compiles=False)
