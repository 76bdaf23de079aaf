// The 7×7 depthwise filter on a CPU. Maps lie as [row][x][16 channels], with zeros either side of
// x.
#pragma once

#include "common/matrix.h"
#include "common/simd.h"
#include "metablock/params.h"

namespace edgekit::EDGEKIT_ISA {

// One vector of channels for `Pixels` neighbours in a row, from `rows` rows of the window.
template <int Pixels>
EDGEKIT_INLINE void depthwise_tile(const float* in, ptrdiff_t row_stride, int rows,
                                   const float* taps, float* out, int out_stride) {
  Floats sums[Pixels] = {};
  for (int row = 0; row < rows; ++row, in += row_stride, taps += kTaps * kPanel) {
    Floats w[kTaps];
    EDGEKIT_UNROLL for (int k = 0; k < kTaps; ++k) w[k] = load(taps + k * kPanel);
    EDGEKIT_UNROLL for (int x = 0; x < Pixels + kTaps - 1; ++x) {
      const Floats v = load(in + x * kPanel);
      EDGEKIT_UNROLL for (int k = 0; k < kTaps; ++k) {
        if (x >= k && x - k < Pixels) sums[x - k] += v * w[k];
      }
    }
  }
  EDGEKIT_UNROLL for (int x = 0; x < Pixels; ++x) store(out + x * out_stride, sums[x]);
}

// The same for `count` neighbours, in tiles of about one size.
EDGEKIT_INLINE void depthwise_row(const float* in, ptrdiff_t row_stride, int rows,
                                  const float* taps, int count, float* out, int out_stride) {
  constexpr int kMost = 8;
  const int step = ceil_div(count, ceil_div(count, kMost));
  for (int i = 0; i < count; i += step)
    with_constant<kMost>(smaller(step, count - i), [&](auto pixels) EDGEKIT_LAMBDA {
      depthwise_tile<pixels.value>(in + i * kPanel, row_stride, rows, taps,
                                   out + ptrdiff_t(i) * out_stride, out_stride);
    });
}

}  // namespace edgekit::EDGEKIT_ISA
