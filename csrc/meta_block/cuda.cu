// y = x + pw2(depthwise7x7(StarReLU(pw1(LayerNorm(x)))))
// z = y + fc2(StarReLU(fc1(LayerNorm(y))))
//
// A thread block takes a tile 8 pixels wide from the depthwise filter to the next block's pw1. The
// residual stays in shared memory as float32, and the operands as 16-bit values; the hidden layer
// never reaches global memory. Warps share out a product's columns, so a block reads each weight
// once, straight into tensor-core fragments: [column / 16][k / 16][lane][8], one 16-byte load a
// lane. Between launches the expanded map is channels-last.
#include "common/cuda.cuh"
#include "meta_block/params.h"

namespace edgekit {
namespace {

constexpr int kTileWidth = 8, kWarps = 8, kThreads = kWarps * kWarp;
constexpr int kSmallTile = 32, kLargeTile = 64;  // pixels
// Added to each row in shared memory, so that eight rows fall in different banks.
constexpr int kSkew = 8;

template <class T>
struct alignas(2 * sizeof(T)) Pair {
  T first, second;
};

template <class T>
__device__ __forceinline__ Pair<float> load_pair(const T* from) {
  const Pair<T> pair = *reinterpret_cast<const Pair<T>*>(from);
  return {float(pair.first), float(pair.second)};
}

template <class T>
__device__ __forceinline__ void store_pair(T* to, float first, float second) {
  *reinterpret_cast<Pair<T>*>(to) = {T(first), T(second)};
}

size_t shared_bytes(int pixels, int channels, int hidden) {
  return size_t(pixels) * (6 * (channels + kSkew) + 2 * (larger(2 * channels, hidden) + kSkew));
}

template <class T, int Pixels>
class Tile {
  static_assert(Pixels % 16 == 0 && Pixels % (kThreads / 8) == 0);
  const MetaLaunch<T>& p_;
  const int narrow_, broad_;  // row strides
  float* const residual_;
  T *const normed_, *const wide_;
  int left_, top_;
  int64_t first_row_;

  // A tile pixel's place in the batch, or −1 outside the image.
  __device__ __forceinline__ int64_t place(int pixel) const {
    const int x = left_ + pixel % kTileWidth, y = top_ + pixel / kTileWidth;
    return x < p_.width && y < p_.height ? (first_row_ + y) * p_.width + x : -1;
  }

