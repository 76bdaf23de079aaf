// The pyramid's three steps, each one pass over the finer level; `pixel.h` has the formulas.
//
// The join works on bands of rows, so that the enlarged coarse map never reaches memory.
#include "common/simd.h"
#include "common/threads.h"
#include "pyramid/pixel.h"

namespace edgekit::EDGEKIT_ISA {
namespace {

using Ints = Vector<int32_t, kLanes>;

// Calls `body(x, block)` for each of a row of blocks. With constant strides the compiler vectorises
// that, so the two usual layouts each get a loop of their own.
template <class T, class Body>
EDGEKIT_INLINE void for_blocks(const Strided& pixels, int64_t image, int y, int height, int width,
                               const Body& body) {
  const Block<T> first(pixels, image, y, 0, height, width);
  const int last = (width - 1) / 2;
  const auto loop = [&](int64_t channel, int64_t step) EDGEKIT_LAMBDA {
    _Pragma("GCC ivdep") for (int64_t x = 0; x < last; ++x) {
      Block<T> block = first;
      block.at += 2 * x * step;
      block.channel = channel;
      block.right[0] = step;
      block.right[1] = 2 * step;
      body(x, block);
    }
  };
  const int64_t channel = pixels.strides[1];
  const int64_t step = pixels.strides[3];
  if (channel == 1 && step == 3)
    loop(1, 3);
  else if (step == 1)
    loop(channel, 1);
  else
    loop(channel, step);
  body(last, Block<T>(pixels, image, y, last, height, width));
}

template <class T>
void halve_row(const HalveParams p, int64_t row) {
  const int height = ceil_div(p.height, 2);
  T* out = static_cast<T*>(p.output) + row * ceil_div(p.width, 2) * 3;
  for_blocks<T>(p.pixels, row / height, row % height, p.height, p.width,
                [=](int64_t x, const Block<T>& block) EDGEKIT_LAMBDA {
                  EDGEKIT_UNROLL for (int c = 0; c < 3; ++c) out[3 * x + c] = block.mean(c);
                });
}

template <class T>
void roughness_row(const RoughnessParams p, int64_t row) {
  constexpr int kBlocks = kCell / 2;
  const int cells = ceil_div(p.height, kCell);
  const int width = ceil_div(p.width, 2);
  const int top = row % cells * kBlocks;
  const int rows = smaller(kBlocks, ceil_div(p.height, 2) - top);
  float* sums = static_cast<float*>(scratch(sizeof(float) * width));
  __builtin_memset(sums, 0, sizeof(float) * width);
  for (int y = top; y < top + rows; ++y)
    for_blocks<T>(p.pixels, row / cells, y, p.height, p.width,
                  [=](int64_t x, const Block<T>& block)
                      EDGEKIT_LAMBDA { sums[x] += block.roughness(); });
  float* out = p.output + row * ceil_div(p.width, kCell);
  for (int x = 0; x < width; x += kBlocks) {
    const int columns = smaller(kBlocks, width - x);
    float total = 0;
    for (int i = 0; i < columns; ++i) total += sums[x + i];
    out[x / kBlocks] = total / (rows * columns);
  }
}

// For x > 0, to about 1e-7, by the series of 2·atanh((m − 1) / (m + 1)).
EDGEKIT_INLINE Floats logarithm(Floats x) {
  constexpr int32_t kRootOfHalf = 0x3f3504f3;
  const Ints exponent = (Ints(x) - kRootOfHalf) >> 23;
  const Floats m = Floats(Ints(x) - exponent * (1 << 23));
  const Floats z = (m - 1) / (m + 1);
  const Floats z2 = z * z;
  const Floats series = z * (2 + z2 * (2 / 3.f + z2 * (2 / 5.f + z2 * (2 / 7.f))));
  return series + 0.693147181f * __builtin_convertvector(exponent, Floats);
}

EDGEKIT_INLINE Floats permuted(Floats v, Ints places) {
#ifdef __clang__
  Floats result;
  EDGEKIT_UNROLL for (int i = 0; i < kLanes; ++i) result[i] = v[places[i]];
  return result;
#else
  return __builtin_shuffle(v, places);
#endif
}

// The taps of a vector of columns. Since a step is at most 1, each tap lies within one vector.
struct ColumnTaps {
  Spline<Floats> spline;
  Ints places;
  int first;

