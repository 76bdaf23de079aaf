// x = [√|steering · derivatives|, cues, coarse resized bilinearly], at each pixel and orientation
// output = second · relu(first · [x, the mean of x over the orientations])
//
// Sixteen pixels of one orientation are a panel of the matrix kernel, with the small weight
// matrices on the left, so neither x nor the hidden layer is ever a whole plane.
#include "combine/params.h"
#include "common/matmul.h"
#include "common/resize.h"
#include "common/threads.h"

namespace edgekit::EDGEKIT_ISA {
namespace {

// `count` floats to a panel's row, and zeros after them.
EDGEKIT_INLINE void gather(float* to, const float* from, int count) {
  if (count == kPanel) return void(__builtin_memcpy(to, from, sizeof(float) * kPanel));
  for (int i = 0; i < kPanel; ++i) to[i] = i < count ? from[i] : 0;
}

void combine_row(const CombineParams& p, int64_t image, int y) {
  const int n = p.orientations;
  const int inputs = p.filters + p.cue_count + p.handed;
  const int hidden = p.hidden;
  const int64_t area = int64_t(p.height) * p.width;
  const int64_t start = int64_t(y) * p.width;
  const int panel_rows = p.basis + p.filters * n + (n + 1) * (inputs + hidden);
  auto* basis = static_cast<float*>(
      scratch(4 * (size_t(panel_rows) * kPanel + (p.handed * n + 1) * (p.width + size_t(2)))));
  float* steered = basis + p.basis * kPanel;
  float* x = steered + p.filters * n * kPanel;
  float* means = x + n * inputs * kPanel;
  float* context = means + inputs * kPanel;
  float* units = context + hidden * kPanel;
  float* blend = units + n * hidden * kPanel;
  float* resized = blend + p.width + 2;
  for (int i = 0; i < p.handed * n; ++i) {
    const float* plane = p.coarse + (image * p.handed * n + i) * (area / 4);
    float* row = resized + int64_t(i) * p.width;
    doubled_row<float>(plane, p.height / 2, p.width / 2, 1, y, blend,
                       [=](ptrdiff_t at, int, float v) EDGEKIT_LAMBDA { row[at] = v; });
  }

  for (int left = 0; left < p.width; left += kPanel) {
    const int count = smaller(kPanel, p.width - left);
    for (int i = 0; i < p.basis; ++i)
      gather(basis + i * kPanel, p.derivatives + (image * p.basis + i) * area + start + left,
             count);
    multiply(Product{p.steering, p.filters * n, p.basis, p.basis, basis, kPanel, p.basis},
             [=](int i, int c, auto v)
                 EDGEKIT_LAMBDA { store(steered + i * kPanel + c, root(magnitude(v))); });
    for (int f = 0; f < inputs; ++f) {
      const int cue = f - p.filters, handed = cue - p.cue_count;
      const float* from = cue < 0 ? steered + f * n * kPanel
                          : handed < 0
                              ? p.cues + (image * p.cue_count + cue) * n * area + start + left
                              : resized + int64_t(handed) * n * p.width + left;
      const int64_t step = cue < 0 ? kPanel : handed < 0 ? area : p.width;
      Floats total[kPanel / kLanes] = {};
      for (int k = 0; k < n; ++k) {
        float* to = x + (k * inputs + f) * kPanel;
        gather(to, from + k * step, count);
        EDGEKIT_UNROLL for (int j = 0; j < kPanel / kLanes; ++j) total[j] += load(to + j * kLanes);
      }
      EDGEKIT_UNROLL for (int j = 0; j < kPanel / kLanes; ++j)
          store(means + f * kPanel + j * kLanes, total[j] * (1.0f / n));
    }
    multiply(Product{p.first + inputs, hidden, 2 * inputs, inputs, means, kPanel, inputs},
             [=, bias = p.first_bias](int i, int c, auto v)
                 EDGEKIT_LAMBDA { store(context + i * kPanel + c, v + bias[i]); });
    multiply(Product{p.first, hidden, 2 * inputs, inputs, x, n * kPanel, inputs},
             [=]<class V>(int i, unsigned c, V v) EDGEKIT_LAMBDA {
               float* to = units + (c / kPanel * hidden + i) * ptrdiff_t(kPanel) + c % kPanel;
               store(to, relu(v + load<V>(context + i * kPanel + c % kPanel)));
             });
    float* output = p.output + image * p.outputs * n * area + start + left;
    multiply(Product{p.second, p.outputs, hidden, hidden, units, n * kPanel, hidden},
             [=, bias = p.second_bias](int i, unsigned c, auto v) EDGEKIT_LAMBDA {
               store_some(output + (i * n + c / kPanel) * area + c % kPanel, v + bias[i],
                          count - int(c % kPanel));
             });
  }
}

}  // namespace

void combine(const CombineParams& p, int threads) {
  parallel_for(int64_t(p.batch) * p.height, threads,
               [&](int64_t row) { combine_row(p, row / p.height, row % p.height); });
}

}  // namespace edgekit::EDGEKIT_ISA
