#!/usr/bin/env bash
# Builds the kernels for 64-bit Arm, and runs their tests under qemu: with NEON alone, and with its
# dot product. It needs Debian 12 with g++-aarch64-linux-gnu and qemu-user, and uv, CMake, Ninja and
# pybind11 beside Python 3.11.
# Usage: tools/test_aarch64.sh FOLDER [PYTEST_ARGUMENTS]
set -euo pipefail
work=$(realpath -m "$1")
cd "$(dirname "$0")/.."
root=$work/root

fetch_python() {
  mkdir -p "$work"/{lists,archives}/partial
  local apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64
    -o Dir::State::Lists="$work/lists" -o Dir::State::status=/dev/null -o Dir::Cache="$work")
  "${apt[@]}" update
  "${apt[@]}" install --download-only --no-install-recommends python3.11 libpython3.11-dev \
    libgomp1 libstdc++6
  for package in "$work"/archives/*.deb; do dpkg --extract "$package" "$root"; done
}

[[ -d $root ]] || fetch_python
# Torch 2.9's wheel for Arm brings no CUDA libraries.
uv pip install --target "$work/libraries" --python-version 3.11 \
  --python-platform aarch64-manylinux_2_36 -r pyproject.toml pytest scikit-image 'torch==2.9.*'

cmake -S . -B "$work/build" -G Ninja -DCMAKE_BUILD_TYPE=Release \
  -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64 \
  -DCMAKE_CXX_COMPILER=aarch64-linux-gnu-g++ -DCMAKE_CXX_FLAGS="-idirafter $root/usr/include" \
  -DPython_EXECUTABLE="$(command -v python)" -DPython_INCLUDE_DIR="$root/usr/include/python3.11" \
  -Dpybind11_DIR="$(python -m pybind11 --cmakedir)"
cmake --build "$work/build"
mkdir -p "$work/module"
cp "$work"/build/_edgekit*.so "$work/module/_edgekit.so"

PYTHONPATH=$work/module:$work/libraries:$PWD qemu-aarch64 -cpu neoverse-n1 -L "$root" \
  "$root/usr/bin/python3.11" -m pytest tests/ops "${@:2}"
