// y = x + pw2(depthwise7x7(StarReLU(pw1(LayerNorm(x)))))
// z = y + fc2(StarReLU(fc1(LayerNorm(y))))
//
// A thread block takes a tile 8 pixels wide from the depthwise filter to the next block's pw1;
// `common/tile.cuh` has its layout. Between launches the expanded map is
// [row][channel / 32][x][32], with zeros around each row: the filter's loads then need no bounds,
// and their offsets are constants.
#include "common/tile.cuh"
#include "metablock/params.h"

namespace edgekit {
namespace {

constexpr int kGroup = 32;  // channels that lie together in the expanded map

template <class T, int Pixels>
class Patch {
  const MetaLaunch<T>& p_;
  const Tile<T, Pixels> tile_;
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

  __device__ __forceinline__ void project(const Weights<T>& weights) const {
    tile_.multiply(tile_.wide, tile_.broad, weights, [&](int pixel, int c, float a, float b) {
      float* to = tile_.residual + pixel * tile_.narrow + c;
      const Pair<float> x = load_pair(to);
      store_pair(to, x.first + a, x.second + b);
    });
  }

  // A tile pixel's first channel in the input or the output.
  __device__ __forceinline__ int64_t place(unsigned pixel) const {
    const int x = left_ + pixel % kTileWidth, y = top_ + pixel / kTileWidth;
    return x < p_.width && y < p_.height ? ((first_row_ + y) * p_.width + x) * p_.channels
                                         : kOutsideImage;
  }

  // A thread takes two channels of one row of the tile, and a warp two rows of one group.
  __device__ __forceinline__ void depthwise() const {
    constexpr unsigned pairs = kGroup / 2, rows = Pixels / kTileWidth;
    for (unsigned i = threadIdx.x; i < rows * p_.channels; i += blockDim.x) {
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
        store_pair(tile_.wide + (row * kTileWidth + x) * tile_.broad + c, sums[x].first,
                   sums[x].second);
    }
    __syncthreads();
  }

  // Zeros kReach columns of the tile's rows in the expanded map, from column x on.
  __device__ __forceinline__ void clear_margin(int x) const {
    constexpr unsigned rows = Pixels / kTileWidth;
    for (unsigned i = threadIdx.x; i < rows * p_.channels; i += blockDim.x) {
      const int c = i / rows * 2, row = i % rows;
      if (top_ + row >= p_.height) continue;
      T* to = p_.expanded_out + expanded(c) + row * expanded_row();
#pragma unroll
      for (int k = x; k < x + kReach; ++k) store_pair(to + k * kGroup, 0, 0);
    }
  }

 public:
  __device__ explicit Patch(const MetaLaunch<T>& p) : p_(p), tile_(p.channels, 2 * p.channels) {
    constexpr int rows = Pixels / kTileWidth;
    const int across = ceil_div(p.width, kTileWidth), down = ceil_div(p.height, rows);
    left_ = blockIdx.x % across * kTileWidth;
    top_ = blockIdx.x / across % down * rows;
    first_row_ = int64_t(blockIdx.x / across / down) * p.height;
    tile_.read(p.residual, [&](int pixel) { return place(pixel); }, tile_.residual, tile_.narrow);
  }

  __device__ __forceinline__ void finish_block() const {
    depthwise();
    project({p_.pw2, 2 * p_.channels, p_.channels});
    tile_.layer_norm();
    const float scale = p_.mlp_star[0], bias = p_.mlp_star[1];
    const Weights<T> fc1{p_.fc1, p_.channels, p_.hidden};
    const Weights<T> fc2{p_.fc2, p_.hidden, p_.channels};
    // The hidden layer goes through in parts, so that more tiles fit a multiprocessor.
    const int part = 2 * p_.channels;
    for (int first = 0; first < p_.hidden; first += part) {
      tile_.multiply(tile_.normed, tile_.narrow, fc1.columns_from(first, part),
                     [&](int pixel, int c, float a, float b) {
                       store_pair(tile_.wide + pixel * tile_.broad + c, star_relu(a, scale, bias),
                                  star_relu(b, scale, bias));
                     });
      project(fc2.rows_from(first, part));
    }
    tile_.write_residual(p_.output, [&](int pixel) { return place(pixel); });
  }

  __device__ __forceinline__ void start_block() const {
    tile_.layer_norm();
    // In a product a lane keeps to one column of the tile. Past the image, it writes zeros.
    const int x = threadIdx.x % kWarp / 4;
    const bool inside = left_ + x < p_.width;
    const float scale = inside ? p_.mixer_star[0] : 0, bias = inside ? p_.mixer_star[1] : 0;
    tile_.multiply(
        tile_.normed, tile_.narrow, {p_.pw1, p_.channels, 2 * p_.channels},
        [&](unsigned pixel, int c, float a, float b) {
          const int row = pixel / kTileWidth;
          if (top_ + row < p_.height)
            store_pair(p_.expanded_out + expanded(c) + row * expanded_row() + (kReach + x) * kGroup,
                       star_relu(a, scale, bias), star_relu(b, scale, bias));
        });
    if (left_ == 0) clear_margin(0);
    if (left_ + kTileWidth >= p_.width) clear_margin(kReach + kTileWidth);
  }
};

template <class T, int Pixels>
__global__ void __launch_bounds__(kMostTileThreads, 1) meta_block_kernel(const MetaLaunch<T> p) {
  const Patch<T, Pixels> patch(p);
  if (p.pw2) patch.finish_block();
  if (p.pw1) patch.start_block();
}

template <class T>
void run(const MetaBlockParams& p, int device, void* stream) {
  const auto kernel = p.tile_pixels == kLargeTile ? meta_block_kernel<T, kLargeTile>
                                                  : meta_block_kernel<T, kSmallTile>;
  const int64_t tiles = int64_t(p.batch) * ceil_div(p.height, p.tile_pixels / kTileWidth) *
                        ceil_div(p.width, kTileWidth);
  const size_t bytes = tile_shared_bytes(p.tile_pixels, p.channels, 2 * p.channels);
  for (int i = 0; i <= p.blocks; ++i)
    launch(kernel, tiles, p.tile_warps * kWarp, bytes, device, stream, meta_launch<T>(p, i));
}

}  // namespace

void meta_block_cuda(const MetaBlockParams& p, int device, void* stream) {
  (p.precision == Precision::kBfloat16 ? run<Bfloat16> : run<Float16>)(p, device, stream);
}

}  // namespace edgekit
