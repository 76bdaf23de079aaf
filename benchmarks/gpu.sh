#!/usr/bin/env bash
# On a machine with a GPU: build, test, sanitize, time and score. Every step runs, whatever fails.
# Usage: benchmarks/gpu.sh RESULTS_FOLDER [BSDS500_ROOT]
# With no network, install the dependencies first and set PIP_FLAGS="--no-build-isolation --no-deps".
set -uo pipefail
results=$(realpath -m "$1") data=${2:+$(realpath "$2")} status=0
mkdir -p "$results"
cd "$(dirname "$0")/.." || exit

export PYTHONUNBUFFERED=1
step() { { echo "== $1" && "${@:2}"; } 2>&1 | tee -a "$results/log.txt" || status=1; }

step build python -m pip install -v '.[test]' ${PIP_FLAGS-} \
  -C cmake.define.EDGEKIT_CUDA=ON -C cmake.define.EDGEKIT_NVCC_STRICT=ON
step info edgekit info
step gpu python -c 'import torch; torch.zeros(1, device="cuda")'
step tests python -m pytest -m cuda
for tool in memcheck racecheck; do
  step "$tool" env PYTORCH_NO_CUDA_MEMORY_CACHING=1 compute-sanitizer --tool "$tool" \
    --error-exitcode 1 --kernel-name kns=edgekit python -m pytest -m cuda tests/kernels
done
step kernels python benchmarks/kernels.py --device cuda --json "$results/kernels.json"
step detectors python benchmarks/detectors.py --only gpu profile accurate \
  --json "$results/detectors.json"
if [[ $data ]]; then
  for device in cpu cuda; do
    for detector in nbed pblite; do
      step "ods-$detector-$device" edgekit eval "$data" --split val --detector $detector --device $device
    done
  done
fi
exit $status
