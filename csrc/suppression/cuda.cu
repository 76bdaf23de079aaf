// Edge NMS with one read and one write of the map; `pixel.h` has the arithmetic.
//
// A block makes its tile's planes in shared memory. The tile is large enough that its halo adds
// only three quarters to the reads, which L2 serves, and small enough for five blocks a
// multiprocessor.
#include "common/cuda.cuh"
#include "suppression/params.h"
#include "suppression/pixel.h"

namespace edgekit {
namespace {

constexpr int kTileWidth = 64, kTileHeight = 32, kThreads = 256;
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
  constexpr unsigned width = kTileWidth + 2 * HaloX, height = kTileHeight + 2 * HaloY;
  static_assert(height % Step == 0);
  for (unsigned i = threadIdx.x; i < width * height / Step; i += kThreads) {
    const int x = int(i % width) - HaloX, y = int(i / width) * Step - HaloY;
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

template <bool Bsds>
__global__ void __launch_bounds__(kThreads) edge_nms_kernel(const EdgeNmsParams p) {
  const int across = ceil_div(p.width, kTileWidth), down = ceil_div(p.height, kTileHeight);
  const int left = blockIdx.x % across * kTileWidth, top = blockIdx.x / across % down * kTileHeight;
  const int64_t first_row = int64_t(blockIdx.x / across / down) * p.height;
  float* input = reinterpret_cast<float*>(shared_memory()) + kInputHalo * (kStride + 1);
  float *blur = input + kPlaneSize, *ridge = blur + kPlaneSize;
  const auto inside = [&](int x, int y) {
    return unsigned(left + x) < unsigned(p.width) && unsigned(top + y) < unsigned(p.height);
  };

  if (inside(-kInputHalo, -kInputHalo) &&
      inside(kTileWidth + kInputHalo - 1, kTileHeight + kInputHalo - 1)) {
    const float* corner = p.input + (first_row + top) * p.width + left;
    fill<kInputHalo, kInputHalo, 2>(
        input, [&](int x, int y, int) { return corner[int64_t(y) * p.width + x]; });
  } else {
    fill<kInputHalo, kInputHalo, 2>(input, [&](int x, int y, int) {
      return p
          .input[(first_row + reflect(top + y, p.height)) * p.width + reflect(left + x, p.width)];
    });
  }
  if (Bsds)
    fill<kSourceHalo, kSourceHalo, 4>(
        ridge, [&](int, int, int i) { return bsds_ridge(Plane{input + i}); });
  float *source = Bsds ? ridge : input, *spare = Bsds ? input : ridge;
  fill<kSourceHalo, kBlurHalo, 4>(
      spare, [&](int, int, int i) { return triangle<Bsds>(Line{source + i, kStride}); });
  fill<kBlurHalo, kBlurHalo, 2>(
      blur, [&](int, int, int i) { return triangle<Bsds>(Line{spare + i, 1}); });
  if (!Bsds)
    fill<1, 1, 2>(ridge, [&](int x, int y, int i) {
      return inside(x, y) ? thin_ridge(input[i], Plane{blur + i}) : 0;
    });
  sweep<0, 0>([&](int x, int y, int i) {
    if (!inside(x, y)) return;
    x += left, y += top;
    p.output[(first_row + y) * p.width + x] =
        Bsds ? bsds_pixel<float>(Plane{ridge + i}, Plane{blur + i}, x, p.width - 1 - x, y,
                                 p.height - 1 - y)
             : thin_pixel(Plane{ridge + i}, Plane{blur + i}, input[i]);
  });
}

}  // namespace

void edge_nms_cuda(const EdgeNmsParams& p, int device, void* stream) {
  const int64_t tiles =
      int64_t(p.batch) * ceil_div(p.height, kTileHeight) * ceil_div(p.width, kTileWidth);
  launch(p.bsds ? edge_nms_kernel<true> : edge_nms_kernel<false>, tiles, kThreads, kSharedBytes,
         device, stream, p);
}

}  // namespace edgekit
