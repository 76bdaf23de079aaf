// y = x + pw2(depthwise7x7(StarReLU(pw1(LayerNorm(x)))))
// z = y + fc2(StarReLU(fc1(LayerNorm(y))))
//
// Only the depthwise filter looks at neighbours, so the chain is cut there: a run of pixels goes
// from that filter to the next block's pw1 without leaving the cache. Between launches the expanded
// map lies as [row][channel / 16][x][16], with zeros either side of x, so the filter reads it in
// order and never tests for the left or right border.
#include <initializer_list>

#include "common/depthwise.h"
#include "common/layers.h"
#include "common/threads.h"
#include "metablock/params.h"

namespace edgekit::EDGEKIT_ISA {
namespace {

using Launch = MetaLaunch<float>;

// `count` pixels from x on, in one row of the batch.
__attribute__((noinline)) void depthwise(const Launch& p, int64_t row, int x, int count,
                                         float* out) {
  const int wide = 2 * p.channels, padded = p.width + 2 * kReach, y = row % p.height;
  const int top = larger(kReach - y, 0), rows = smaller(kTaps, p.height + kReach - y) - top;
  const ptrdiff_t row_stride = ptrdiff_t(padded) * wide;
  for (int c = 0; c < wide; c += kLanes) {
    const ptrdiff_t panel = c / kPanel, lane = c % kPanel;
    const float* in =
        p.expanded_in + (row - kReach + top) * row_stride + (panel * padded + x) * kPanel + lane;
    const float* taps = p.depthwise + (panel * kTaps + top) * kTaps * kPanel + lane;
    depthwise_row(in, row_stride, rows, taps, count, out + c, wide);
  }
}

// out = residual + input × weights
void project(const float* input, int pixels, const Matrix& weights, const float* residual,
             float* out) {
  const ptrdiff_t stride = weights.columns;
  multiply(input, pixels, weights, [=]<class V>(int i, int c, V v) EDGEKIT_LAMBDA {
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
  project(wide, pixels, Matrix{p.arithmetic, p.pw2, 2 * channels, channels},
          p.residual + start * channels, y);
  layer_norm(y, normed, pixels, channels);
  const float scale = p.mlp_star[0], bias = p.mlp_star[1];
  multiply(normed, pixels, Matrix{p.arithmetic, p.fc1, channels, hidden},
           [=](int i, int c, auto v) EDGEKIT_LAMBDA {
             store(wide + ptrdiff_t(i) * hidden + c, star_relu(v, scale, bias));
           });
  project(wide, pixels, Matrix{p.arithmetic, p.fc2, hidden, channels}, y, y);
}

// `pad` writes the zeros either side of each row that ends in this run.
void start_block(const Launch& p, const float* x, int64_t start, int pixels, bool pad,
                 float* normed) {
  const int wide = 2 * p.channels;
  const ptrdiff_t padded = p.width + 2 * kReach;
  float* places[kPixels];
  int64_t row = start / p.width;
  for (int i = 0, column = start % p.width; i < pixels; ++i) {
    float* line = p.expanded_out + row * padded * wide;
    places[i] = line + (column + kReach) * kPanel;
    if (++column < p.width) continue;
    for (int c = 0; pad && c < wide; c += kPanel)
      for (int side : {0, p.width + kReach})
        __builtin_memset(line + c * padded + side * kPanel, 0, sizeof(float) * kReach * kPanel);
    column = 0, ++row;
  }
  layer_norm(x + start * p.channels, normed, pixels, p.channels);
  const float scale = p.mixer_star[0], bias = p.mixer_star[1];
  multiply(normed, pixels, Matrix{p.arithmetic, p.pw1, p.channels, wide},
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
    const bool pad = i < 2;  // The two expanded maps take turns, and keep their zeros.
    parallel_runs(total, threads, [&](int64_t start, int pixels) {
      auto* normed = static_cast<float*>(scratch(sizeof(float) * kPixels * (p.channels + widest)));
      if (p.pw2) finish_block(p, start, pixels, normed, normed + kPixels * p.channels);
      if (p.pw1) start_block(p, p.pw2 ? p.output : p.residual, start, pixels, pad, normed);
    });
  }
}

}  // namespace edgekit::EDGEKIT_ISA
