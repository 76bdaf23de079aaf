// The sizes of the tiles of pixels that the CUDA kernels of both kinds of meta block work on.
#pragma once

#include "common/portable.h"

namespace edgekit {

constexpr int kSmallTile = 32, kLargeTile = 64;  // pixels
constexpr int kMostTileWarps = 16;
// Added to each row in shared memory, so that eight rows fall in different banks.
constexpr int kSkew = 8;

// A float32 residual, its 16-bit norm, and a 16-bit layer of `wide` channels.
EDGEKIT_INLINE size_t tile_shared_bytes(int pixels, int channels, int wide) {
  return size_t(pixels) * (6 * (channels + kSkew) + 2 * (wide + kSkew));
}

}  // namespace edgekit
