// The steps between the decoder's convolutions, which stay with cuDNN:
//
// merge:         relu(fine + bias + resize(coarse)), or [resize(coarse), fine]
// instance norm: relu((x − mean) / √(variance + ε)), over each image and channel
//
// All are bound by memory, so a thread moves 8 channels in one 16-byte access and no resized map is
// stored. The norm takes two launches: slabs of an image leave their moments, which every block of
// the second adds up in the same order, so the result's bits repeat.
#include "common/half.cuh"
#include "decoder/params.h"

namespace edgekit {
namespace {

constexpr int kThreads = 256;
static_assert(kDecoderChannels / kVector <= kThreads);

// The vectors in a pixel of the output.
EDGEKIT_INLINE int merged_depth(const MergeParams& p) {
  return (p.channels + (p.merge == Merge::kSum ? 0 : p.coarse_channels)) / kVector;
}

// A block takes part of one row.
template <class T>
__global__ void __launch_bounds__(kThreads) merge_kernel(const MergeParams p) {
  const unsigned depth = merged_depth(p);
  const unsigned fine = p.channels / kVector;
  const unsigned parts = ceil_div(p.width * depth, kThreads);
  const unsigned row = blockIdx.x / parts;
  const unsigned i = blockIdx.x % parts * kThreads + threadIdx.x;
  const unsigned x = i / depth, c = i % depth;
  if (x >= unsigned(p.width)) return;
  const int64_t pixel = int64_t(row) * p.width + x;
  const unsigned coarse = p.coarse_channels / kVector;
  Vector<float> total{};
  if (c >= depth - fine) total = load_vector<T>(p.fine, pixel * fine + (c - (depth - fine)));
  if (p.merge == Merge::kSum) add(total, load_vector<T>(p.bias, c));
  if (c < coarse) {
    const Between rows(row % p.height, p.height, p.coarse_height);
    const Between columns(x, p.width, p.coarse_width);
    const int64_t first_row = int64_t(row / p.height) * p.coarse_height;
    each_corner(rows, columns, [&](int y, int x, float weight) {
      const int64_t at = (first_row + y) * p.coarse_width + x;
      add(total, load_vector<T>(p.coarse, at * coarse + c), weight);
    });
  }
  store_vector<T>(p.output, pixel * depth + c, total, p.relu);
}

// The sums of the values and of their squares. They are taken about the image's first pixel, so
// that a flat image's variance does not drown in its mean.
struct alignas(16) Moments {
  Vector<float> sum, squares;
};

EDGEKIT_INLINE int slab_count(const InstanceNormParams& p) {
  constexpr int64_t kLeast = 8 * kThreads * kVector;  // values in a slab
  return int(smaller<int64_t>(p.pixels * p.channels / kLeast + 1, kSlabs));
}

// A block's slab. A thread keeps to one vector of channels; threads that share it are its lanes.
struct Slab {
  const int count, depth, lanes, lane, c;
  const int64_t image, origin;

  __device__ explicit Slab(const InstanceNormParams& p)
      : count(slab_count(p)),
        depth(p.channels / kVector),
        lanes(kThreads / depth),
        lane(threadIdx.x / depth),
        c(threadIdx.x % depth),
        image(blockIdx.x / count),
        origin(image * p.pixels * depth + c) {}

  // Calls `body(index, vector)` on this thread's vectors. Several loads are in flight at once.
  template <class T, class Body>
  __device__ __forceinline__ void each(const InstanceNormParams& p, const Body& body) const {
    constexpr int kDeep = 4;
    if (lane >= lanes) return;
    const int step = count * lanes;
    for (int64_t i = blockIdx.x % count * lanes + lane; i < p.pixels; i += kDeep * step) {
      Vector<float> x[kDeep];
#pragma unroll
      for (int k = 0; k < kDeep; ++k)
        x[k] = load_vector<T>(p.input, origin + smaller(i + k * step, p.pixels - 1) * depth);
#pragma unroll
      for (int k = 0; k < kDeep; ++k)
        if (i + k * step < p.pixels) body(origin + (i + k * step) * depth, x[k]);
    }
  }

