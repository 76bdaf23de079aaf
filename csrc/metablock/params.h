#pragma once

#include "common/matrix.h"
#include "common/tile.h"

namespace edgekit {

constexpr int kTaps = 7, kReach = kTaps / 2;

// A stage of SepConv blocks. `channels` is a multiple of 8 on a CPU and of 16 on a GPU.
struct MetaBlockParams {
  const void* input;  // batch × height × width × channels
  void* output;       // the same
  void* workspace;    // two expanded maps of `expanded_size` elements
  // For each block pw1, pw2, fc1 and fc2, with the norms' gains folded in: in panels on a CPU, in
  // tensor-core fragments on a GPU. Columns are padded to a multiple of 16.
  const void* matrices;
  // For each block the two StarReLUs' scale and bias, then the filters as [2·channels/16][49][16].
  const float* filters;
  int batch, height, width, channels, hidden, blocks;
  int tile_pixels;  // on a GPU: kSmallTile or kLargeTile
  int tile_warps;   // on a GPU: up to kMostTileWarps
  Precision precision;
  Arithmetic arithmetic;  // float32 on a GPU, whose products are in `precision`
};

// The width of a GPU's tiles.
constexpr int kTileWidth = 8;

// A row of an expanded map has zeros either side, on a GPU up to the last tile's reach.
EDGEKIT_INLINE int expanded_width(int width) {
  return ceil_div(width, kTileWidth) * kTileWidth + 2 * kReach;
}

EDGEKIT_INLINE int64_t expanded_size(int batch, int height, int width, int channels) {
  return int64_t(batch) * height * expanded_width(width) * 2 * channels;
}

// Launch i of n + 1 finishes block i − 1 and starts block i. Null pointers mark the part that the
// first and the last launch lack.
template <class T>
struct MetaLaunch {
  const T *residual, *expanded_in, *pw2, *fc1, *fc2;
  const float *depthwise, *mlp_star;
  T *output, *expanded_out;
  const T* pw1;
  const float* mixer_star;
  int batch, height, width, channels, hidden;
  Arithmetic arithmetic;
};

template <class T>
EDGEKIT_INLINE MetaLaunch<T> meta_launch(const MetaBlockParams& p, int i) {
  // The sizes of a block's parts. Its filters start with a panel that holds the StarReLUs.
  const int c = p.channels;
  const int64_t pw1 = matrix_size(p.arithmetic, c, 2 * c);
  const int64_t pw2 = matrix_size(p.arithmetic, 2 * c, c);
  const int64_t fc1 = matrix_size(p.arithmetic, c, p.hidden);
  const int64_t matrices = pw1 + pw2 + fc1 + matrix_size(p.arithmetic, p.hidden, c);
  const int64_t filters = 16 + 2 * c * kTaps * kTaps;
  const int64_t expanded = expanded_size(p.batch, p.height, p.width, p.channels);
  MetaLaunch<T> launch{};
  launch.batch = p.batch;
  launch.height = p.height;
  launch.width = p.width;
  launch.channels = p.channels;
  launch.hidden = p.hidden;
  launch.arithmetic = p.arithmetic;
  launch.output = static_cast<T*>(p.output);
  launch.residual = i <= 1 ? static_cast<const T*>(p.input) : launch.output;
  if (i > 0) {
    launch.expanded_in = static_cast<T*>(p.workspace) + (i - 1) % 2 * expanded;
    launch.pw2 = static_cast<const T*>(p.matrices) + (i - 1) * matrices + pw1;
    launch.fc1 = launch.pw2 + pw2;
    launch.fc2 = launch.fc1 + fc1;
    launch.mlp_star = p.filters + (i - 1) * filters + 2;
    launch.depthwise = p.filters + (i - 1) * filters + 16;
  }
  if (i < p.blocks) {
    launch.expanded_out = static_cast<T*>(p.workspace) + i % 2 * expanded;
    launch.pw1 = static_cast<const T*>(p.matrices) + i * matrices;
    launch.mixer_star = p.filters + i * filters;
  }
  return launch;
}

void meta_block_cuda(const MetaBlockParams&, int device, void* stream);

}  // namespace edgekit