  template <class TapsAt>
  static ColumnTaps from(int x, const TapsAt& taps_at) {
    const int first = taps_at(x).first;
    Ints places;
    Floats fractions;
    for (int i = 0; i < kLanes; ++i) {
      places[i] = taps_at(x + i).first - first;
      fractions[i] = taps_at(x + i).fraction;
    }
    return {fractions, places, first};
  }

  EDGEKIT_INLINE Floats tap(const float* row, int k) const {
    return permuted(load(row + first + k), places);
  }

  EDGEKIT_INLINE Floats smooth(const float* row) const {
    Floats total{};
    EDGEKIT_UNROLL for (int k = 0; k < 4; ++k) total += spline.weights[k] * tap(row, k);
    return total;
  }

  EDGEKIT_INLINE Floats peak(const float* row) const {
    return larger(larger(tap(row, 0), tap(row, 1)), larger(tap(row, 2), tap(row, 3)));
  }
};

constexpr int kMargin = 2 * kLanes;  // either side of a row in scratch memory

void repeat_ends(float* row, int width) {
  for (int i = 1; i <= kMargin; ++i) {
    row[-i] = row[0];
    row[width - 1 + i] = row[width - 1];
  }
}

// The spline down the columns of a map, and the largest of its taps.
void blend_rows(const float* map, int height, int width, Taps taps, float* __restrict smooth,
                float* __restrict peak) {
  const Spline<float> spline(taps.fraction);
  const float* rows[4];
  for (int k = 0; k < 4; ++k) rows[k] = map + int64_t(clamped(taps.first + k, height)) * width;
  for (int x = 0; x < width; ++x) {
    smooth[x] = spline.weights[0] * rows[0][x] + spline.weights[1] * rows[1][x] +
                spline.weights[2] * rows[2][x] + spline.weights[3] * rows[3][x];
    peak[x] = larger(larger(rows[0][x], rows[1][x]), larger(rows[2][x], rows[3][x]));
  }
  repeat_ends(smooth, width);
  repeat_ends(peak, width);
}

class Band {
 public:
  static constexpr int kRows = 64;

  Band(const JoinParams& params, int64_t image) : p(params), image(image) {
    const size_t taps_bytes = 2 * vectors * sizeof(ColumnTaps);
    map_columns = static_cast<ColumnTaps*>(scratch(taps_bytes + sizeof(float) * kLines * line));
    cell_columns = map_columns + vectors;
    lines = reinterpret_cast<float*>(cell_columns + vectors) + kMargin;
    const auto of_map = [&](int x) { return map_taps(smaller(x, p.width - 1), p.step_x); };
    const auto of_cells = [&](int x) { return cell_taps(smaller(x, p.width - 1)); };
    for (int i = 0; i < vectors; ++i) {
      map_columns[i] = ColumnTaps::from(i * kLanes, of_map);
      if (p.fine) cell_columns[i] = ColumnTaps::from(i * kLanes, of_cells);
    }
  }

  void draw(int top) const {
    weigh(top - 1);
    weigh(top);
    for (int y = top; y < smaller(top + kRows, p.height); ++y) {
      weigh(y + 1);
      draw_row(y);
    }
  }

 private:
  // The first three kinds have a line for each of three rows in turn.
  enum Line {
    kRidge = 0,
    kStrength = 3,
    kOwn = 6,
    kSmooth = 9,
    kPeak,
    kSharpness,
    kNearby,
    kLines
  };

  float* of(Line kind) const { return lines + kind * line; }
  float* of(Line kind, int y) const { return of(kind) + (y + 1) % 3 * line; }

