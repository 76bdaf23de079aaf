// output = relu(convolution(input) + bias + coarse, resized bilinearly to twice its size)
//
// For narrow layers, where cuDNN would pad the channels and leave the rest to more launches. It is
// a matrix product of pixels × window, on the tensor cores, with no shared memory: a warp takes 32
// pixels of one row, and L1 serves their overlapping windows. With channels last, a kernel row is
// one contiguous run of the input. The order of a product's depth is free, so a lane takes a chunk
// of 8 neighbouring values in one 16-byte load, and feeds them to two `mma`s. The weights lie
// likewise: [output / 8][depth / 32][output % 8][32].
#include "common/half.cuh"
#include "conv/params.h"

namespace edgekit {
namespace {

constexpr int kWarps = 4, kThreads = kWarps * kWarp;
constexpr int kPixels = 32;              // of a warp
constexpr int kOwnPixels = kPixels / 8;  // of a lane; they lie 8 apart
constexpr int kStep = 4 * kVector;       // of the depth, for the four lanes on a pixel
constexpr int kTileOutputs = 8;

using Chunks = uint32_t[kOwnPixels][4];

// The windows of a lane's pixels.
struct Windows {
  const uint16_t* image;
  int top;   // the first row
  int left;  // where the first pixel's window starts in a row, in values

