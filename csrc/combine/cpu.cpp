// x = [√|steering · derivatives|, cues, coarse resized bilinearly], at each pixel and orientation
// output = second · relu(first · [x, the mean of x over the orientations])
//
// The matrices are small and the pixels many, so the matrix kernel takes them the other way round:
// its rows are weights, and its panels are a run of pixels. x is never a whole plane.
#include "combine/params.h"
#include "common/matmul.h"
#include "common/resize.h"
#include "common/threads.h"

namespace edgekit::EDGEKIT_ISA {
namespace {

constexpr int kVectors = 4;
constexpr int kRun = kVectors * kLanes;

// Up to `Depth` values for each pixel of a run.
template <int Depth>
struct alignas(64) Panels {
  float values[kRun / kPanel][Depth][kPanel];

  EDGEKIT_INLINE float* at(int row, unsigned pixel) {
    return &values[pixel / kPanel][row][pixel % kPanel];
  }

  // Fills a row from a plane, in which `count` pixels are left.
  EDGEKIT_INLINE void read(int row, const float* from, int count) {
    if (count >= kRun) {
      EDGEKIT_UNROLL for (int i = 0; i < kRun; i += kLanes) store(at(row, i), load(from + i));
    } else {
      for (int i = 0; i < kRun; ++i) *at(row, i) = i < count ? from[i] : 0;
    }
  }

  // Calls `epilogue(row, pixel, sums)` on the product of `rows` rows of weights with these.
  template <class Epilogue>
  EDGEKIT_INLINE void weigh(const float* weights, int rows, int stride, int depth,
                            const Epilogue& epilogue) {
    const Product product{weights, rows, stride, depth, at(0, 0), kRun, Depth};
    int row = 0;
    for (; row + 2 <= rows; row += 2)
      multiply_tile<Float32, Floats, 2, kVectors>(product, row, 0, epilogue);
    if (row < rows) multiply_tile<Float32, Floats, 1, kVectors>(product, row, 0, epilogue);
  }
};

// A run touches more planes than the processor can follow by itself.
EDGEKIT_INLINE void prefetch_next_run(const float* run) {
  EDGEKIT_UNROLL for (int i = kRun; i < 2 * kRun; i += kPanel) __builtin_prefetch(run + i);
}

using Inputs = Panels<kCombineInputs + 1>;  // An odd depth keeps them on different cache sets.

struct Run {
  int64_t image, pixel;
  int count;
  // A row of `line` floats for each handed plane.
  const float* resized;
  ptrdiff_t line;
};

EDGEKIT_INLINE void gather(const CombineParams& p, const Run& run, Inputs* x) {
  const int n = p.orientations;
  const int64_t area = int64_t(p.height) * p.width;
  Panels<kCombineBasis> basis;
  for (int d = 0; d < p.basis; ++d) {
    const float* from = p.derivatives + (run.image * p.basis + d) * area + run.pixel;
    prefetch_next_run(from);
    basis.read(d, from, run.count);
  }
  for (int f = 0; f < p.filters; ++f)
    basis.weigh(p.steering + f * n * p.basis, n, p.basis, p.basis,
                [=](int k, int i, auto v)
                    EDGEKIT_LAMBDA { store(x[k].at(f, i), root(magnitude(v))); });
  for (int cue = 0; cue < p.cue_count; ++cue)
    for (int k = 0; k < n; ++k) {
      const float* from = p.cues + ((run.image * p.cue_count + cue) * n + k) * area + run.pixel;
      prefetch_next_run(from);
      x[k].read(p.filters + cue, from, run.count);
    }
  for (int i = 0; i < p.handed; ++i)
    for (int k = 0; k < n; ++k)
      x[k].read(p.filters + p.cue_count + i, run.resized + (i * n + k) * run.line, run.count);
}

void combine_run(const CombineParams p, const Run run) {
  const int n = p.orientations;
  const int inputs = p.filters + p.cue_count + p.handed;
  const int64_t area = int64_t(p.height) * p.width;
  Inputs x[kCombineOrientations];
  gather(p, run, x);

  Inputs means;
  for (int f = 0; f < inputs; ++f) {
    Floats totals[kVectors] = {};
    for (int k = 0; k < n; ++k) EDGEKIT_UNROLL for (int i = 0; i < kRun; i += kLanes) {
        totals[i / kLanes] += load(x[k].at(f, i));
      }
    EDGEKIT_UNROLL for (int i = 0; i < kRun; i += kLanes) {
      store(means.at(f, i), totals[i / kLanes] * (1.0f / n));
    }
  }
  Panels<kCombineHidden> context, hidden;
  means.weigh(p.first + inputs, p.hidden, 2 * inputs, inputs,
              [&context, bias = p.first_bias](int unit, int i, auto v)
                  EDGEKIT_LAMBDA { store(context.at(unit, i), v + bias[unit]); });

  for (int k = 0; k < n; ++k) {
    x[k].weigh(p.first, p.hidden, 2 * inputs, inputs,
               [&]<class V>(int unit, int i, V v) EDGEKIT_LAMBDA {
                 store(hidden.at(unit, i), relu(v + load<V>(context.at(unit, i))));
               });
    float* to = p.output + (run.image * p.outputs * n + k) * area + run.pixel;
    const int64_t stride = n * area;
    for (int output = 0; output < p.outputs; ++output) prefetch_next_run(to + output * stride);
    hidden.weigh(
        p.second, p.outputs, p.hidden, p.hidden,
        [=, bias = p.second_bias, count = run.count](int output, int i, auto v)
            EDGEKIT_LAMBDA { store_some(to + output * stride + i, v + bias[output], count - i); });
  }
}

void combine_row(const CombineParams p, int64_t image, int y) {
  const int planes = p.handed * p.orientations;
  const int64_t coarse_area = int64_t(p.height / 2) * (p.width / 2);
  const ptrdiff_t line = (ceil_div(p.width, kLanes) + 1) * kLanes;
  auto* resized = static_cast<float*>(scratch(sizeof(float) * (planes + 1) * line));
  for (int i = 0; i < planes; ++i) {
    float* row = resized + i * line;
    const float* coarse = p.coarse + (image * planes + i) * coarse_area;
    // The next row down is asked for now, and arrives while this one is combined.
    for (int x = y % 2 * kPanel; x < p.width / 2; x += 2 * kPanel)
      __builtin_prefetch(coarse + int64_t(y / 2 + 2) * (p.width / 2) + x);
    doubled_row<float>(coarse, p.height / 2, p.width / 2, 1, y, resized + planes * line,
                       [=](ptrdiff_t at, int, float v) EDGEKIT_LAMBDA { row[at] = v; });
  }
  for (int x = 0; x < p.width; x += kRun) {
    // The last run overlaps the one before, so that it is whole.
    const int left = larger(smaller(x, p.width - kRun), 0);
    combine_run(p, {image, int64_t(y) * p.width + left, p.width - left, resized + left, line});
  }
}

}  // namespace

void combine(const CombineParams& p, int threads) {
  parallel_for(int64_t(p.batch) * p.height, threads,
               [&](int64_t row) { combine_row(p, row / p.height, row % p.height); });
}

}  // namespace edgekit::EDGEKIT_ISA
