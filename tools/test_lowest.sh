#!/usr/bin/env bash
# Runs the tests on the oldest Python and the lowest version of each dependency that pyproject.toml
# allows. It needs uv. Arguments go to pytest. Set VENV to keep the environment between runs.
set -euo pipefail
cd "$(dirname "$0")/.."
if [ -z "${VENV:-}" ]; then
  VENV=$(mktemp -d)
  trap 'rm -rf "$VENV"' EXIT
fi
uv venv --allow-existing --python 3.11 "$VENV"
install=(uv pip install --python "$VENV")
# Left to timm, torchvision would be the newest, and would hold torch up with it.
"${install[@]}" --resolution lowest-direct --upgrade -r pyproject.toml --extra test 'torchvision>=0.24'
EDGEKIT_CUDA=OFF "${install[@]}" --no-deps --reinstall-package edgekit .
"$VENV/bin/pytest" "$@"
