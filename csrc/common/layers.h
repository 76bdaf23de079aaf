// What the two kinds of meta block share on a CPU: layers on a run of pixels that stays in the
// cache.
#pragma once

#include "common/narrowing.h"
#include "common/threads.h"

namespace edgekit::EDGEKIT_ISA {

constexpr int kPixels = 48;  // at most, in a run: whole tiles of 4, 6 and 8 rows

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
  const auto plus = [](V a, V b) EDGEKIT_LAMBDA { return a + b; };
  const float share = 1.0f / channels;
  // A pixel for each lane at a time, so that their sums overlap and are reduced together.
  for (int first = 0; first < pixels; first += kNarrowLanes) {
    const float* rows[kNarrowLanes];
    for (int i = 0; i < kNarrowLanes; ++i) rows[i] = x + smaller(first + i, pixels - 1) * channels;
    V totals[kNarrowLanes] = {};
    for (int c = 0; c < channels; c += kNarrowLanes)
      EDGEKIT_UNROLL for (int i = 0; i < kNarrowLanes; ++i) totals[i] += load<V>(rows[i] + c);
    const V mean = reduce_each(totals, plus) * share;
    V squares[kNarrowLanes] = {};
    for (int c = 0; c < channels; c += kNarrowLanes)
      EDGEKIT_UNROLL for (int i = 0; i < kNarrowLanes; ++i) {
        const V centred = load<V>(rows[i] + c) - mean[i];
        squares[i] += centred * centred;
      }
    const V scale = 1 / root(reduce_each(squares, plus) * share + float(kLayerNormEpsilon));
    for (int i = 0; i < smaller(kNarrowLanes, pixels - first); ++i)
      for (int c = 0; c < channels; c += kNarrowLanes)
        store(out + (first + i) * channels + c, (load<V>(rows[i] + c) - mean[i]) * scale[i]);
  }
}

}  // namespace edgekit::EDGEKIT_ISA
