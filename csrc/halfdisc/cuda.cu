// χ² = Σ (g − h)² / (g + h) / 2N, for the label counts g and h of two half-discs of N pixels.
//
// A warp slides the histograms of a disc's wedges along 32 pixels of a row, in shared memory. To
// move, its lanes share out the O(r) pixels that change wedge; to evaluate, they share out the
// bins. Two opposite wedges share a word, with their counts' sum in its low half and their
// difference in its high half. Counts are integers, so the order of the atomic updates does not
// show in the result. Results gather in shared memory, so that stores are coalesced.
#include "common/cuda.cuh"
#include "halfdisc/params.h"

namespace edgekit {
namespace {

constexpr int kRows = 4;
constexpr int kThreads = kRows * kWarp;
constexpr int kBins = 2 * kWarp;  // in one pass
// One more than needed, so that the same place in several rows falls in several banks.
constexpr int kWedgeStride = kBins + 1, kResultStride = kWarp + 1;
constexpr int kHighHalf = 1 << 16;

// A wedge's row in the histogram, and what one more pixel in it adds to the difference: 0 outside.
struct Slot {
  int8_t row, sign;
};

__device__ __forceinline__ Slot slot_at(const HalfdiscParams& p, int radius, int dx, int dy) {
  const int wedge = wedge_at(p, radius, dx, dy);
  const int n = p.orientations;
  if (wedge == kOutside) return {0, 0};
  return {int8_t(wedge < n ? wedge : wedge - n), int8_t(wedge < n ? 1 : -1)};
}

// A pixel that changes wedge when the disc moves, as an offset from the new centre.
struct alignas(8) Move {
  int offset;
  Slot from, to;
};

// A block's shared memory. `Orientations` is the most that it serves: a constant, so that the sums
// can stay in registers. The rows past the last orientation stay empty.
template <int Orientations>
struct Layout {
  static constexpr int kHistogram = Orientations * kWedgeStride;
  static constexpr int kPerWarp = kHistogram + Orientations * kResultStride;
  int stride, moves;

  EDGEKIT_INLINE explicit Layout(const HalfdiscParams& p)
      : stride(kWarp + 2 * p.reach),
        // A row of the disc has two ends, and meets each diameter but the level one.
        moves((2 * p.reach + 1) * (p.orientations + 1) + 2) {}

