// Rounding weights and inputs to bfloat16 or int8.
//
// In int8 a column of weights has one step, and a row of inputs its own grid of 128 points. The
// grid is found as the row arrives, so there is no calibration, and no row depends on another.
#include "common/narrowing.h"
#include "common/threads.h"
#include "packing/params.h"

namespace edgekit::EDGEKIT_ISA {
namespace {

using V = NarrowFloats;
constexpr float kLeastStep = 1e-30f;

// A Hadamard transform across the 8 parts of a row, times `gain`. Transformers keep a few channels
// far larger than the rest, which would leave the rest a handful of levels. Applied to both
// operands, this shares those channels out and leaves the product as it was.
constexpr int kParts = 8;
void spread(const float* values, int count, float gain, float* out) {
  const int part = count / kParts;
  for (int i = 0; i < part; i += kNarrowLanes) {
    V v[kParts];
    EDGEKIT_UNROLL for (int j = 0; j < kParts; ++j) v[j] = load<V>(values + j * part + i);
    EDGEKIT_UNROLL for (int level = 0; level < 3; ++level) {
      EDGEKIT_UNROLL for (int j = 0; j < kParts; ++j) {
        const int partner = j ^ (1 << level);
        if (partner < j) continue;
        const V difference = v[j] - v[partner];
        v[j] += v[partner];
        v[partner] = difference;
      }
    }
    EDGEKIT_UNROLL for (int j = 0; j < kParts; ++j) store(out + j * part + i, v[j] * gain);
  }
}

// The nearest bfloat16, in the low half of each lane.
template <class T>
EDGEKIT_INLINE auto bfloat16_of(T values) {
  using Words = Vector<uint32_t, kLanesOf<T>>;
  const auto bits = Words(values);
  return (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

// The finest steps that keep a vector of columns within int8, and within AVX2's 16-bit sums.
Floats steps_of(const float* columns, int depth) {
  constexpr int kSummed[2][4] = {{0, 1, 4, 5}, {2, 3, 6, 7}};
  constexpr float kRounding = 2;  // the most that rounding adds to four weights
  Floats peak{}, peak_sum{};
  for (int k = 0; k < depth; k += 8) {
    EDGEKIT_UNROLL for (const auto& summed : kSummed) {
      Floats total{}, size{};
      EDGEKIT_UNROLL for (int i : summed) {
        const Floats weight = load(columns + (k + i) * kPanel);
        peak = larger(peak, magnitude(weight));
        size += magnitude(weight);
        total += weight;
      }
      peak_sum = larger(peak_sum, 0.5f * (size + magnitude(total)));
    }
  }
  return larger(larger(peak / 127, peak_sum / (kMostWeight - kRounding)), kLeastStep + Floats{});
}

void int8_columns(const float* columns, int depth, float* out) {
  using Ints = IntsLike<Floats>;
  const Floats steps = steps_of(columns, depth);
  const Floats inverse = 1 / steps;
  Ints totals{};
  for (int k = 0; k < depth; k += 4, out += kPanel) {
    Ints word{};
    EDGEKIT_UNROLL for (int i = 0; i < 4; ++i) {
      const Floats raised = load(columns + (k + i) * kPanel) * inverse + 128.5f;
      const Ints weight = __builtin_convertvector(raised, Ints) - 128;
      totals += weight;
      word |= (weight & 255) << 8 * i;
    }
    store(out, word);
  }
  store(out, steps);
  store(out + kPanel, __builtin_convertvector(totals, Floats));
}

void bfloat16_columns(const float* columns, int depth, float* out) {
  for (int k = 0; k < depth; k += 2, out += kPanel) {
    const auto first = bfloat16_of(load(columns + k * kPanel));
    const auto second = bfloat16_of(load(columns + (k + 1) * kPanel));
    store(out, first | second << 16);
  }
}

void bfloat16_values(const float* values, int64_t count, float* out) {
  auto* halves = reinterpret_cast<uint16_t*>(out);
  for (int64_t i = 0; i < count; i += kNarrowLanes) {
#ifdef __AVX512F__
    __m128i rounded;
    asm("vcvtneps2bf16 %1, %0" : "=v"(rounded) : "v"(load<V>(values + i)));
    store(halves + i, rounded);
#else
    const auto rounded = bfloat16_of(load<V>(values + i));
    store(halves + i, __builtin_convertvector(rounded, Vector<uint16_t, kNarrowLanes>));
#endif
  }
}

// Each byte is the whole part of value · inverse + offset.
EDGEKIT_INLINE void int8_values(const float* values, int64_t count, float inverse, float offset,
                                float* out) {
  auto* bytes = reinterpret_cast<uint8_t*>(out);
  const auto levels = [=](int64_t i) EDGEKIT_LAMBDA {
    return __builtin_convertvector(load<V>(values + i) * inverse + offset, IntsLike<V>);
  };
  int64_t i = 0;
#ifdef __AVX2__
  for (; i + 32 <= count; i += 32) {
    const __m256i first = _mm256_packs_epi32(__m256i(levels(i)), __m256i(levels(i + 8)));
    const __m256i second = _mm256_packs_epi32(__m256i(levels(i + 16)), __m256i(levels(i + 24)));
    const __m256i order = _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7);
    store(bytes + i, _mm256_permutevar8x32_epi32(_mm256_packs_epi16(first, second), order));
  }
#endif
  for (; i < count; i += kNarrowLanes) {
    const auto shorts = __builtin_convertvector(levels(i), Vector<int16_t, kNarrowLanes>);
    store(bytes + i, __builtin_convertvector(shorts, Vector<uint8_t, kNarrowLanes>));
  }
}

// Each lane's least and greatest value, and 0.
struct Range {
  V low{}, high{};

  Range() = default;
  EDGEKIT_INLINE Range(const float* values, int64_t count) {
    int64_t i = 0;
    for (; i + 4 * kNarrowLanes <= count; i += 4 * kNarrowLanes) {
      const V a = load<V>(values + i), b = load<V>(values + i + kNarrowLanes);
      const V c = load<V>(values + i + 2 * kNarrowLanes),
              d = load<V>(values + i + 3 * kNarrowLanes);
      low = smaller(low, smaller(smaller(a, b), smaller(c, d)));
      high = larger(high, larger(larger(a, b), larger(c, d)));
    }
    for (; i < count; i += kNarrowLanes) {
      low = smaller(low, load<V>(values + i));
      high = larger(high, load<V>(values + i));
    }
  }
};

// Up to one row for each lane, so that their ranges are reduced together.
void int8_rows(const float* input, int rows, ptrdiff_t stride, int depth, Grid* grids, float* out) {
  V lows[kNarrowLanes], highs[kNarrowLanes];
  for (int i = 0; i < kNarrowLanes; ++i) {
    const Range range(input + smaller(i, rows - 1) * stride, depth);
    lows[i] = range.low;
    highs[i] = range.high;
  }
  const V low = reduce_each(lows, [](V a, V b) EDGEKIT_LAMBDA { return smaller(a, b); });
  const V high = reduce_each(highs, [](V a, V b) EDGEKIT_LAMBDA { return larger(a, b); });
  const V step = larger((high - low) * (1.0f / kLevels), kLeastStep + V{});
  const V inverse = 1 / step;
  const V offset = 0.5f - low * inverse;
  for (int i = 0; i < rows; ++i) {
    grids[i] = {low[i], step[i]};
    int8_values(input + i * stride, depth, inverse[i], offset[i], out + i * depth / 4);
  }
}

}  // namespace

void narrow_panel(Arithmetic arithmetic, float* panel, int depth, bool spread_first, float* out) {
  if (arithmetic == Arithmetic::kFloat32) {
    __builtin_memcpy(out, panel, sizeof(float) * depth * kPanel);
    return;
  }
  if (spread_first) spread(panel, depth * kPanel, 1.0f / kParts, panel);
  const auto narrow = arithmetic == Arithmetic::kInt8 ? int8_columns : bfloat16_columns;
  for (int column = 0; column < kPanel; column += kLanes)
    narrow(panel + column, depth, out + column);
}

Grid grid_of(const float* values, int64_t count) {
  const Range range(values, count);
  float low = 0, high = 0;
  for (int i = 0; i < kNarrowLanes; ++i) {
    low = smaller(low, range.low[i]);
    high = larger(high, range.high[i]);
  }
  // Moving a point onto 0 can cost one level.
  const float step = larger((high - low) / (low < 0 ? kLevels - 1 : kLevels), kLeastStep);
  return {floorf(low / step) * step, step};
}

void narrow_values(Arithmetic arithmetic, const float* values, int64_t count, Grid grid,
                   float* out) {
  if (arithmetic == Arithmetic::kBfloat16) return bfloat16_values(values, count, out);
  int8_values(values, count, 1 / grid.step, 0.5f - grid.low / grid.step, out);
}

Product product_of(const float* input, int rows, int row_stride, const Matrix& matrix) {
  const int depth = matrix.depth;
  const int words = words_of(matrix.arithmetic, depth);
  Product product{.input = input,
                  .rows = rows,
                  .row_stride = row_stride,
                  .depth = words,
                  .weights = matrix.panels,
                  .columns = matrix.columns,
                  .panel_depth = panel_rows(matrix.arithmetic, depth)};
  if (matrix.arithmetic == Arithmetic::kFloat32) return product;

  const size_t spread_size = kNarrowLanes * depth;
  const size_t rounded_size = size_t(rows + kSpareRows) * words;
  const size_t bytes = sizeof(float) * (spread_size + rounded_size) + sizeof(Grid) * rows;
  auto* spread_rows = static_cast<float*>(scratch(bytes, Scratch::kOperand));
  float* rounded = spread_rows + spread_size;
  auto* grids = reinterpret_cast<Grid*>(rounded + rounded_size);
  for (int first = 0; first < rows; first += kNarrowLanes) {
    const int count = smaller(kNarrowLanes, rows - first);
    const float* from = input + ptrdiff_t(first) * row_stride;
    float* to = rounded + ptrdiff_t(first) * words;
    if (matrix.arithmetic == Arithmetic::kBfloat16) {
      for (int i = 0; i < count; ++i) bfloat16_values(from + i * row_stride, depth, to + i * words);
    } else if (matrix.spread) {
      for (int i = 0; i < count; ++i)
        spread(from + i * row_stride, depth, 1, spread_rows + i * depth);
      int8_rows(spread_rows, count, depth, depth, grids + first, to);
    } else {
      int8_rows(from, count, row_stride, depth, grids + first, to);
    }
  }
  product.input = rounded;
  product.row_stride = words;
  product.grids = grids;
  product.grid_stride = 1;
  return product;
}

void peak_products(const PeakParams& p, int threads) {
  parallel_for(threads, threads, [&](int64_t) {
    constexpr int kPanelDepth = kPeakDepth + 2;
    alignas(64) float input[(kPeakRows + kSpareRows) * kPeakDepth] = {};
    alignas(64) float weights[kPanelDepth * kPeakColumns] = {};
    alignas(64) float sums[kPeakRows * kPeakColumns];
    const Grid grid{0, 1};
    Product product{input, kPeakRows, kPeakDepth, kPeakDepth, weights, kPeakColumns, kPanelDepth};
    product.grids = &grid;
    for (int round = 0; round < p.rounds; ++round) {
      asm volatile("" : : "r"(input), "r"(weights), "r"(sums) : "memory");
      multiply(p.arithmetic, product, [to = +sums](int i, int c, auto v) EDGEKIT_LAMBDA {
        store(to + i * kPeakColumns + c, v);
      });
    }
  });
}

void narrow_matrix(const NarrowMatrixParams& p, int threads) {
  const bool spread_first = p.linear && spreads(p.arithmetic, p.depth);
  parallel_for(ceil_div(p.columns, kPanel), threads, [&](int64_t panel) {
    narrow_panel(p.arithmetic, p.panels + panel * p.depth * kPanel, p.depth, spread_first,
                 p.output + panel * matrix_size(p.arithmetic, p.depth, kPanel));
  });
}

}  // namespace edgekit::EDGEKIT_ISA
