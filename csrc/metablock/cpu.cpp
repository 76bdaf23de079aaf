// y = x + pw2(depthwise7x7(StarReLU(pw1(LayerNorm(x)))))
// z = y + fc2(StarReLU(fc1(LayerNorm(y))))
//
// Only the depthwise filter looks at neighbours, so the chain is cut there: a run of pixels goes
// from that filter to the next block's pw1 without leaving the cache. Between launches the expanded
// map lies as [row][channel / 16][x][16], with zeros either side of x, so the filter reads it in
// order and never tests for the left or right border.
#include <initializer_list>

#include "common/layers.h"
#include "common/threads.h"
#include "metablock/params.h"

namespace edgekit::EDGEKIT_ISA {
namespace {

using Launch = MetaLaunch<float>;

// One vector of channels for `Pixels` neighbours in a row, from `rows` rows of the window.
template <int Pixels>
EDGEKIT_INLINE void depthwise_tile(const float* in, ptrdiff_t row_stride, int rows,
                                   const float* taps, float* out, int out_stride) {
  Floats sums[Pixels] = {};
  for (int row = 0; row < rows; ++row, in += row_stride, taps += kTaps * kPanel) {
    Floats w[kTaps];
    EDGEKIT_UNROLL for (int k = 0; k < kTaps; ++k) w[k] = load(taps + k * kPanel);
    EDGEKIT_UNROLL for (int x = 0; x < Pixels + kTaps - 1; ++x) {
      const Floats v = load(in + x * kPanel);
      EDGEKIT_UNROLL for (int k = 0; k < kTaps; ++k) {
        if (x >= k && x - k < Pixels) sums[x - k] += v * w[k];
      }
    }
  }
  EDGEKIT_UNROLL for (int x = 0; x < Pixels; ++x) store(out + x * out_stride, sums[x]);
}

// `count` pixels from x on, in one row of the batch.
__attribute__((noinline)) void depthwise(const Launch& p, int64_t row, int x, int count,
                                         float* out) {
  const int wide = 2 * p.channels, padded = p.width + 2 * kReach, y = row % p.height;
  const int top = larger(kReach - y, 0), rows = smaller(kTaps, p.height + kReach - y) - top;
  const ptrdiff_t row_stride = ptrdiff_t(padded) * wide;
  constexpr int kMost = 8;
  const int step = ceil_div(count, ceil_div(count, kMost));
  for (int c = 0; c < wide; c += kLanes) {
    const ptrdiff_t panel = c / kPanel, lane = c % kPanel;
    const float* in =
        p.expanded_in + (row - kReach + top) * row_stride + (panel * padded + x) * kPanel + lane;
    const float* taps = p.depthwise + (panel * kTaps + top) * kTaps * kPanel + lane;
    for (int i = 0; i < count; i += step)
      with_constant<kMost>(smaller(step, count - i), [&](auto pixels) EDGEKIT_LAMBDA {
        depthwise_tile<pixels.value>(in + i * kPanel, row_stride, rows, taps, out + i * wide + c,
                                     wide);
      });
  }
}

// out = residual + input × weights
void project(const Product& product, const float* residual, float* out) {
  const ptrdiff_t stride = product.columns;
  multiply(product, [=]<class V>(int i, int c, V v) EDGEKIT_LAMBDA {
    store(out + i * stride + c, v + load<V>(residual + i * stride + c));
  });
}

void finish_block(const Launch& p, int64_t start, int pixels, float* normed, float* wide) {
  const int channels = p.channels, hidden = p.hidden;
  for (int i = 0, count; i < pixels; i += count) {
    const int x = (start + i) % p.width;
    count = smaller(pixels - i, p.width - x);
    depthwise(p, (start + i) / p.width, x, count, wide + i * 2 * channels);
  }
  float* y = p.output + start * channels;
  project(product(wide, pixels, 2 * channels, p.pw2, channels), p.residual + start * channels, y);
  layer_norm(y, normed, pixels, channels);
  const float scale = p.mlp_star[0], bias = p.mlp_star[1];
  multiply(product(normed, pixels, channels, p.fc1, hidden),
           [=](int i, int c, auto v) EDGEKIT_LAMBDA {
             store(wide + ptrdiff_t(i) * hidden + c, star_relu(v, scale, bias));
           });
  project(product(wide, pixels, hidden, p.fc2, channels), y, y);
}

void start_block(const Launch& p, const float* x, int64_t start, int pixels, float* normed) {
  const int wide = 2 * p.channels;
  const ptrdiff_t padded = p.width + 2 * kReach;
  float* places[kPixels];
  int64_t row = start / p.width;
  for (int i = 0, column = start % p.width; i < pixels; ++i) {
    float* line = p.expanded_out + row * padded * wide;
    places[i] = line + (column + kReach) * kPanel;
    if (++column < p.width) continue;
    for (int c = 0; c < wide; c += kPanel)
      for (int side : {0, p.width + kReach})
        __builtin_memset(line + c * padded + side * kPanel, 0, sizeof(float) * kReach * kPanel);
    column = 0, ++row;
  }
  layer_norm(x + start * p.channels, normed, pixels, p.channels);
  const float scale = p.mixer_star[0], bias = p.mixer_star[1];
  multiply(product(normed, pixels, p.channels, p.pw1, wide),
           [=, places = +places](int i, unsigned c, auto v) EDGEKIT_LAMBDA {
             store(places[i] + c / kPanel * kPanel * padded + c % kPanel,
                   star_relu(v, scale, bias));
           });
}

}  // namespace

void meta_block(const MetaBlockParams& params, int threads) {
  const int64_t total = int64_t(params.batch) * params.height * params.width;
  const int widest = larger(2 * params.channels, params.hidden);
  for (int i = 0; i <= params.blocks; ++i) {
    const Launch p = meta_launch<float>(params, i);
    parallel_runs(total, threads, [&](int64_t start, int pixels) {
      auto* normed = static_cast<float*>(scratch(sizeof(float) * kPixels * (p.channels + widest)));
      if (p.pw2) finish_block(p, start, pixels, normed, normed + kPixels * p.channels);
      if (p.pw1) start_block(p, p.pw2 ? p.output : p.residual, start, pixels, normed);
    });
  }
}

}  // namespace edgekit::EDGEKIT_ISA
