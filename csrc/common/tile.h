// The sizes of the tiles of pixels that the CUDA kernels of both kinds of meta block work on.
#pragma once

#include "common/portable.h"

namespace edgekit {

constexpr int kSmallTile = 32, kLargeTile = 64;  // pixels
// Added to each row in shared memory, so that eight rows fall in different banks.
constexpr int kSkew = 8;

// A float32 residual, its 16-bit norm, and a 16-bit wide layer.
EDGEKIT_INLINE size_t tile_shared_bytes(int pixels, int channels, int hidden) {
  return size_t(pixels) * (6 * (channels + kSkew) + 2 * (larger(2 * channels, hidden) + kSkew));
}

}  // namespace edgekit
