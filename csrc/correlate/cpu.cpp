// output = taps ⋆ input, with borders repeated, for filters of up to 7×7.
//
// Lanes are pixels of a row. A tile is several rows tall, so that each load serves every row whose
// window it lies in. A filter that is a column times a row, as derivatives are, takes two passes.
#include "common/simd.h"
#include "common/threads.h"
#include "correlate/params.h"

namespace edgekit::EDGEKIT_ISA {
namespace {

constexpr int kTileRows = 8;
constexpr int kBand = 4 * kTileRows;

template <int Side>
void correlate_band(const float* padded, ptrdiff_t line, const float* taps, int rows, int width,
                    float* out) {
  for (int top = 0; top < rows; top += kTileRows)
    for (int x = 0; x < width; x += kLanes) {
      Floats sums[kTileRows] = {};
      for (int column = 0; column < Side; ++column) {
        Floats w[Side];
        EDGEKIT_UNROLL for (int k = 0; k < Side; ++k) w[k] = taps[k * Side + column] - Floats{};
        EDGEKIT_UNROLL for (int y = 0; y < kTileRows + Side - 1; ++y) {
          const Floats v = load(padded + (top + y) * line + x + column);
          EDGEKIT_UNROLL for (int k = 0; k < Side; ++k) {
            if (y >= k && y - k < kTileRows) sums[y - k] += v * w[k];
          }
        }
      }
      EDGEKIT_UNROLL for (int y = 0; y < kTileRows; ++y) {
        if (top + y < rows) store_some(out + int64_t(top + y) * width + x, sums[y], width - x);
      }
    }
}

// taps[y][x] = down[y] · across[x], to within rounding, if `exist`.
struct Factors {
  float down[kMaxCpuFilterSide], across[kMaxCpuFilterSide];
  bool exist = true;

  Factors(const float* taps, int side) {
    int peak = 0;
    for (int i = 0; i < side * side; ++i)
      if (magnitude(taps[i]) > magnitude(taps[peak])) peak = i;
    for (int i = 0; i < side; ++i) {
      down[i] = taps[i * side + peak % side];
      across[i] = taps[peak / side * side + i] / taps[peak];
    }
    for (int i = 0; i < side * side; ++i)
      exist &= magnitude(down[i / side] * across[i % side] - taps[i]) <= 4e-7f * magnitude(taps[i]);
  }
};

// It overwrites `padded`.
template <int Side>
void separable_band(float* padded, ptrdiff_t line, const Factors factors, int rows, int width,
                    float* out) {
  const auto filtered = [](const float* from, ptrdiff_t step, const float* taps) EDGEKIT_LAMBDA {
    Floats sum{};
    EDGEKIT_UNROLL for (int k = 0; k < Side; ++k) sum += taps[k] * load(from + k * step);
    return sum;
  };
  for (float* row = padded; row < padded + rows * line; row += line)
    for (int x = 0; x < line; x += kLanes) store(row + x, filtered(row + x, line, factors.down));
  for (int y = 0; y < rows; ++y, padded += line, out += width)
    for (int x = 0; x < width; x += kLanes)
      store_some(out + x, filtered(padded + x, 1, factors.across), width - x);
}

}  // namespace

void correlate(const CorrelateParams& p, int threads) {
  const int reach = p.side / 2;
  const int bands = ceil_div(p.height, kBand);
  const int64_t area = int64_t(p.height) * p.width;
  const ptrdiff_t line = (ceil_div(p.width, kLanes) + ceil_div(2 * reach, kLanes)) * kLanes;
  parallel_for(int64_t(p.batch) * p.filters * bands, threads, [&](int64_t task) {
    const int64_t plane = task / bands;
    const int filter = plane % p.filters;
    const int source = p.sources ? p.sources[filter] : filter;
    const float* input = p.input + (plane / p.filters * p.planes + source) * area;
    const int top = task % bands * kBand;
    const int rows = smaller(kBand, p.height - top);

    auto* padded = static_cast<float*>(scratch(sizeof(float) * line * (kBand + 2 * reach)));
    for (int y = 0; y < rows + 2 * reach; ++y) {
      const float* from = input + int64_t(clamped(top + y - reach, p.height)) * p.width;
      float* to = padded + y * line + reach;
      __builtin_memcpy(to, from, sizeof(float) * p.width);
      for (int i = 1; i <= reach; ++i) {
        to[-i] = from[0];
        to[p.width - 1 + i] = from[p.width - 1];
      }
    }
    const float* taps = p.taps + filter * p.side * p.side;
    const Factors factors(taps, p.side);
    float* out = p.output + plane * area + int64_t(top) * p.width;
    with_constant<kMaxCpuFilterSide / 2 + 1>(reach + 1, [&](auto half) EDGEKIT_LAMBDA {
      constexpr int side = 2 * half.value - 1;
      if (factors.exist) return separable_band<side>(padded, line, factors, rows, p.width, out);
      correlate_band<side>(padded, line, taps, rows, p.width, out);
    });
  });
}

}  // namespace edgekit::EDGEKIT_ISA
