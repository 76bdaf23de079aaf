// What the two kinds of meta block share on a GPU: layers on a tile of pixels in shared memory.
//
// The residual is float32 and the operands are 16-bit values; the hidden layer never reaches global
// memory. Warps share out a product's columns, so a block reads each weight once, straight into
// tensor-core fragments: [column / 16][k / 16][lane][8], one 16-byte load a lane.
#pragma once

#include "common/half.cuh"
#include "common/tile.h"

namespace edgekit {

constexpr int kMostTileThreads = kMostTileWarps * kWarp;
constexpr int64_t kOutsideImage = -1;
// Of a product's depth. Turing's code for two at once would spill registers.
#if __CUDA_ARCH__ >= 800
constexpr int kStepsAtOnce = 2;
#else
constexpr int kStepsAtOnce = 1;
#endif

// Packed weights, or a part of them that starts and ends at multiples of 16.
template <class T>
struct Weights {
  const T* start;
  int depth, columns;
  int whole_depth = depth;

  __device__ Weights rows_from(int first, int most) const {
    return {start + 16 * first, smaller(most, depth - first), columns, whole_depth};
  }

  __device__ Weights columns_from(int first, int most) const {
    return {start + whole_depth * first, depth, smaller(most, columns - first), whole_depth};
  }
};

template <class T, int Pixels>
struct Tile {
  static constexpr int kLanesPerPixel = 8;
  static_assert(Pixels % 16 == 0);

  const int channels;
  const int narrow, broad;  // row strides
  float* const residual;    // narrow
  T* const normed;          // narrow
  T* const wide;            // broad

  __device__ Tile(int channels, int wide_channels)
      : channels(channels),
        narrow(channels + kSkew),
        broad(wide_channels + kSkew),
        residual(reinterpret_cast<float*>(shared_memory())),
        normed(reinterpret_cast<T*>(residual + Pixels * narrow)),
        wide(normed + Pixels * narrow) {}

  // Calls `epilogue(pixel, column, first, second)` for each pair of columns, then waits for the
  // block.
  template <class Epilogue>
  __device__ __forceinline__ void multiply(const T* input, int stride, const Weights<T>& weights,
                                           const Epilogue& epilogue) const {
    const int lane = threadIdx.x % kWarp;
    const int steps = weights.depth / 16;
    const T* rows = input + lane % 16 * stride + lane / 16 * 8;
    for (int panel = threadIdx.x / kWarp; panel < weights.columns / 16;
         panel += blockDim.x / kWarp) {
      const uint4* fragments =
          reinterpret_cast<const uint4*>(weights.start + 16 * panel * weights.whole_depth) + lane;
      float sums[Pixels / 16][2][4] = {};
      // Weights are fetched two steps ahead, to cover L2's latency.
      uint4 next = fragments[0], later = fragments[smaller(1, steps - 1) * kWarp];
#pragma unroll kStepsAtOnce
      for (int step = 0; step < steps; ++step) {
        const uint4 b = next;
        next = later;
        later = fragments[smaller(step + 2, steps - 1) * kWarp];
#pragma unroll
        for (int m = 0; m < Pixels / 16; ++m) {
          uint32_t a[4];
          load_matrices(a, rows + m * 16 * stride + step * 16);
          mma<T>(sums[m][0], a, b.x, b.y);
          mma<T>(sums[m][1], a, b.z, b.w);
        }
      }
#pragma unroll
      for (int i = 0; i < Pixels / 4; ++i) {
        const int m = i / 4, half = i / 2 % 2, lower = i % 2;
        epilogue(m * 16 + lower * 8 + lane / 4, panel * 16 + half * 8 + lane % 4 * 2,
                 sums[m][half][2 * lower], sums[m][half][2 * lower + 1]);
      }
    }
    __syncthreads();
  }

  // Calls `body(pixel)` with kLanesPerPixel lanes on each pixel.
  template <class Body>
  __device__ __forceinline__ void each_pixel(const Body& body) const {
    for (int pixel = threadIdx.x / kLanesPerPixel; pixel < Pixels;
         pixel += blockDim.x / kLanesPerPixel)
      body(pixel);
  }

  // Calls `body(channel)` on this lane's pairs of a pixel's channels.
  template <class Body>
  __device__ __forceinline__ void each_pair(const Body& body) const {
#pragma unroll 2
    for (int first = 0; first < channels; first += 2 * kLanesPerPixel)
      body(first + threadIdx.x % kLanesPerPixel * 2);
  }

  // Copies the tile's pixels of a map to `rows`, then waits for the block. `place(pixel)` is where
  // a pixel starts in the map, or kOutsideImage.
  template <class Place, class Value>
  __device__ __forceinline__ void read(const T* map, const Place& place, Value* rows,
                                       int stride) const {
    each_pixel([&](int pixel) {
      const int64_t at = place(pixel);
      each_pair([&](int c) {
        const Pair<float> x = at == kOutsideImage ? Pair<float>{} : load_pair(map + at + c);
        store_pair(rows + pixel * stride + c, x.first, x.second);
      });
    });
    __syncthreads();
  }

  template <class Place>
  __device__ __forceinline__ void write_residual(T* map, const Place& place) const {
    each_pixel([&](int pixel) {
      const int64_t at = place(pixel);
      if (at == kOutsideImage) return;
      each_pair([&](int c) {
        const Pair<float> x = load_pair(residual + pixel * narrow + c);
        store_pair(map + at + c, x.first, x.second);
      });
    });
  }

  // From `residual` to `normed`. The gain and the bias are folded into the matrix that follows.
  __device__ __forceinline__ void layer_norm() const {
    const float share = __fdividef(1.0f, channels);
    each_pixel([&](int pixel) {
      const float* x = residual + pixel * narrow;
      float total = 0, squares = 0;
      each_pair([&](int c) {
        const Pair<float> v = load_pair(x + c);
        total += v.first + v.second;
      });
      const float mean = warp_sum<kLanesPerPixel>(total) * share;
      each_pair([&](int c) {
        const Pair<float> v = load_pair(x + c);
        squares += (v.first - mean) * (v.first - mean) + (v.second - mean) * (v.second - mean);
      });
      const float scale =
          rsqrtf(warp_sum<kLanesPerPixel>(squares) * share + float(kLayerNormEpsilon));
      each_pair([&](int c) {
        const Pair<float> v = load_pair(x + c);
        store_pair(normed + pixel * narrow + c, (v.first - mean) * scale,
                   (v.second - mean) * scale);
      });
    });
    __syncthreads();
  }
};

}  // namespace edgekit
