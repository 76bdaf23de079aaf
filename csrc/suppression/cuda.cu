// Edge NMS. `pixel.h` has the arithmetic of the first pass, and `climb.h` that of the second.
//
// A block makes its tile's planes in shared memory. The tile is large enough that its halo adds
// only three quarters to the reads, which L2 serves, and small enough for five blocks a
// multiprocessor.
#include "common/cuda.cuh"
#include "suppression/climb.h"
#include "suppression/params.h"
#include "suppression/pixel.h"

namespace edgekit {
namespace {

constexpr int kTileWidth = 64;
constexpr int kTileHeight = 32;
constexpr int kThreads = 256;
constexpr int kStride = kTileWidth + 2 * kInputHalo;
constexpr int kPlaneSize = (kTileHeight + 2 * kInputHalo) * kStride;
constexpr size_t kSharedBytes = 3 * sizeof(float) * kPlaneSize;
static_assert(kSharedBytes <= 48 * 1024);

struct Plane {
  const float* centre;
  EDGEKIT_INLINE float operator()(int dx, int dy) const { return centre[dy * kStride + dx]; }
};

struct Line {
  const float* centre;
  int step;
  EDGEKIT_INLINE float operator()(int d) const { return centre[d * step]; }
};

// Calls `body(x, y, index)` over the tile and a halo, at every Step-th row, then waits for the
// block.
template <int HaloX, int HaloY, int Step = 1, class Body>
__device__ __forceinline__ void sweep(const Body& body) {
  constexpr unsigned width = kTileWidth + 2 * HaloX;
  constexpr unsigned height = kTileHeight + 2 * HaloY;
  static_assert(height % Step == 0);
  for (unsigned i = threadIdx.x; i < width * height / Step; i += kThreads) {
    const int x = int(i % width) - HaloX;
    const int y = int(i / width) * Step - HaloY;
    body(x, y, y * kStride + x);
  }
  __syncthreads();
}

// Sets a plane to `value(x, y, index)`. A thread makes a run of rows before it stores any, so that
// they share their loads and their index arithmetic.
template <int HaloX, int HaloY, int Run, class Value>
__device__ __forceinline__ void fill(float* plane, const Value& value) {
  sweep<HaloX, HaloY, Run>([&](int x, int y, int i) {
    float values[Run];
#pragma unroll
    for (int k = 0; k < Run; ++k) values[k] = value(x, y + k, i + k * kStride);
#pragma unroll
    for (int k = 0; k < Run; ++k) plane[i + k * kStride] = values[k];
  });
}

struct Tile {
  int64_t image;
  int left, top;
};

template <int Width, int Height>
__device__ __forceinline__ Tile block_tile(const EdgeNmsParams& p) {
  const int across = ceil_div(p.width, Width);
  const int down = ceil_div(p.height, Height);
  return {blockIdx.x / across / down, int(blockIdx.x % across) * Width,
          int(blockIdx.x / across % down) * Height};
}

template <bool Bsds>
__global__ void __launch_bounds__(kThreads) edge_nms_kernel(const EdgeNmsParams p) {
  const Tile tile = block_tile<kTileWidth, kTileHeight>(p);
  const int64_t first_row = tile.image * p.height;
  float* input = reinterpret_cast<float*>(shared_memory()) + kInputHalo * (kStride + 1);
  float* blur = input + kPlaneSize;
  float* ridge = blur + kPlaneSize;
  const auto inside = [&](int x, int y) {
    return unsigned(tile.left + x) < unsigned(p.width) &&
           unsigned(tile.top + y) < unsigned(p.height);
  };

  if (inside(-kInputHalo, -kInputHalo) &&
      inside(kTileWidth + kInputHalo - 1, kTileHeight + kInputHalo - 1)) {
    const float* corner = p.input + (first_row + tile.top) * p.width + tile.left;
    fill<kInputHalo, kInputHalo, 2>(
        input, [&](int x, int y, int) { return corner[int64_t(y) * p.width + x]; });
  } else {
    fill<kInputHalo, kInputHalo, 2>(input, [&](int x, int y, int) {
      const int64_t row = first_row + reflect(tile.top + y, p.height);
      return p.input[row * p.width + reflect(tile.left + x, p.width)];
    });
  }
  if (Bsds)
    fill<kSourceHalo, kSourceHalo, 4>(
        ridge, [&](int, int, int i) { return bsds_ridge(Plane{input + i}); });
  float* source = Bsds ? ridge : input;
  float* spare = Bsds ? input : ridge;
  fill<kSourceHalo, kBlurHalo, 4>(
      spare, [&](int, int, int i) { return triangle<Bsds>(Line{source + i, kStride}); });
  fill<kBlurHalo, kBlurHalo, 2>(
      blur, [&](int, int, int i) { return triangle<Bsds>(Line{spare + i, 1}); });
  if (!Bsds)
    fill<1, 1, 2>(ridge, [&](int x, int y, int i) {
      if (inside(x, y)) return thin_ridge(input[i], Plane{blur + i});
      if (p.terrain && tile.left + x <= p.width && tile.top + y <= p.height)
        *terrain_at(p, tile.image, tile.left + x, tile.top + y) = 0;  // Its frame.
      return 0.0f;
    });
  sweep<0, 0>([&](int x, int y, int i) {
    if (!inside(x, y)) return;
    const int column = tile.left + x;
    const int row = tile.top + y;
    float value;
    if (Bsds) {
      value = bsds_pixel<float>(Plane{ridge + i}, Plane{blur + i}, column, p.width - 1 - column,
                                row, p.height - 1 - row);
    } else {
      value = thin_pixel(Plane{ridge + i}, Plane{blur + i}, input[i]);
      if (p.terrain) *terrain_at(p, tile.image, column, row) = terrain_value(ridge[i], value);
    }
    p.output[(first_row + row) * p.width + column] = value;
  });
}

// A thread a pixel, and a warp a row. The neighbours and the short climbs are served by L1.
constexpr int kClimbRows = kThreads / kWarp;

__global__ void __launch_bounds__(kThreads) close_outlines_kernel(const EdgeNmsParams p) {
  const Tile tile = block_tile<kWarp, kClimbRows>(p);
  const int x = tile.left + threadIdx.x % kWarp;
  const int y = tile.top + threadIdx.x / kWarp;
  if (x < p.width && y < p.height) close_outlines_at(p, tile.image, x, y);
}

}  // namespace

void edge_nms_cuda(const EdgeNmsParams& p, int device, void* stream) {
  const auto tiles = [&](int width, int height) {
    return int64_t(p.batch) * ceil_div(p.height, height) * ceil_div(p.width, width);
  };
  const bool bsds = p.protocol == NmsProtocol::kBsds;
  launch(bsds ? edge_nms_kernel<true> : edge_nms_kernel<false>, tiles(kTileWidth, kTileHeight),
         kThreads, kSharedBytes, device, stream, p);
  if (p.protocol == NmsProtocol::kThin)
    launch(close_outlines_kernel, tiles(kWarp, kClimbRows), kThreads, 0, device, stream, p);
}

}  // namespace edgekit
