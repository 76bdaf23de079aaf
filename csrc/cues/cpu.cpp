// What learned pb-lite takes its half-disc gradients of; `cuda.cu` has the formulas.
//
// A row is a task, and its loops are simple enough for the compiler to vectorise.
#include "common/simd.h"
#include "common/threads.h"
#include "cues/pixel.h"
#include "nearest/params.h"

namespace edgekit::EDGEKIT_ISA {

void nearest(const NearestParams&, int threads);

namespace {

template <class T>
void opponent_row(const OpponentParams p, int64_t image, int y) {
  const int64_t* strides = p.pixels.strides;
  const auto row = [&](int index) {
    return static_cast<const T*>(p.pixels.data) + image * strides[0] +
           clamped(index, p.height) * strides[2];
  };
  const T* upper = row(y);
  const T* lower = row(y + 1);
  const ptrdiff_t line = p.out_width + 1;
  float* __restrict sums = static_cast<float*>(scratch(sizeof(float) * 3 * line));
  const auto add_rows = [&](int64_t channel, int64_t step) EDGEKIT_LAMBDA {
    _Pragma("GCC ivdep") for (int64_t x = 0; x < p.width; ++x) {
      EDGEKIT_UNROLL for (int c = 0; c < 3; ++c) {
        sums[c * line + x] = upper[x * step + c * channel] + lower[x * step + c * channel];
      }
    }
  };
  strides[1] == 1 && strides[3] == 3 ? add_rows(1, 3) : add_rows(strides[1], strides[3]);
  for (int c = 0; c < 3; ++c)
    for (int x = p.width; x < line; ++x) sums[c * line + x] = sums[c * line + p.width - 1];

  const float scale = p.bytes ? 0.25f / 255 : 0.25f;
  for (int c = 0; c < 3; ++c) {
    const float red = p.matrix[3 * c], green = p.matrix[3 * c + 1], blue = p.matrix[3 * c + 2];
    float* __restrict out = p.output + ((image * 3 + c) * p.out_height + y) * p.out_width;
    const auto mean = [=](ptrdiff_t i) EDGEKIT_LAMBDA { return (sums[i] + sums[i + 1]) * scale; };
    for (ptrdiff_t x = 0; x < p.out_width; ++x)
      out[x] = red * mean(x) + green * mean(line + x) + blue * mean(2 * line + x);
  }
}

void label_row(const CueLabelsParams p, int64_t image, int y) {
  const int64_t area = int64_t(p.height) * p.width;
  const int64_t start = int64_t(y) * p.width;
  uint8_t* __restrict labels = p.labels + image * 4 * area + start;
  EDGEKIT_UNROLL for (int c = 0; c < 3; ++c) {
    const float* plane = p.planes + (image * 3 + c) * area + start;
    for (int x = 0; x < p.width; ++x) labels[c * area + x] = bin_of(p, plane[x], c > 0, y, x);
  }
  auto* points = static_cast<float*>(scratch(sizeof(float) * kTextonFeatures * p.width));
  for (ptrdiff_t d = 0; d < kTextonFeatures; ++d) {
    const float* finer = p.finer + 4 * ((image * p.derivatives + p.features[d]) * area + start);
    for (ptrdiff_t x = 0; x < p.width; ++x)
      points[d * p.width + x] = squashed(finer[2 * x], p.feature_knee);
  }
  nearest({points, p.dictionary, labels + 3 * area, p.width, kTextonFeatures, p.textons}, 1);
}

}  // namespace

void opponent(const OpponentParams& p, int threads) {
  parallel_for(int64_t(p.batch) * p.out_height, threads, [&](int64_t row) {
    (p.bytes ? opponent_row<uint8_t> : opponent_row<float>)(p, row / p.out_height,
                                                            row % p.out_height);
  });
}

void cue_labels(const CueLabelsParams& p, int threads) {
  parallel_for(int64_t(p.batch) * p.height, threads,
               [&](int64_t row) { label_row(p, row / p.height, row % p.height); });
}

}  // namespace edgekit::EDGEKIT_ISA