  // Calls `epilogue(pixel, column, first, second)` for each pair of columns, then waits for the
  // block.
  template <class Epilogue>
  __device__ __forceinline__ void multiply(const T* input, int stride, int depth, const T* weights,
                                           int columns, const Epilogue& epilogue) const {
    const int lane = threadIdx.x % kWarp, steps = depth / 16;
    const T* rows = input + lane % 16 * stride + lane / 16 * 8;
    for (int panel = threadIdx.x / kWarp; panel < columns / 16; panel += kWarps) {
      const uint4* fragments =
          reinterpret_cast<const uint4*>(weights) + panel * steps * kWarp + lane;
      float sums[Pixels / 16][2][4] = {};
      // Weights are fetched two steps ahead, to cover L2's latency.
      uint4 next = fragments[0], later = fragments[smaller(1, steps - 1) * kWarp];
#pragma unroll 2
      for (int step = 0; step < steps; ++step) {
        const uint4 b = next;
        next = later, later = fragments[smaller(step + 2, steps - 1) * kWarp];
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

  __device__ __forceinline__ void project(int depth, const T* weights) const {
    multiply(wide_, broad_, depth, weights, p_.channels, [&](int pixel, int c, float a, float b) {
      float* to = residual_ + pixel * narrow_ + c;
      const Pair<float> x = load_pair(to);
      store_pair(to, x.first + a, x.second + b);
    });
  }

  // Eight lanes take a pixel.
  __device__ __forceinline__ void layer_norm() const {
    const int channels = p_.channels, first = threadIdx.x % 8;
    for (int pixel = threadIdx.x / 8; pixel < Pixels; pixel += kThreads / 8) {
      const float* x = residual_ + pixel * narrow_;
      float total = 0, squares = 0;
      for (int c = first; c < channels; c += 8) total += x[c];
      const float mean = warp_sum<8>(total) / channels;
      for (int c = first; c < channels; c += 8) squares += (x[c] - mean) * (x[c] - mean);
      const float scale = rsqrtf(warp_sum<8>(squares) / channels + kNormEpsilon);
      for (int c = first; c < channels; c += 8)
        normed_[pixel * narrow_ + c] = T((x[c] - mean) * scale);
    }
    __syncthreads();
  }

  // A thread takes two channels of one row of the tile, so neighbouring threads read neighbours.
  __device__ __forceinline__ void depthwise() const {
    const int pairs = p_.channels, wide = 2 * p_.channels;
    for (int i = threadIdx.x; i < Pixels / kTileWidth * pairs; i += kThreads) {
      const int c = i % pairs * 2, row = i / pairs;
      Pair<float> sums[kTileWidth] = {};
      for (int ky = 0; ky < kTaps; ++ky) {
        const int y = top_ + row + ky - kReach;
        if (y < 0 || y >= p_.height) continue;
        const float* taps = p_.depthwise + (c / 16 * kTaps + ky) * kTaps * 16 + c % 16;
        const T* line = p_.expanded_in + (first_row_ + y) * p_.width * wide + c;
        Pair<float> w[kTaps];
#pragma unroll
        for (int k = 0; k < kTaps; ++k) w[k] = load_pair(taps + k * 16);
#pragma unroll
        for (int j = 0; j < kTileWidth + kTaps - 1; ++j) {
          const int x = left_ + j - kReach;
          const Pair<float> v =
              x >= 0 && x < p_.width ? load_pair(line + int64_t(x) * wide) : Pair<float>{};
#pragma unroll
          for (int k = 0; k < kTaps; ++k) {
            if (j < k || j - k >= kTileWidth) continue;
            sums[j - k].first += v.first * w[k].first;
            sums[j - k].second += v.second * w[k].second;
          }
        }
      }
#pragma unroll
      for (int x = 0; x < kTileWidth; ++x)
        store_pair(wide_ + (row * kTileWidth + x) * broad_ + c, sums[x].first, sums[x].second);
    }
    __syncthreads();
  }

  // Calls `body(shared, global)` with the indices of each pair of channels; `global` may be
  // negative.
  template <class Body>
  __device__ __forceinline__ void each_pair(const Body& body) const {
    const int pairs = p_.channels / 2;
    for (int i = threadIdx.x; i < Pixels * pairs; i += kThreads) {
      const int pixel = i / pairs, c = i % pairs * 2;
      body(pixel * narrow_ + c, place(pixel) * p_.channels + c);
    }
  }

 public:
  __device__ explicit Tile(const MetaLaunch<T>& p)
      : p_(p),
        narrow_(p.channels + kSkew),
        broad_(larger(2 * p.channels, p.hidden) + kSkew),
        residual_(reinterpret_cast<float*>(shared_memory())),
        normed_(reinterpret_cast<T*>(residual_ + Pixels * narrow_)),
        wide_(normed_ + Pixels * narrow_) {
    constexpr int rows = Pixels / kTileWidth;
    const int across = ceil_div(p.width, kTileWidth), down = ceil_div(p.height, rows);
    left_ = blockIdx.x % across * kTileWidth, top_ = blockIdx.x / across % down * rows;
    first_row_ = int64_t(blockIdx.x / across / down) * p.height;
    each_pair([&](int shared, int64_t global) {
      const Pair<float> x = global < 0 ? Pair<float>{} : load_pair(p.residual + global);
      store_pair(residual_ + shared, x.first, x.second);
    });
    __syncthreads();
  }

  __device__ __forceinline__ void finish_block() const {
    depthwise();
    project(2 * p_.channels, p_.pw2);
    layer_norm();
    const float scale = p_.mlp_star[0], bias = p_.mlp_star[1];
    multiply(normed_, narrow_, p_.channels, p_.fc1, p_.hidden,
             [&](int pixel, int c, float a, float b) {
               store_pair(wide_ + pixel * broad_ + c, star_relu(a, scale, bias),
                          star_relu(b, scale, bias));
             });
    project(p_.hidden, p_.fc2);
    each_pair([&](int shared, int64_t global) {
      if (global >= 0) store_pair(p_.output + global, residual_[shared], residual_[shared + 1]);
    });
  }

  __device__ __forceinline__ void start_block() const {
    layer_norm();
    const int wide = 2 * p_.channels;
    const float scale = p_.mixer_star[0], bias = p_.mixer_star[1];
    multiply(normed_, narrow_, p_.channels, p_.pw1, wide, [&](int pixel, int c, float a, float b) {
      if (const int64_t at = place(pixel); at >= 0)
        store_pair(p_.expanded_out + at * wide + c, star_relu(a, scale, bias),
                   star_relu(b, scale, bias));
    });
  }
};

template <class T, int Pixels>
__global__ void __launch_bounds__(kThreads, 2) meta_block_kernel(const MetaLaunch<T> p) {
  const Tile<T, Pixels> tile(p);
  if (p.pw2) tile.finish_block();
  if (p.pw1) tile.start_block();
}

template <class T>
void run(const MetaBlockParams& p, int device, void* stream) {
  const auto tiles = [&](int pixels) {
    return int64_t(p.batch) * ceil_div(p.height, pixels / kTileWidth) *
           ceil_div(p.width, kTileWidth);
  };
  // Large tiles halve the reads of weights, but must leave each multiprocessor two blocks.
  const DeviceLimits limits = device_limits(device);
  const bool large =
      tiles(kLargeTile) >= 2 * limits.multiprocessors &&
      2 * shared_bytes(kLargeTile, p.channels, p.hidden) <= size_t(limits.shared_bytes);
  const int pixels = large ? kLargeTile : kSmallTile;
  for (int i = 0; i <= p.blocks; ++i)
    launch(large ? meta_block_kernel<T, kLargeTile> : meta_block_kernel<T, kSmallTile>,
           tiles(pixels), kThreads, shared_bytes(pixels, p.channels, p.hidden), device, stream,
           meta_launch<T>(p, i));
}

}  // namespace

size_t meta_block_shared_bytes(int channels, int hidden) {
  return shared_bytes(kSmallTile, channels, hidden);
}

void meta_block_cuda(const MetaBlockParams& p, int device, void* stream) {
  (p.precision == Precision::kBfloat16 ? run<Bfloat16> : run<Float16>)(p, device, stream);
}

}  // namespace edgekit
