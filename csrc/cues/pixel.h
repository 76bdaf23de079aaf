// The arithmetic of one pixel's cues.
#pragma once

#include "cues/params.h"

namespace edgekit {

// Into (−1, 1).
EDGEKIT_INLINE float squashed(float value, float knee) { return value / (magnitude(value) + knee); }

// A dither of one bin's width makes the bins soft, so a gentle slope draws no contour lines.
EDGEKIT_INLINE uint8_t bin_of(const CueLabelsParams& p, float value, bool is_colour, int y, int x) {
  const int dither_rank = 2 * ((x + y) & 1) + (y & 1);
  const float dither = (dither_rank + 0.5f) / 4;
  const float last_bin = p.bins - 1;
  const float shade = is_colour ? (squashed(value, p.colour_knee) + 1) / 2 : value;
  return uint8_t(int(smaller(larger(shade * last_bin + dither, 0.0f), last_bin)));
}

}  // namespace edgekit
