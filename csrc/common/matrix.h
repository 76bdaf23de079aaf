// How a depth × columns matrix of weights lies in memory on a CPU.
//
// It is cut into panels of 16 columns, [column / 16][word][column % 16], so that the matrix kernel
// reads it in order. A word has 32 bits, and holds one float, or the values of two neighbouring
// depths in bfloat16, or of four in int8. An int8 panel ends with two rows of floats: each column's
// step, and the sum of its integers.
#pragma once

#include "common/portable.h"

namespace edgekit {

// What the products are taken in. Sums, and all that lies between products, stay in 32 bits.
// The narrow forms need a depth that is a multiple of 8.
enum class Arithmetic { kFloat32, kBfloat16, kInt8 };

constexpr int kPanel = 16;

EDGEKIT_INLINE int words_of(Arithmetic arithmetic, int depth) {
  if (arithmetic == Arithmetic::kInt8) return depth / 4;
  return arithmetic == Arithmetic::kBfloat16 ? depth / 2 : depth;
}

EDGEKIT_INLINE int panel_rows(Arithmetic arithmetic, int depth) {
  return words_of(arithmetic, depth) + (arithmetic == Arithmetic::kInt8 ? 2 : 0);
}

// In words.
EDGEKIT_INLINE int64_t matrix_size(Arithmetic arithmetic, int depth, int columns) {
  return int64_t(panel_rows(arithmetic, depth)) * ceil_div(columns, kPanel) * kPanel;
}

// Whether a linear layer spreads its inputs before it rounds them; see `spread`.
EDGEKIT_INLINE bool spreads(Arithmetic arithmetic, int depth) {
  return arithmetic == Arithmetic::kInt8 && depth >= 192 && depth % 64 == 0;
}

}  // namespace edgekit