  // The values from `depth` on in each window, with zeros outside the image and past the window.
  __device__ __forceinline__ void gather(const ConvParams& p, int depth, Chunks& chunks) const {
    const int run = p.kernel * p.inputs;
    const int row_length = p.width * p.inputs;
    const int pixel_step = 8 * p.stride * p.inputs;
    int ky = depth / run;
    int along = depth % run;
    const auto value_at = [&](int pixel) -> const uint16_t* {
      const int y = top + ky;
      const int column = left + pixel * pixel_step + along;
      const bool inside = ky < p.kernel && unsigned(y) < unsigned(p.height) &&
                          unsigned(column) < unsigned(row_length);
      return inside ? image + int64_t(y) * row_length + column : nullptr;
    };
    if (p.inputs % kVector == 0) {
#pragma unroll
      for (int i = 0; i < kOwnPixels; ++i) {
        const uint16_t* from = value_at(i);
        const uint4 bits = from ? *reinterpret_cast<const uint4*>(from) : uint4{};
        chunks[i][0] = bits.x;
        chunks[i][1] = bits.y;
        chunks[i][2] = bits.z;
        chunks[i][3] = bits.w;
      }
      return;
    }
    // A chunk of an RGB image is not aligned, and may reach into the window's next row.
#pragma unroll
    for (int k = 0; k < kVector; ++k) {
#pragma unroll
      for (int i = 0; i < kOwnPixels; ++i) {
        const uint16_t* from = value_at(i);
        const uint32_t bits = from ? *from : 0;
        chunks[i][k / 2] = k % 2 ? chunks[i][k / 2] | bits << 16 : bits;
      }
      if (++along == run) {
        along = 0;
        ++ky;
      }
    }
  }
};

// Two channels of the resized coarse map.
template <class T>
__device__ __forceinline__ Pair<float> resized(const ConvParams& p, int64_t image,
                                               const Between& rows, const Between& columns,
                                               int channel) {
  const int height = p.out_height / 2, width = p.out_width / 2;
  const T* map = static_cast<const T*>(p.coarse) + image * height * width * p.outputs + channel;
  Pair<float> total{};
  each_corner(rows, columns, [&](int y, int x, float weight) {
    const Pair<float> v = load_pair(map + (int64_t(y) * width + x) * p.outputs);
    total.first += weight * v.first;
    total.second += weight * v.second;
  });
  return total;
}

EDGEKIT_INLINE int tile_count(const ConvParams& p) { return ceil_div(p.outputs, kTileOutputs); }

// A warp makes `Tiles` tiles of outputs.
template <class T, int Tiles>
__global__ void __launch_bounds__(kThreads) conv_kernel(const ConvParams p) {
  const unsigned groups = tile_count(p) / Tiles;
  const unsigned across = ceil_div(p.out_width, kPixels);
  const unsigned warp = blockIdx.x * kWarps + threadIdx.x / kWarp;
  const unsigned row = warp / groups / across;
  const int64_t image = row / p.out_height;
  if (image >= p.batch) return;
  const int lane = threadIdx.x % kWarp;
  const int y = row % p.out_height;
  const int first_x = warp / groups % across * kPixels + lane / 4;
  const int first_tile = warp % groups * Tiles;

  const Windows windows{
      static_cast<const uint16_t*>(p.input) + image * p.height * p.width * p.inputs,
      y * p.stride - p.padding, (first_x * p.stride - p.padding) * p.inputs};
  const int steps = ceil_div(p.kernel * p.kernel * p.inputs, kStep);
  const uint4* weights = static_cast<const uint4*>(p.weights) + first_tile * steps * kWarp + lane;
  float sums[kOwnPixels / 2][Tiles][4] = {};
  for (int step = 0; step < steps; ++step) {
    Chunks chunks;
    windows.gather(p, step * kStep + lane % 4 * kVector, chunks);
#pragma unroll
    for (int tile = 0; tile < Tiles; ++tile) {
      const uint4 b = weights[(tile * steps + step) * kWarp];
#pragma unroll
      for (int m = 0; m < kOwnPixels / 2; ++m) {
        const auto &upper = chunks[2 * m], &lower = chunks[2 * m + 1];
        mma<T>(sums[m][tile], {upper[0], lower[0], upper[1], lower[1]}, b.x, b.y);
        mma<T>(sums[m][tile], {upper[2], lower[2], upper[3], lower[3]}, b.z, b.w);
      }
    }
  }

  const T* bias = static_cast<const T*>(p.bias);
  const auto activate = [&](float v) { return p.relu && v < 0 ? 0.0f : v; };
  const Between rows(y, p.out_height, p.out_height / 2);
#pragma unroll
  for (int i = 0; i < kOwnPixels; ++i) {
    const int x = first_x + 8 * i;
    if (x >= p.out_width) continue;
    const Between columns(x, p.out_width, p.out_width / 2);
    T* to = static_cast<T*>(p.output) + (int64_t(row) * p.out_width + x) * p.outputs;
#pragma unroll
    for (int tile = 0; tile < Tiles; ++tile) {
      const int channel = (first_tile + tile) * kTileOutputs + lane % 4 * 2;
      const float first = sums[i / 2][tile][i % 2 * 2];
      const float second = sums[i / 2][tile][i % 2 * 2 + 1];
      if (p.outputs == 1) {
        if (channel == 0) *to = T(activate(first + float(*bias)));
        continue;
      }
      const Pair<float> shift = load_pair(bias + channel);
      const Pair<float> coarse =
          p.coarse ? resized<T>(p, image, rows, columns, channel) : Pair<float>{};
      store_pair(to + channel, activate(first + shift.first + coarse.first),
                 activate(second + shift.second + coarse.second));
    }
  }
}

template <class T, int Tiles = 4>
void run(const ConvParams& p, int device, void* stream) {
  if constexpr (Tiles > 1) {
    if (tile_count(p) % Tiles) return run<T, Tiles / 2>(p, device, stream);
  }
  const int64_t warps =
      int64_t(p.batch) * p.out_height * ceil_div(p.out_width, kPixels) * (tile_count(p) / Tiles);
  if (warps > INT32_MAX) throw std::length_error("the input is too large for one launch");
  launch(conv_kernel<T, Tiles>, blocks_for(warps, kWarps), kThreads, 0, device, stream, p);
}

}  // namespace

void conv_cuda(const ConvParams& p, int device, void* stream) {
  (p.precision == Precision::kBfloat16 ? run<Bfloat16> : run<Float16>)(p, device, stream);
}

}  // namespace edgekit
