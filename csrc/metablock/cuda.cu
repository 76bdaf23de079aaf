// y = x + pw2(depthwise7x7(StarReLU(pw1(LayerNorm(x)))))
// z = y + fc2(StarReLU(fc1(LayerNorm(y))))
//
// A thread block takes a tile 8 pixels wide from the depthwise filter to the next block's pw1. The
// residual stays in shared memory as float32, and the operands as 16-bit values; the hidden layer
// never reaches global memory. Warps share out a product's columns, so a block reads each weight
// once, straight into tensor-core fragments: [column / 16][k / 16][lane][8], one 16-byte load a
// lane. Between launches the expanded map is [row][channel / 32][x][32], with zeros around each
// row: the filter's loads then need no bounds, and their offsets are constants.
#include "common/cuda.cuh"
#include "metablock/params.h"

namespace edgekit {
namespace {

constexpr int kWarps = 8, kThreads = kWarps * kWarp;
constexpr int kGroup = 32;  // channels that lie together in the expanded map
constexpr int kLanesPerPixel = 8;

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

template <class T, int Pixels>
class Tile {
  static_assert(Pixels % 16 == 0 && Pixels % (kThreads / kLanesPerPixel) == 0);
  const MetaLaunch<T>& p_;
  const int narrow_, broad_;  // row strides
  float* const residual_;
  T *const normed_, *const wide_;
  int left_, top_;
  int64_t first_row_;

  // Where a channel of the tile's first row starts in an expanded map, kReach left of the tile.
  __device__ __forceinline__ int64_t expanded(int channel) const {
    const unsigned c = channel;
    return (first_row_ + top_) * expanded_row() +
           (int64_t(c / kGroup) * expanded_width(p_.width) + left_) * kGroup + c % kGroup;
  }

  __device__ __forceinline__ int64_t expanded_row() const {
    return expanded_size(1, 1, p_.width, p_.channels);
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

  // Calls `body(pixel)` with kLanesPerPixel lanes on each pixel.
  template <class Body>
  __device__ __forceinline__ void each_pixel(const Body& body) const {
#pragma unroll
    for (int first = 0; first < Pixels; first += kThreads / kLanesPerPixel)
      body(first + threadIdx.x / kLanesPerPixel);
  }

  // Calls `body(channel)` on this lane's pairs of a pixel's channels.
  template <class Body>
  __device__ __forceinline__ void each_pair(const Body& body) const {
#pragma unroll 2
    for (int first = 0; first < p_.channels; first += 2 * kLanesPerPixel)
      body(first + threadIdx.x % kLanesPerPixel * 2);
  }

  // A tile pixel's first channel in the input or the output, or −1 outside the image.
  __device__ __forceinline__ int64_t place(unsigned pixel) const {
    const int x = left_ + pixel % kTileWidth, y = top_ + pixel / kTileWidth;
    return x < p_.width && y < p_.height ? ((first_row_ + y) * p_.width + x) * p_.channels : -1;
  }

  __device__ __forceinline__ void layer_norm() const {
    const float share = __fdividef(1.0f, p_.channels);
    each_pixel([&](int pixel) {
      const float* x = residual_ + pixel * narrow_;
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
        store_pair(normed_ + pixel * narrow_ + c, (v.first - mean) * scale,
                   (v.second - mean) * scale);
      });
    });
    __syncthreads();
  }

  // A thread takes two channels of one row of the tile, and a warp two rows of one group.
  __device__ __forceinline__ void depthwise() const {
    constexpr unsigned pairs = kGroup / 2, rows = Pixels / kTileWidth;
    for (unsigned i = threadIdx.x; i < rows * p_.channels; i += kThreads) {
      const int c = i / (pairs * rows) * kGroup + i % pairs * 2, row = i / pairs % rows;
      const int first = larger(kReach - top_ - row, 0);
      const int last = smaller(kTaps, p_.height + kReach - top_ - row);
      const float* taps = p_.depthwise + (c / 16 * kTaps + first) * kTaps * 16 + c % 16;
      const T* line = p_.expanded_in + (expanded(c) + (row + first - kReach) * expanded_row());
      Pair<float> sums[kTileWidth] = {};
#pragma unroll 1
      for (int ky = first; ky < last; ++ky, taps += kTaps * 16, line += expanded_row()) {
        Pair<float> w[kTaps];
#pragma unroll
        for (int k = 0; k < kTaps; ++k) w[k] = load_pair(taps + k * 16);
#pragma unroll
        for (int j = 0; j < kTileWidth + kTaps - 1; ++j) {
          const Pair<float> v = load_pair(line + j * kGroup);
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

  // Zeros kReach columns of the tile's rows in the expanded map, from column x on.
  __device__ __forceinline__ void clear_margin(int x) const {
    constexpr unsigned rows = Pixels / kTileWidth;
    for (unsigned i = threadIdx.x; i < rows * p_.channels; i += kThreads) {
      const int c = i / rows * 2, row = i % rows;
      if (top_ + row >= p_.height) continue;
      T* to = p_.expanded_out + expanded(c) + row * expanded_row();
#pragma unroll
      for (int k = x; k < x + kReach; ++k) store_pair(to + k * kGroup, 0, 0);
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
    each_pixel([&](int pixel) {
      const int64_t at = place(pixel);
      each_pair([&](int c) {
        const Pair<float> x = at < 0 ? Pair<float>{} : load_pair(p.residual + at + c);
        store_pair(residual_ + pixel * narrow_ + c, x.first, x.second);
      });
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
    each_pixel([&](int pixel) {
      if (const int64_t at = place(pixel); at >= 0)
        each_pair([&](int c) {
          const Pair<float> x = load_pair(residual_ + pixel * narrow_ + c);
          store_pair(p_.output + at + c, x.first, x.second);
        });
    });
  }

  __device__ __forceinline__ void start_block() const {
    layer_norm();
    // In a product a lane keeps to one column of the tile. Past the image, it writes zeros.
    const int x = threadIdx.x % kWarp / 4;
    const bool inside = left_ + x < p_.width;
    const float scale = inside ? p_.mixer_star[0] : 0, bias = inside ? p_.mixer_star[1] : 0;
    multiply(normed_, narrow_, p_.channels, p_.pw1, 2 * p_.channels,
             [&](unsigned pixel, int c, float a, float b) {
               const int row = pixel / kTileWidth;
               if (top_ + row < p_.height)
                 store_pair(
                     p_.expanded_out + expanded(c) + row * expanded_row() + (kReach + x) * kGroup,
                     star_relu(a, scale, bias), star_relu(b, scale, bias));
             });
    if (left_ == 0) clear_margin(0);
    if (left_ + kTileWidth >= p_.width) clear_margin(kReach + kTileWidth);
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
  const auto kernel = p.tile_pixels == kLargeTile ? meta_block_kernel<T, kLargeTile>
                                                  : meta_block_kernel<T, kSmallTile>;
  const int64_t tiles = int64_t(p.batch) * ceil_div(p.height, p.tile_pixels / kTileWidth) *
                        ceil_div(p.width, kTileWidth);
  const size_t bytes = tile_shared_bytes(p.tile_pixels, p.channels, p.hidden);
  for (int i = 0; i <= p.blocks; ++i)
    launch(kernel, tiles, kThreads, bytes, device, stream, meta_launch<T>(p, i));
}

}  // namespace

void meta_block_cuda(const MetaBlockParams& p, int device, void* stream) {
  (p.precision == Precision::kBfloat16 ? run<Bfloat16> : run<Float16>)(p, device, stream);
}

}  // namespace edgekit
