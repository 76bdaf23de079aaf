// What the two kinds of meta block share on a CPU: layers on a run of pixels that stays in the
// cache.
#pragma once

#include "common/matmul.h"
#include "common/threads.h"

namespace edgekit::EDGEKIT_ISA {

constexpr int kPixels = 48;  // at most, in a run: whole tiles of 6 and of 8 rows

// Calls `body(start, count)` on runs that cover `total` pixels, as many for each thread.
template <class Body>
void parallel_runs(int64_t total, int threads, const Body& body) {
  const int64_t runs = smaller(((total - 1) / (kPixels * threads) + 1) * threads, total);
  const int64_t length = total / runs, longer = total % runs;
  parallel_for(runs, threads, [&](int64_t run) {
    body(run * length + smaller(run, longer), int(length + (run < longer)));
  });
}

// The gain and the bias are folded into the matrix that follows.
inline void layer_norm(const float* x, float* out, int pixels, int channels) {
  using V = NarrowFloats;
  // Each loop's iterations are independent, so their long sums overlap.
  float mean[kPixels], scale[kPixels];
  const float share = 1.0f / channels;
  for (int i = 0; i < pixels; ++i) {
    V total{};
    for (int c = 0; c < channels; c += kNarrowLanes) total += load<V>(x + i * channels + c);
    mean[i] = sum(total) * share;
  }
  for (int i = 0; i < pixels; ++i) {
    V total{};
    for (int c = 0; c < channels; c += kNarrowLanes) {
      const V centred = load<V>(x + i * channels + c) - mean[i];
      total += centred * centred;
    }
    scale[i] = sum(total) * share + float(kLayerNormEpsilon);
  }
  for (int i = 0; i < pixels; ++i) scale[i] = 1 / __builtin_sqrtf(scale[i]);
  for (int i = 0; i < pixels; ++i)
    for (int c = 0; c < channels; c += kNarrowLanes)
      store(out + i * channels + c, (load<V>(x + i * channels + c) - mean[i]) * scale[i]);
}

inline Product product(const float* input, int pixels, int depth, const float* weights,
                       int columns) {
  return {input, pixels, depth, depth, weights, columns, depth};
}

}  // namespace edgekit::EDGEKIT_ISA