  // The total over this thread's lanes.
  __device__ __forceinline__ Moments total(const Moments& mine) const {
    Moments* all = reinterpret_cast<Moments*>(shared_memory());
    all[threadIdx.x] = mine;
    __syncthreads();
    float* table = reinterpret_cast<float*>(all);
    const int columns = depth * 2 * kVector;
    for (int column = threadIdx.x; column < columns; column += kThreads) {
      float sum = 0;
      for (int i = 0; i < lanes; ++i) sum += table[i * columns + column];
      table[column] = sum;
    }
    __syncthreads();
    return all[c];
  }
};

template <class T>
__global__ void __launch_bounds__(kThreads, 2) moments_kernel(const InstanceNormParams p) {
  const Slab slab(p);
  const Vector<float> pivot = load_vector<T>(p.input, slab.origin);
  Moments moments{};
  slab.each<T>(p, [&](int64_t, Vector<float> x) {
#pragma unroll
    for (int k = 0; k < kVector; ++k) {
      const float v = x.values[k] - pivot.values[k];
      moments.sum.values[k] += v;
      moments.squares.values[k] += v * v;
    }
  });
  moments = slab.total(moments);
  if (slab.lane == 0)
    reinterpret_cast<Moments*>(p.moments)[int64_t(blockIdx.x) * slab.depth + slab.c] = moments;
}

template <class T>
__global__ void __launch_bounds__(kThreads, 2) normalize_kernel(const InstanceNormParams p) {
  const Slab slab(p);
  const Moments* parts =
      reinterpret_cast<const Moments*>(p.moments) + slab.image * slab.count * slab.depth + slab.c;
  Moments moments{};
  for (int i = slab.lane; i < slab.count; i += slab.lanes) {
    const Moments part = parts[i * slab.depth];
    add(moments.sum, part.sum);
    add(moments.squares, part.squares);
  }
  moments = slab.total(moments);
  Vector<float> mean = load_vector<T>(p.input, slab.origin);
  Vector<float> scale;
#pragma unroll
  for (int k = 0; k < kVector; ++k) {
    const float share = 1 / float(p.pixels);
    const float shift = moments.sum.values[k] * share;
    const float variance = larger(moments.squares.values[k] * share - shift * shift, 0.0f);
    mean.values[k] += shift;
    scale.values[k] = rsqrtf(variance + float(kInstanceNormEpsilon));
  }
  slab.each<T>(p, [&](int64_t vector, Vector<float> x) {
#pragma unroll
    for (int k = 0; k < kVector; ++k)
      x.values[k] = (x.values[k] - mean.values[k]) * scale.values[k];
    store_vector<T>(p.output, vector, x, true);
  });
}

template <class T>
void instance_norm(const InstanceNormParams& p, int device, void* stream) {
  for (auto kernel : {moments_kernel<T>, normalize_kernel<T>})
    launch(kernel, int64_t(p.batch) * slab_count(p), kThreads, kThreads * sizeof(Moments), device,
           stream, p);
}

}  // namespace

void merge_cuda(const MergeParams& p, int device, void* stream) {
  const int64_t blocks =
      int64_t(p.batch) * p.height * ceil_div(p.width * merged_depth(p), kThreads);
  launch(p.precision == Precision::kBfloat16 ? merge_kernel<Bfloat16> : merge_kernel<Float16>,
         blocks, kThreads, 0, device, stream, p);
}

void instance_norm_cuda(const InstanceNormParams& p, int device, void* stream) {
  (p.precision == Precision::kBfloat16 ? instance_norm<Bfloat16>
                                       : instance_norm<Float16>)(p, device, stream);
}

}  // namespace edgekit
