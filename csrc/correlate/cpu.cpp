// output = taps ⋆ input, with borders repeated, for filters of up to 7×7.
//
// Lanes are pixels of a row. A tile is several rows tall, so that each load serves every row whose
// window it lies in.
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

}  // namespace

void correlate(const CorrelateParams& p, int threads) {
  const int reach = p.side / 2;
  const int bands = ceil_div(p.height, kBand);
  const int64_t area = int64_t(p.height) * p.width;
  const ptrdiff_t line = ceil_div(p.width, kLanes) * kLanes + 2 * reach;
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
    with_constant<kMaxCpuFilterSide / 2 + 1>(reach + 1, [&](auto half) EDGEKIT_LAMBDA {
      correlate_band<2 * half.value - 1>(padded, line, p.taps + filter * p.side * p.side, rows,
                                         p.width, p.output + plane * area + int64_t(top) * p.width);
    });
  });
}

}  // namespace edgekit::EDGEKIT_ISA
