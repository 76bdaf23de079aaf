// Bilinear resizing to twice the size on a CPU, a row at a time.
#pragma once

#include "common/simd.h"

namespace edgekit::EDGEKIT_ISA {

// Row y of a height × width × channels map at twice its size, in steps of one V. `blend` has room
// for width + 2 pixels. Each value goes to `put(index in the row, channel, value)`.
template <class V, class Put>
EDGEKIT_INLINE void doubled_row(const float* map, int height, int width, int channels, int y,
                                float* __restrict blend, const Put& put) {
  constexpr int kStep = kLanesOf<V>;
  const auto mix = [](const float* near, const float* far)
                       EDGEKIT_LAMBDA { return 0.75f * load<V>(near) + 0.25f * load<V>(far); };
  const ptrdiff_t length = ptrdiff_t(width) * channels;
  const int other = y % 2 ? smaller(y / 2 + 1, height - 1) : larger(y / 2 - 1, 0);
  const float* near = map + y / 2 * length;
  const float* far = map + other * length;
  float* const row = blend + channels;
  for (ptrdiff_t i = 0; i < length; i += kStep) store(row + i, mix(near + i, far + i));
  for (int c = 0; c < channels; c += kStep) {
    store(row - channels + c, load<V>(row + c));
    store(row + length + c, load<V>(row + length - channels + c));
    for (ptrdiff_t x = 0; x < width; ++x) {
      const float* middle = row + x * channels + c;
      put(2 * x * channels + c, c, mix(middle, middle - channels));
      put((2 * x + 1) * channels + c, c, mix(middle, middle + channels));
    }
  }
}

}  // namespace edgekit::EDGEKIT_ISA
