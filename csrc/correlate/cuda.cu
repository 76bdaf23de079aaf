// output[f] = taps[f] ⋆ input[sources[f]], with the borders repeated
//
// A whole bank of small filters in one launch, in full float32. A block copies a tile of one plane
// and its halo to shared memory. A thread makes a run of pixels down a column, and slides its
// window down with each tap, so that one value read from the tile serves the whole run.
#include "common/cuda.cuh"
#include "correlate/params.h"

namespace edgekit {
namespace {

constexpr int kTile = kWarp, kRun = 4;
constexpr int kThreads = kTile * kTile / kRun;

__global__ void __launch_bounds__(kThreads) correlate_kernel(const CorrelateParams p) {
  const unsigned across = ceil_div(p.width, kTile), down = ceil_div(p.height, kTile);
  const int left = blockIdx.x % across * kTile;
  const int top = blockIdx.x / across % down * kTile;
  const unsigned out_plane = blockIdx.x / across / down;
  const int filter = out_plane % p.filters;
  const int source = clamped(p.sources ? p.sources[filter] : filter, p.planes);
  const int64_t area = int64_t(p.height) * p.width;
  const float* input = p.input + (int64_t(out_plane / p.filters) * p.planes + source) * area;

  const int reach = p.side / 2;
  const int stride = kTile + 2 * reach;
  const int lane = threadIdx.x % kWarp, warp = threadIdx.x / kWarp;
  float* tile = reinterpret_cast<float*>(shared_memory());
  float* taps = tile + stride * stride;
  for (int y = warp; y < stride; y += kThreads / kWarp) {
    const float* row = input + int64_t(clamped(top + y - reach, p.height)) * p.width;
    for (int x = lane; x < stride; x += kWarp)
      tile[y * stride + x] = row[clamped(left + x - reach, p.width)];
  }
  for (int i = threadIdx.x; i < p.side * p.side; i += kThreads)
    taps[i] = p.taps[filter * p.side * p.side + i];
  __syncthreads();

  const int first_y = warp * kRun;
  if (left + lane >= p.width || top + first_y >= p.height) return;
  float sums[kRun] = {};
  for (int kx = 0; kx < p.side; ++kx) {
    const float* column = tile + first_y * stride + lane + kx;
    float window[kRun];
#pragma unroll
    for (int i = 1; i < kRun; ++i) window[i] = column[(i - 1) * stride];
    for (int ky = 0; ky < p.side; ++ky) {
      const float tap = taps[ky * p.side + kx];
#pragma unroll
      for (int i = 0; i < kRun; ++i) {
        window[i] = i + 1 < kRun ? window[(i + 1) % kRun] : column[(ky + i) * stride];
        sums[i] += tap * window[i];
      }
    }
  }
  float* to = p.output + out_plane * area + int64_t(top + first_y) * p.width + left + lane;
#pragma unroll
  for (int i = 0; i < kRun; ++i)
    if (top + first_y + i < p.height) to[int64_t(i) * p.width] = sums[i];
}

}  // namespace

void correlate_cuda(const CorrelateParams& p, int device, void* stream) {
  const int64_t tiles =
      int64_t(p.batch) * p.filters * ceil_div(p.height, kTile) * ceil_div(p.width, kTile);
  const int stride = kTile + p.side - 1;
  const size_t bytes = sizeof(float) * (stride * stride + p.side * p.side);
  launch(correlate_kernel, tiles, kThreads, bytes, device, stream, p);
}

}  // namespace edgekit
