#!/usr/bin/env bash
# On a machine with a GPU: build, test, sanitize, time and score. Every step runs, whatever fails.
# Usage: benchmarks/gpu.sh [-s STEP]... RESULTS_FOLDER [BSDS500_ROOT]
# Only `fetch` needs a network. Each of the other steps is stopped after nine minutes.
set -uo pipefail
all_steps=(fetch build check tests memcheck racecheck kernels compiled-metablock
  compiled-suppression detectors profile accurate scores)

steps=()
while getopts s: _; do steps+=("${OPTARG-}"); done
shift $((OPTIND - 1))
((${#steps[@]})) || steps=("${all_steps[@]}")
for step in "${steps[@]}"; do
  if [[ $# -eq 0 || " ${all_steps[*]} " != *" $step "* ]]; then
    echo "usage: $0 [-s STEP]... RESULTS_FOLDER [BSDS500_ROOT]" >&2
    echo "steps: ${all_steps[*]}" >&2
    exit 2
  fi
done
results=$(realpath -m "$1")
data=${2:+$(realpath "$2")}
mkdir -p "$results"
cd "$(dirname "$0")/.." || exit
export PYTHONUNBUFFERED=1 EDGEKIT_CUDA=ON

# All that a build and a run need, and `accurate`'s backbone.
fetch() {
  python -m pip install '.[test]' pybind11 cmake ninja &&
    python -c 'import edgekit; edgekit.load("accurate")' &&
    PYTHONPATH=tools python -c 'import build_backend as b; print(*b.get_requires_for_build_wheel())' |
    xargs -r python -m pip install
}

sanitize() {
  PYTORCH_NO_CUDA_MEMORY_CACHING=1 compute-sanitizer --tool "$1" --error-exitcode 1 \
    --kernel-name kns=edgekit "${@:2}"
}

scores() {
  [[ $data ]] || { echo "no BSDS500_ROOT was given" && return; }
  for device in cpu cuda; do
    for detector in nbed pblite; do
      echo "$detector on $device"
      edgekit eval "$data" --split val --detector $detector --device $device || return
    done
  done
}

run() {
  local json=(--json "$results/$1.json")
  case $1 in
  build) python -m pip install -v . --no-index --no-deps --no-build-isolation ;;
  check) python -c 'import torch; torch.zeros(1, device="cuda")' && edgekit info --check ;;
  tests) python -m pytest -m cuda ;;
  memcheck) sanitize memcheck python -m pytest -m cuda tests/ops ;;
  racecheck) sanitize racecheck edgekit info --check ;;
  kernels) python benchmarks/kernels.py --device cuda --no-compile "${json[@]}" ;;
  compiled-*) python benchmarks/kernels.py --device cuda --only "${1#compiled-}" "${json[@]}" ;;
  detectors) python benchmarks/detectors.py --only gpu "${json[@]}" ;;
  profile | accurate) python benchmarks/detectors.py --only "$1" "${json[@]}" ;;
  scores) scores ;;
  esac
}
export -f run sanitize scores
export results data

failed=()
for step in "${steps[@]}"; do
  echo "== $step" | tee -a "$results/log.txt"
  if [[ $step == fetch ]]; then
    fetch
  else
    HF_HUB_OFFLINE=1 timeout 540 bash -c 'run "$0"' "$step"
  fi 2>&1 | tee -a "$results/log.txt" || failed+=("$step")
done
((${#failed[@]} == 0)) || { echo "failed: ${failed[*]}" >&2 && exit 1; }
