// The pyramid's three steps; `pixel.h` has the formulas.
//
// In the join a block first weighs the evidence for its tile and a border of one pixel, and keeps
// the ridge's logarithm in shared memory, where each pixel then finds its neighbours'.
#include "common/pixels.cuh"
#include "pyramid/pixel.h"

namespace edgekit {
namespace {

constexpr int kTileColumns = 32, kTileRows = 8;  // with the border
constexpr int kTileThreads = kTileColumns * kTileRows;

template <class T>
__global__ void __launch_bounds__(kPixelThreads) halve_kernel(const HalveParams p) {
  const PixelOfThread own(ceil_div(p.height, 2), ceil_div(p.width, 2));
  if (!own.inside) return;
  const Block<T> block(p.pixels, own.image, own.y, own.x, p.height, p.width);
#pragma unroll
  for (int c = 0; c < 3; ++c) static_cast<T*>(p.output)[3 * own.index + c] = block.mean(c);
}

template <class T>
__global__ void __launch_bounds__(kPixelThreads) roughness_kernel(const RoughnessParams p) {
  constexpr int kBlocks = kCell / 2;
  const PixelOfThread own(ceil_div(p.height, kCell), ceil_div(p.width, kCell));
  if (!own.inside) return;
  const int rows = smaller(kBlocks, ceil_div(p.height, 2) - own.y * kBlocks);
  const int columns = smaller(kBlocks, ceil_div(p.width, 2) - own.x * kBlocks);
  float total = 0;
  for (int y = own.y * kBlocks; y < own.y * kBlocks + rows; ++y)
    for (int x = own.x * kBlocks; x < own.x * kBlocks + columns; ++x) {
      const Block<T> block(p.pixels, own.image, y, x, p.height, p.width);
      total += block.roughness();
    }
  p.output[own.index] = total / (rows * columns);
}

// Sets `smooth` and `peak`.
__device__ __forceinline__ Evidence<float> enlarged(const float* map, int height, int width,
                                                    Taps rows, Taps columns) {
  const Spline<float> down(rows.fraction), across(columns.fraction);
  Evidence<float> evidence{};
#pragma unroll
  for (int i = 0; i < 16; ++i) {
    const int64_t y = clamped(rows.first + i / 4, height);
    const float value = map[y * width + clamped(columns.first + i % 4, width)];
    evidence.smooth += down.weights[i / 4] * across.weights[i % 4] * value;
    evidence.peak = larger(evidence.peak, value);
  }
  return evidence;
}

__device__ __forceinline__ Evidence<float> weigh(const JoinParams& p, int64_t image, int y, int x) {
  Evidence<float> evidence =
      enlarged(p.coarse + image * p.coarse_height * p.coarse_width, p.coarse_height, p.coarse_width,
               map_taps(y, p.step_y), map_taps(x, p.step_x));
  if (!p.fine) return evidence;
  const int rows = ceil_div(p.height, 2 * kCell);
  const int columns = ceil_div(p.width, 2 * kCell);
  evidence.sharpness =
      enlarged(p.sharpness + image * rows * columns, rows, columns, cell_taps(y), cell_taps(x))
          .smooth;
#pragma unroll
  for (int i = 0; i < 9; ++i) {
    const float weight = (i / 3 == 1 ? 0.5f : 0.25f) * (i % 3 == 1 ? 0.5f : 0.25f);
    const int64_t row = image * p.height + clamped(y + i / 3 - 1, p.height);
    evidence.nearby += weight * p.fine[row * p.width + clamped(x + i % 3 - 1, p.width)];
  }
  return evidence;
}

__global__ void __launch_bounds__(kTileThreads) join_kernel(const JoinParams p) {
  const unsigned across = ceil_div(p.width, kTileColumns - 2);
  const unsigned down = ceil_div(p.height, kTileRows - 2);
  const int64_t image = blockIdx.x / across / down;
  const int row = threadIdx.x / kTileColumns;
  const int column = threadIdx.x % kTileColumns;
  const int y = int(blockIdx.x / across % down) * (kTileRows - 2) + row - 1;
  const int x = int(blockIdx.x % across) * (kTileColumns - 2) + column - 1;

  const Evidence<float> evidence = weigh(p, image, clamped(y, p.height), clamped(x, p.width));
  float* ridge = reinterpret_cast<float*>(shared_memory()) + threadIdx.x;
  *ridge = logf(evidence.ridge());
  __syncthreads();

  const bool border = row % (kTileRows - 1) == 0 || column % (kTileColumns - 1) == 0;
  if (border || y >= p.height || x >= p.width) return;
  const int64_t index = (image * p.height + y) * p.width + x;
  const auto at = [&](int dy, int dx) { return ridge[dy * kTileColumns + dx]; };
  const float own = p.fine ? p.fine[index] * evidence.trust(p) : 0;
  p.output[index] = saturated(larger(on_crest<float>(p, at) * evidence.strength(p), own));
}

}  // namespace

void halve_cuda(const HalveParams& p, int device, void* stream) {
  launch_on_pixels(p.bytes ? halve_kernel<uint8_t> : halve_kernel<float>, p.batch,
                   ceil_div(p.height, 2), ceil_div(p.width, 2), device, stream, p);
}

void roughness_cuda(const RoughnessParams& p, int device, void* stream) {
  launch_on_pixels(p.bytes ? roughness_kernel<uint8_t> : roughness_kernel<float>, p.batch,
                   ceil_div(p.height, kCell), ceil_div(p.width, kCell), device, stream, p);
}

void join_cuda(const JoinParams& p, int device, void* stream) {
  const int64_t tiles =
      int64_t(p.batch) * ceil_div(p.height, kTileRows - 2) * ceil_div(p.width, kTileColumns - 2);
  launch(join_kernel, tiles, kTileThreads, sizeof(float) * kTileThreads, device, stream, p);
}

}  // namespace edgekit