  EDGEKIT_INLINE size_t bytes(int reach) const {
    return 4 * (2 + kRows * kPerWarp) + sizeof(Move) * moves + stride * (kRows + 2 * reach);
  }
};

// Adds one bin's term to each orientation's sum.
template <int Orientations>
__device__ __forceinline__ void evaluate(const int* bin, float (&sums)[Orientations]) {
  int words[Orientations];
  int total = 0;
#pragma unroll
  for (int k = 0; k < Orientations; ++k) {
    words[k] = bin[k * kWedgeStride];
    total += words[k];
  }
  const float reciprocal = __fdividef(1.0f, float(larger(total & (kHighHalf - 1), 1)));
  int difference = total >> 16;
#pragma unroll
  for (int k = 0; k < Orientations; ++k) {
    sums[k] += float(difference * difference) * reciprocal;
    difference -= 2 * (words[k] >> 16);
  }
}

// The warp's total of sums[lane % Count]. Each exchange halves what a lane still holds, so this
// takes about Count shuffles, not 5·Count.
template <int Count>
__device__ __forceinline__ float transposed_sum(float (&sums)[Count]) {
#pragma unroll
  for (int half = Count / 2; half; half /= 2) {
    const bool upper = threadIdx.x & half;
#pragma unroll
    for (int k = 0; k < half; ++k)
      sums[k] = (upper ? sums[k + half] : sums[k]) +
                __shfl_xor_sync(kAllLanes, upper ? sums[k] : sums[k + half], half);
  }
#pragma unroll
  for (int distance = Count; distance < kWarp; distance *= 2)
    sums[0] += __shfl_xor_sync(kAllLanes, sums[0], distance);
  return sums[0];
}

template <int Orientations>
__global__ void __launch_bounds__(kThreads) halfdisc_kernel(const HalfdiscParams p) {
  const Layout<Orientations> layout(p);
  const int across = ceil_div(p.width, kWarp), down = ceil_div(p.height, kRows);
  const int n = p.orientations;
  const int lane = threadIdx.x % kWarp, row = threadIdx.x / kWarp;
  const int left = blockIdx.x % across * kWarp, top = blockIdx.x / across % down * kRows;
  const int64_t image = blockIdx.x / across / down;
  const int64_t area = int64_t(p.height) * p.width;
  const int64_t pixel = int64_t(top + row) * p.width + left + lane;
  const bool inside = left + lane < p.width && top + row < p.height;
  const int steps = top + row < p.height ? smaller(kWarp, p.width - left) : 0;

  int* move_count = reinterpret_cast<int*>(shared_memory());
  int* wedges = move_count + 2 + row * layout.kPerWarp;
  float* results = reinterpret_cast<float*>(wedges + layout.kHistogram);
  Move* moves = reinterpret_cast<Move*>(move_count + 2 + kRows * layout.kPerWarp);
  uint8_t* tile = reinterpret_cast<uint8_t*>(moves + layout.moves);
  for (int i = threadIdx.x; i < layout.stride * (kRows + 2 * p.reach); i += kThreads) {
    const int x = reflect_101(left - p.reach + i % layout.stride, p.width);
    const int y = reflect_101(top - p.reach + i / layout.stride, p.height);
    tile[i] = p.labels[image * area + int64_t(y) * p.width + x];
  }
  const uint8_t* start = tile + (row + p.reach) * layout.stride + p.reach;

  float reduced = 0;
  for (int r = 0; r < p.radii; ++r) {
    int radius = 0;  // A computed index would move the parameters to local memory.
#pragma unroll
    for (int i = 0; i < kMaxRadii; ++i) radius = i == r ? p.radius[i] : radius;
    const int side = 2 * radius + 1;

    __syncthreads();
    if (threadIdx.x == 0) *move_count = 0;
    __syncthreads();
    for (int i = threadIdx.x; i < side * (side + 1); i += kThreads) {
      const int dx = i % (side + 1) - radius - 1, dy = i / (side + 1) - radius;
      const Slot from = slot_at(p, radius, dx + 1, dy), to = slot_at(p, radius, dx, dy);
      if (from.row == to.row && from.sign == to.sign) continue;
      const int index = atomicAdd(move_count, 1);
      if (index < layout.moves) moves[index] = {dy * layout.stride + dx, from, to};
    }
    __syncthreads();
    const int count = smaller(*move_count, layout.moves);

    int disc_area = 0;
    for (int first_bin = 0; first_bin < p.bins; first_bin += kBins) {
      const auto add = [&](Slot slot, unsigned bin, int change) {
        if (slot.sign && bin < kBins)
          atomicAdd(wedges + slot.row * kWedgeStride + bin, change * (1 + slot.sign * kHighHalf));
      };
      for (int i = lane; i < layout.kHistogram; i += kWarp) wedges[i] = 0;
      __syncwarp();
      disc_area = 0;
      for (int dy = -radius; dy <= radius; ++dy)
#pragma unroll 1
        for (int dx = lane - radius; dx <= radius; dx += kWarp) {
          const Slot slot = slot_at(p, radius, dx, dy);
          add(slot, start[dy * layout.stride + dx] - first_bin, 1);
          disc_area += slot.sign != 0;
        }
      for (int x = 0; x < steps; ++x) {
#pragma unroll 1
        for (int i = lane; x > 0 && i < count; i += kWarp) {
          const Move move = moves[i];
          const unsigned bin = start[x + move.offset] - first_bin;
          add(move.from, bin, -1);
          add(move.to, bin, 1);
        }
        __syncwarp();
        float sums[Orientations] = {};
        evaluate(wedges + lane, sums);
        if (first_bin + kWarp < p.bins) evaluate(wedges + kWarp + lane, sums);
        const float total = transposed_sum(sums);
        if (lane < Orientations) {
          float& result = results[lane * kResultStride + x];
          result = first_bin ? result + total : total;
        }
        __syncwarp();
      }
      __syncwarp();
    }

    const float scale = 1.0f / float(warp_sum(disc_area));
    for (int k = 0; k < n && inside; ++k) {
      const float value = smaller(results[k * kResultStride + lane] * scale, 1.0f);
      if (p.reduction == Reduction::kNone)
        p.output[((image * p.radii + r) * n + k) * area + pixel] = value;
      else
        reduced = reduce(p, reduced, value);
    }
  }
  if (inside && p.reduction != Reduction::kNone) p.output[image * area + pixel] = reduced;
}

template <int Orientations>
void run(const HalfdiscParams& p, int device, void* stream) {
  const int64_t tiles = int64_t(p.batch) * ceil_div(p.height, kRows) * ceil_div(p.width, kWarp);
  launch(halfdisc_kernel<Orientations>, tiles, kThreads, Layout<Orientations>(p).bytes(p.reach),
         device, stream, p);
}

}  // namespace

void halfdisc_cuda(const HalfdiscParams& p, int device, void* stream) {
  (p.orientations <= 8 ? run<8> : run<kMaxOrientations>)(p, device, stream);
}

}  // namespace edgekit
