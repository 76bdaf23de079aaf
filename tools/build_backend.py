"""The build back end: scikit-build-core, with a CUDA compiler found for it.

Most people with a GPU have a driver and pip's torch, but no toolkit. They get nvcc from PyPI, as a
build requirement. Under `EDGEKIT_CUDA=AUTO`, whatever stops the CUDA build leaves a CPU build that
knows the reason.
"""

import ctypes
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from importlib import metadata
from pathlib import Path
from typing import Any, NamedTuple

from scikit_build_core import build as cmake

Settings = dict[str, Any]
Version = tuple[int, int]

PYPI_TOOLKIT = "cuda-toolkit[nvcc,cudart,cccl,crt,nvvm]==13.0.*"
#: What a driver must support to run that toolkit's kernels. PyPI has no older nvcc.
PYPI_VERSION = (13, 0)
#: The first that knows sm_90.
OLDEST_NVCC = (11, 8)


class Nvcc(NamedTuple):
    path: str
    version: Version

    def __str__(self) -> str:
        return f"nvcc {_dotted(self.version)} at {self.path}"


def _dotted(version: Version) -> str:
    return ".".join(map(str, version))


def _mode(settings: Settings | None) -> str:
    given = (settings or {}).get("cmake.define.EDGEKIT_CUDA")
    mode = (given or os.environ.get("EDGEKIT_CUDA") or "AUTO").upper()
    if mode not in ("AUTO", "ON", "OFF"):
        raise SystemExit(f"EDGEKIT_CUDA must be AUTO, ON or OFF, not {mode}")
    return mode


def driver_version() -> Version | None:
    """The newest CUDA that NVIDIA's driver runs, if there is a driver."""
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return None
    number = ctypes.c_int()
    if driver.cuDriverGetVersion(ctypes.byref(number)) != 0:
        return None  # A toolkit's stub of the library.
    return number.value // 1000, number.value % 1000 // 10


def _nvcc_at(path: str) -> Nvcc | None:
    try:
        banner = subprocess.run([path, "--version"], capture_output=True, text=True).stdout
    except OSError:
        return None
    release = re.search(r"release (\d+)\.(\d+)", banner)
    return Nvcc(path, (int(release[1]), int(release[2]))) if release else None


def system_nvcc() -> Nvcc | None:
    home = os.environ.get("CUDA_HOME") or os.environ.get("CUDA_PATH") or "/usr/local/cuda"
    return _nvcc_at(os.environ.get("CUDACXX") or shutil.which("nvcc") or f"{home}/bin/nvcc")


def pypi_nvcc() -> Nvcc | None:
    try:
        files = metadata.files("nvidia-cuda-nvcc") or []
    except metadata.PackageNotFoundError:
        return None
    return next((_nvcc_at(str(file.locate())) for file in files if file.name == "nvcc"), None)


def _is_recent(nvcc: Nvcc | None) -> bool:
    return nvcc is not None and nvcc.version >= OLDEST_NVCC


def _toolkit_requirement(settings: Settings | None) -> list[str]:
    mode = _mode(settings)
    if mode == "OFF" or sys.platform != "linux" or _is_recent(system_nvcc()):
        return []
    driver = driver_version()
    would_run = driver is not None and driver >= PYPI_VERSION
    return [PYPI_TOOLKIT] if mode == "ON" or would_run else []


def _why_no_compiler() -> str:
    if nvcc := system_nvcc():
        return f"{nvcc} is older than {_dotted(OLDEST_NVCC)}"
    driver = driver_version()
    if driver is None:
        return "the machine that built it had no NVIDIA driver and no nvcc"
    if driver < PYPI_VERSION:
        return (
            f"there was no nvcc, and the driver runs CUDA {_dotted(driver)}, which is too old for "
            "the nvcc on PyPI. Update the driver or install a CUDA toolkit, then reinstall"
        )
    return f"there was no nvcc. Reinstall with build isolation, or with {PYPI_TOOLKIT} installed"


def _show_libraries_to_linker(nvcc: Nvcc) -> None:
    """PyPI's toolkit keeps them in `lib`, but its nvcc looks in `lib64`."""
    folders = [str(Path(nvcc.path).parents[1] / "lib"), os.environ.get("LIBRARY_PATH", "")]
    os.environ["LIBRARY_PATH"] = os.pathsep.join(filter(None, folders))


def _build(build: Callable[[Settings], str], settings: Settings | None) -> str:
    def build_with(**definitions: str) -> str:
        defined = {f"cmake.define.{name}": value for name, value in definitions.items()}
        return build((settings or {}) | defined)

    def build_without_cuda(reason: str) -> str:
        print(f"edgekit: building without CUDA: {reason}", file=sys.stderr)
        return build_with(EDGEKIT_CUDA="OFF", EDGEKIT_WHY_NO_CUDA=reason)

    mode = _mode(settings)
    if mode == "OFF":
        return build_without_cuda("EDGEKIT_CUDA was OFF")
    nvcc = next(filter(_is_recent, [system_nvcc(), pypi_nvcc()]), None)
    if nvcc is None:
        if mode == "ON":
            raise SystemExit(f"EDGEKIT_CUDA is ON, but {_why_no_compiler()}")
        return build_without_cuda(_why_no_compiler())
    if nvcc == pypi_nvcc():
        _show_libraries_to_linker(nvcc)
    try:
        return build_with(EDGEKIT_CUDA="ON", CMAKE_CUDA_COMPILER=nvcc.path)
    except SystemExit:  # How scikit-build-core reports that CMake failed.
        if mode == "ON":
            raise
    return build_without_cuda(f"{nvcc} failed. Reinstall with EDGEKIT_CUDA=ON to see its errors")


build_sdist = cmake.build_sdist
get_requires_for_build_sdist = cmake.get_requires_for_build_sdist
prepare_metadata_for_build_wheel = cmake.prepare_metadata_for_build_wheel
prepare_metadata_for_build_editable = cmake.prepare_metadata_for_build_editable


def get_requires_for_build_wheel(config_settings: Settings | None = None) -> list[str]:
    required = cmake.get_requires_for_build_wheel(config_settings)
    return required + _toolkit_requirement(config_settings)


def get_requires_for_build_editable(config_settings: Settings | None = None) -> list[str]:
    required = cmake.get_requires_for_build_editable(config_settings)
    return required + _toolkit_requirement(config_settings)


def build_wheel(
    wheel_directory: str,
    config_settings: Settings | None = None,
    metadata_directory: str | None = None,
) -> str:
    build = partial(cmake.build_wheel, wheel_directory, metadata_directory=metadata_directory)
    return _build(build, config_settings)


def build_editable(
    wheel_directory: str,
    config_settings: Settings | None = None,
    metadata_directory: str | None = None,
) -> str:
    build = partial(cmake.build_editable, wheel_directory, metadata_directory=metadata_directory)
    return _build(build, config_settings)
