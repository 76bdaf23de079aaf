// attended = softmax(queries · keysᵀ / √head) · values, for keys and values averaged over squares
//
// A block takes a run of one head's queries, and a warp 16 of them. Keys and values pass through
// shared memory a chunk at a time, averaged on the way in. The scores never leave the registers:
// each chunk rescales the sums so far to the largest score so far.
#include "attention/params.h"
#include "common/half.cuh"

namespace edgekit {
namespace {

constexpr int kWarps = 4;
constexpr int kThreads = kWarps * kWarp;
constexpr int kQueries = 16 * kWarps;
constexpr int kKeys = 64;  // in a chunk
// Both have a vector to spare, so that eight rows fall in different banks.
constexpr int kKeyStride = kGpuHead + kVector;
constexpr int kValueStride = kKeys + kVector;
constexpr size_t kSharedBytes = 2 * (kKeys * kKeyStride + kGpuHead * kValueStride);

template <class T>
struct Chunk {
  T* const keys = reinterpret_cast<T*>(shared_memory());  // key × channel
  T* const values = keys + kKeys * kKeyStride;            // channel × key

  // `memory` starts at the head's first channel in the image. Zeros follow the last key.
  __device__ __forceinline__ void read(const AttendParams& p, const T* memory, int first) const {
    constexpr int vectors = kGpuHead / kVector;
    const int across = ceil_div(p.width, p.pool);
    const int channel = threadIdx.x % vectors * kVector;
    const bool is_value = threadIdx.x / vectors % 2;
    const T* source = memory + is_value * p.channels + channel;
    for (int key = threadIdx.x / (2 * vectors); key < kKeys; key += kThreads / (2 * vectors)) {
      const int top = (first + key) / across * p.pool;
      const int left = (first + key) % across * p.pool;
      const int bottom = smaller(top + p.pool, p.height);
      const int right = smaller(left + p.pool, p.width);
      const float share = __fdividef(1.0f, larger((bottom - top) * (right - left), 1));
      Vector<float> mean{};
      for (int y = top; y < bottom; ++y)
        for (int x = left; x < right; ++x)
          add(mean, load_vector<T>(source + (int64_t(y) * p.width + x) * 2 * p.channels, 0), share);
      if (is_value) {
#pragma unroll
        for (int k = 0; k < kVector; ++k)
          values[(channel + k) * kValueStride + key] = T(mean.values[k]);
      } else {
        store_vector<T>(keys + key * kKeyStride + channel, 0, mean);
      }
    }
  }
};

// sums += a × b, for a fragment `a` and the 16 values from `row` on of this lane's column of b.
template <class T>
__device__ __forceinline__ void multiply(float (&sums)[4], const uint32_t (&a)[4], const T* row) {
  const uint32_t* pairs = reinterpret_cast<const uint32_t*>(row) + threadIdx.x % 4;
  mma<T>(sums, a, pairs[0], pairs[4]);
}

template <class T>
__global__ void __launch_bounds__(kThreads, 4) attend_kernel(const AttendParams p) {
  const int tokens = p.height * p.width;
  const int key_count = ceil_div(p.height, p.pool) * ceil_div(p.width, p.pool);
  const unsigned runs = ceil_div(tokens, kQueries);
  const unsigned heads = p.channels / kGpuHead;
  const int64_t image = blockIdx.x / runs / heads;
  const int head_start = blockIdx.x / runs % heads * kGpuHead;
  const int row = threadIdx.x % kWarp / 4;
  const int column = threadIdx.x % 4 * 2;
  // A lane has two queries, eight apart.
  const int first_query = blockIdx.x % runs * kQueries + threadIdx.x / kWarp * 16 + row;
  const auto place = [&](int lower) {
    const int query = smaller(first_query + 8 * lower, tokens - 1);
    return (image * tokens + query) * p.channels + head_start + column;
  };

  uint32_t queries[kGpuHead / 16][4];
#pragma unroll
  for (int i = 0; i < kGpuHead / 4; ++i) {
    const T* pair = static_cast<const T*>(p.queries) + place(i % 2) + i / 2 * 8;
    queries[i / 4][i % 4] = *reinterpret_cast<const uint32_t*>(pair);
  }

  const Chunk<T> chunk;
  const T* memory = static_cast<const T*>(p.memory) + image * tokens * 2 * p.channels + head_start;
  const float to_exponent = 1.44269504f / sqrtf(kGpuHead);  // of 2
  float peaks[2] = {-INFINITY, -INFINITY};
  float totals[2] = {};
  float sums[kGpuHead / 8][4] = {};
  for (int first = 0; first < key_count; first += kKeys) {
    __syncthreads();
    chunk.read(p, memory, first);
    __syncthreads();

    float scores[kKeys / 8][4] = {};
#pragma unroll
    for (int j = 0; j < kKeys / 8; ++j)
#pragma unroll
      for (int k = 0; k < kGpuHead / 16; ++k)
        multiply(scores[j], queries[k], chunk.keys + (8 * j + row) * kKeyStride + 16 * k);

#pragma unroll
    for (int lower = 0; lower < 2; ++lower) {
      float peak = peaks[lower];
#pragma unroll
      for (int i = 0; i < kKeys / 4; ++i) {
        float& score = scores[i / 2][2 * lower + i % 2];
        const int key = first + i / 2 * 8 + column + i % 2;
        score = key < key_count ? score * to_exponent : -INFINITY;
        peak = larger(peak, score);
      }
      peak = larger(peak, __shfl_xor_sync(kAllLanes, peak, 1));
      peak = larger(peak, __shfl_xor_sync(kAllLanes, peak, 2));
      const float fade = exp2f(peaks[lower] - peak);
      peaks[lower] = peak;
      totals[lower] *= fade;
#pragma unroll
      for (int i = 0; i < kGpuHead / 4; ++i) sums[i / 2][2 * lower + i % 2] *= fade;
#pragma unroll
      for (int i = 0; i < kKeys / 4; ++i) {
        float& score = scores[i / 2][2 * lower + i % 2];
        score = exp2f(score - peak);
        totals[lower] += score;
      }
    }

#pragma unroll
    for (int k = 0; k < kKeys / 16; ++k) {
      uint32_t weights[4];
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        const float* pair = scores[2 * k + i / 2] + i % 2 * 2;
        weights[i] = packed<T>(pair[0], pair[1]);
      }
#pragma unroll
      for (int j = 0; j < kGpuHead / 8; ++j)
        multiply(sums[j], weights, chunk.values + (8 * j + row) * kValueStride + 16 * k);
    }
  }

#pragma unroll
  for (int lower = 0; lower < 2; ++lower) {
    const float share = __fdividef(1.0f, warp_sum<4>(totals[lower]));
    if (first_query + 8 * lower >= tokens) continue;
    T* to = static_cast<T*>(p.attended) + place(lower);
#pragma unroll
    for (int j = 0; j < kGpuHead / 8; ++j)
      store_pair(to + 8 * j, share * sums[j][2 * lower], share * sums[j][2 * lower + 1]);
  }
}

}  // namespace

void attend_cuda(const AttendParams& p, int device, void* stream) {
  const int64_t heads = int64_t(p.batch) * (p.channels / kGpuHead);
  launch(p.precision == Precision::kBfloat16 ? attend_kernel<Bfloat16> : attend_kernel<Float16>,
         heads * ceil_div(p.height * p.width, kQueries), kThreads, kSharedBytes, device, stream, p);
}

}  // namespace edgekit
