// χ² = Σ (g − h)² / (g + h) / 2N, for the label counts g and h of two half-discs of N pixels.
//
// A warp slides the histograms of a disc's wedges along 32 pixels of a row, in shared memory. To
// move, its lanes share out the O(r) pixels that change wedge; to evaluate, they share out the
// bins. Lane x keeps pixel x's results, so stores are coalesced. Counts are integers, so the order
// of the atomic updates does not show in the result.
#include "common/cuda.cuh"
#include "halfdisc/params.h"

namespace edgekit {
namespace {

constexpr int kRows = 4, kThreads = kRows * kWarp;
constexpr int kBinsPerLane = 2, kBins = kBinsPerLane * kWarp;  // in one pass
// One more than kBins, so that one label in several wedges falls in several banks.
constexpr int kWedgeStride = kBins + 1;

// A pixel that changes wedge when the disc moves, as an offset from the new centre.
struct alignas(4) Move {
  int16_t offset;
  int8_t from, to;
};

struct Layout {
  int stride, histogram, moves;

  EDGEKIT_INLINE explicit Layout(const HalfdiscParams& p)
      : stride(kWarp + 2 * p.reach),
        histogram(2 * p.orientations * kWedgeStride),
        // A row of the disc has two ends, and meets each diameter but the level one.
        moves((2 * p.reach + 1) * (p.orientations + 1) + 2) {}

  EDGEKIT_INLINE size_t bytes(int reach) const {
    return 4 * (2 + kRows * histogram + moves) + stride * (kRows + 2 * reach);
  }
};

// Orientations is a bound, so that the results can stay in registers.
template <int Orientations>
__device__ __forceinline__ void evaluate(const int* wedges, int n, float (&sums)[Orientations]) {
#pragma unroll
  for (int part = 0; part < kBinsPerLane; ++part, wedges += kWarp) {
    int across[Orientations], whole = 0, difference = 0;
#pragma unroll
    for (int k = 0; k < Orientations; ++k) {
      const int near = k < n ? wedges[k * kWedgeStride] : 0,
                far = k < n ? wedges[(k + n) * kWedgeStride] : 0;
      across[k] = near - far, whole += near + far, difference += across[k];
    }
    const float reciprocal = __fdividef(1.0f, float(larger(whole, 1)));
#pragma unroll
    for (int k = 0; k < Orientations; ++k) {
      sums[k] += float(difference * difference) * reciprocal;
      difference -= 2 * across[k];
    }
  }
}

template <int Orientations>
__global__ void __launch_bounds__(kThreads) halfdisc_kernel(const HalfdiscParams p) {
  const Layout layout(p);
  const int across = ceil_div(p.width, kWarp), down = ceil_div(p.height, kRows), n = p.orientations;
  const int lane = threadIdx.x % kWarp, row = threadIdx.x / kWarp;
  const int left = blockIdx.x % across * kWarp, top = blockIdx.x / across % down * kRows;
  const int64_t image = blockIdx.x / across / down, area = int64_t(p.height) * p.width;
  const int64_t pixel = int64_t(top + row) * p.width + left + lane;
  const bool inside = left + lane < p.width && top + row < p.height;
  const int steps = top + row < p.height ? smaller(kWarp, p.width - left) : 0;

  int* move_count = reinterpret_cast<int*>(shared_memory());
  int* wedges = move_count + 2 + row * layout.histogram;
  Move* moves = reinterpret_cast<Move*>(move_count + 2 + kRows * layout.histogram);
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
      const int from = wedge_at(p, radius, dx + 1, dy), to = wedge_at(p, radius, dx, dy);
      if (from == to) continue;
      const int slot = atomicAdd(move_count, 1);
      if (slot < layout.moves)
        moves[slot] = {int16_t(dy * layout.stride + dx), int8_t(from), int8_t(to)};
    }
    __syncthreads();
    const int count = smaller(*move_count, layout.moves);

    float results[Orientations] = {};
    int disc_area = 0;
    for (int first_bin = 0; first_bin < p.bins; first_bin += kBins) {
      const auto add = [&](int wedge, unsigned label, int change) {
        if (wedge != kOutside && label - first_bin < kBins)
          atomicAdd(wedges + wedge * kWedgeStride + (label - first_bin), change);
      };
      for (int i = lane; i < layout.histogram; i += kWarp) wedges[i] = 0;
      __syncwarp();
      disc_area = 0;
      for (int i = lane; i < side * side; i += kWarp) {
        const int dx = i % side - radius, dy = i / side - radius,
                  wedge = wedge_at(p, radius, dx, dy);
        add(wedge, start[dy * layout.stride + dx], 1);
        disc_area += wedge != kOutside;
      }
      for (int x = 0; x < steps; ++x) {
        for (int i = lane; x > 0 && i < count; i += kWarp) {
          const Move move = moves[i];
          const unsigned label = start[x + move.offset];
          add(move.from, label, -1);
          add(move.to, label, 1);
        }
        __syncwarp();
        float sums[Orientations] = {};
        evaluate(wedges + lane, n, sums);
        __syncwarp();
#pragma unroll
        for (int k = 0; k < Orientations; ++k) {
          const float total = warp_sum(sums[k]);
          if (lane == x) results[k] += total;
        }
      }
      __syncwarp();
    }

    const float scale = 1.0f / float(warp_sum(disc_area));
#pragma unroll
    for (int k = 0; k < Orientations; ++k) {
      if (k >= n || !inside) continue;
      const float value = smaller(results[k] * scale, 1.0f);
      if (p.reduction == Reduction::kNone)
        p.output[((image * p.radii + r) * n + k) * area + pixel] = value;
      else
        reduced = reduce(p, reduced, value);
    }
  }
  if (inside && p.reduction != Reduction::kNone) p.output[image * area + pixel] = reduced;
}

}  // namespace

void halfdisc_cuda(const HalfdiscParams& p, int device, void* stream) {
  const int64_t tiles = int64_t(p.batch) * ceil_div(p.height, kRows) * ceil_div(p.width, kWarp);
  launch(p.orientations <= 8 ? halfdisc_kernel<8> : halfdisc_kernel<kMaxOrientations>, tiles,
         kThreads, Layout(p).bytes(p.reach), device, stream, p);
}

}  // namespace edgekit