  void read_fine(int y, float* __restrict own) const {
    const int cell_rows = ceil_div(p.height, 2 * kCell);
    const int cells = ceil_div(p.width, 2 * kCell);
    float* __restrict nearby = of(kNearby);
    blend_rows(p.sharpness + image * cell_rows * cells, cell_rows, cells, cell_taps(y),
               of(kSharpness), of(kPeak));
    const auto row = [&](int dy) {
      return p.fine + (image * p.height + clamped(y + dy, p.height)) * p.width;
    };
    const float *above = row(-1), *middle = row(0), *below = row(1);
    for (int x = 0; x < p.width; ++x) {
      own[x] = middle[x];
      nearby[x] = (above[x] + 2 * middle[x] + below[x]) * (1 / 16.f);
    }
    repeat_ends(own, p.width);
    repeat_ends(nearby, p.width);
  }

  // The ridge's logarithm and the two maps' strengths along a row.
  void weigh(int row) const {
    const JoinParams p = this->p;
    const int y = clamped(row, p.height);
    float *ridge = of(kRidge, row), *strength = of(kStrength, row), *own = of(kOwn, row);
    const float *smooth = of(kSmooth), *peak = of(kPeak);
    const float *sharpness = of(kSharpness), *nearby = of(kNearby);
    if (p.fine) read_fine(y, own);
    blend_rows(p.coarse + image * p.coarse_height * p.coarse_width, p.coarse_height, p.coarse_width,
               map_taps(y, p.step_y), of(kSmooth), of(kPeak));
    for (int x = 0, i = 0; x < p.width; x += kLanes, ++i) {
      Evidence<Floats> evidence{map_columns[i].smooth(smooth), map_columns[i].peak(peak)};
      if (p.fine) {
        evidence.nearby = load(nearby + x - 1) + 2 * load(nearby + x) + load(nearby + x + 1);
        evidence.sharpness = cell_columns[i].smooth(sharpness);
      }
      store(ridge + x, logarithm(evidence.ridge()));
      store(strength + x, evidence.strength(p));
      store(own + x, p.fine ? load(own + x) * evidence.trust(p) : Floats{});
    }
    repeat_ends(ridge, p.width);
  }

  void draw_row(int y) const {
    const JoinParams p = this->p;
    const float* ridges[] = {of(kRidge, y - 1), of(kRidge, y), of(kRidge, y + 1)};
    const float *strength = of(kStrength, y), *own = of(kOwn, y);
    float* out = p.output + (image * p.height + y) * p.width;
    for (int x = 0; x < p.width; x += kLanes) {
      const auto at = [&](int dy, int dx) EDGEKIT_LAMBDA { return load(ridges[dy + 1] + x + dx); };
      const Floats coarse = on_crest<Floats>(p, at) * load(strength + x);
      store_some(out + x, saturated(larger(coarse, load(own + x))), p.width - x);
    }
  }

  const JoinParams& p;
  const int64_t image;
  const int vectors = ceil_div(p.width, kLanes);
  const ptrdiff_t line = ceil_div(larger(p.width, p.coarse_width), kLanes) * kLanes + 2 * kMargin;
  ColumnTaps *map_columns, *cell_columns;
  float* lines;
};

}  // namespace

void halve(const HalveParams& p, int threads) {
  parallel_for(int64_t(p.batch) * ceil_div(p.height, 2), threads,
               [&](int64_t row) { (p.bytes ? halve_row<uint8_t> : halve_row<float>)(p, row); });
}

void roughness(const RoughnessParams& p, int threads) {
  parallel_for(int64_t(p.batch) * ceil_div(p.height, kCell), threads, [&](int64_t row) {
    (p.bytes ? roughness_row<uint8_t> : roughness_row<float>)(p, row);
  });
}

void join(const JoinParams& p, int threads) {
  const int bands = ceil_div(p.height, Band::kRows);
  parallel_for(int64_t(p.batch) * bands, threads,
               [&](int64_t band) { Band(p, band / bands).draw(band % bands * Band::kRows); });
}

}  // namespace edgekit::EDGEKIT_ISA
