// label = argmin over centres c of |c|²/2 − c·x, the first where several tie.
//
// Lanes are points, so the matrix of distances is never stored. Several vectors go at once to hide
// the latency of the comparisons.
#include "common/simd.h"
#include "common/threads.h"
#include "nearest/params.h"

namespace edgekit::EDGEKIT_ISA {
namespace {

constexpr int kVectors = 4;
constexpr int kGroup = kVectors * kLanes;  // points at once
constexpr int kTask = 32 * kGroup;         // points for a thread at a time

void label_group(const NearestParams& p, const float* half_norms, int64_t start, int count) {
  alignas(64) float x[kMaxDimensions][kGroup];
  for (int d = 0; d < p.dimensions; ++d) {
    const float* from = p.points + d * p.count + start;
    if (count == kGroup)
      __builtin_memcpy(x[d], from, sizeof x[d]);
    else
      for (int i = 0; i < kGroup; ++i) x[d][i] = from[smaller(i, count - 1)];
  }
  Floats least[kVectors];
  Floats label[kVectors] = {};
  for (Floats& v : least) v = __builtin_inff() - Floats{};
  for (int c = 0; c < p.clusters; ++c) {
    Floats cost[kVectors];
    EDGEKIT_UNROLL for (int j = 0; j < kVectors; ++j) cost[j] = half_norms[c] - Floats{};
    for (int d = 0; d < p.dimensions; ++d) {
      const float centre = p.centres[c * p.dimensions + d];
      EDGEKIT_UNROLL for (int j = 0; j < kVectors; ++j) cost[j] -= centre * load(x[d] + j * kLanes);
    }
    EDGEKIT_UNROLL for (int j = 0; j < kVectors; ++j) {
      label[j] = cost[j] < least[j] ? float(c) - Floats{} : label[j];
      least[j] = smaller(cost[j], least[j]);
    }
  }
  EDGEKIT_UNROLL for (int j = 0; j < kVectors; ++j) store(x[0] + j * kLanes, label[j]);
  for (int i = 0; i < count; ++i) p.labels[start + i] = uint8_t(x[0][i]);
}

}  // namespace

void nearest(const NearestParams& p, int threads) {
  float half_norms[256] = {};
  for (int i = 0; i < p.clusters * p.dimensions; ++i)
    half_norms[i / p.dimensions] += 0.5f * p.centres[i] * p.centres[i];
  parallel_for((p.count + kTask - 1) / kTask, threads, [&](int64_t task) {
    const int64_t end = smaller(p.count, (task + 1) * kTask);
    for (int64_t start = task * kTask; start < end; start += kGroup)
      label_group(p, half_norms, start, int(smaller<int64_t>(kGroup, end - start)));
  });
}

}  // namespace edgekit::EDGEKIT_ISA
