// y = scale1·x + proj(softmax(q kᵀ / √head) v), with q, k, v = qkv(LayerNorm(x))
// z = scale2·y + fc2(activation(fc1(LayerNorm(y))))
//
// As in the SepConv block, the chain is cut only where tokens meet. Between cuts each head's keys
// and values are laid out as panels of the matrix kernel; then a run of tokens goes from its scores
// to the next block's qkv without leaving the cache.
#include "attention/params.h"
#include "common/layers.h"
#include "common/threads.h"

namespace edgekit::EDGEKIT_ISA {
namespace {

// By Abramowitz and Stegun's formula 7.1.26 for the error function, good to 1.5e-7.
template <class V>
EDGEKIT_INLINE V gelu(V x) {
  const V t = 1 / (1 + 0.2316419f * magnitude(x));
  const V series =
      t * (0.127414796f +
           t * (-0.142248368f + t * (0.71070687f + t * (-0.726576013f + t * 0.530702714f))));
  return relu(x) - magnitude(x) * series * exponential(-0.5f * x * x);
}

using Layer = Linear<float>;
using Block = AttentionBlock<float>;

Product product_of(const Layer& layer, const float* input, int tokens) {
  return product(input, tokens, layer.depth, layer.weights, layer.columns);
}

void apply(const Layer& layer, const float* input, int tokens, float* out) {
  const ptrdiff_t stride = layer.columns;
  multiply(product_of(layer, input, tokens),
           [=, bias = layer.bias]<class V>(int i, int c, V v)
               EDGEKIT_LAMBDA { store(out + i * stride + c, v + load<V>(bias + c)); });
}

// out = scale·residual + layer(input)
void project(const Layer& layer, const float* input, int tokens, const float* scale,
             const float* residual, float* out) {
  const ptrdiff_t stride = layer.columns;
  multiply(product_of(layer, input, tokens),
           [=, bias = layer.bias]<class V>(int i, int c, V v) EDGEKIT_LAMBDA {
             store(out + i * stride + c,
                   v + load<V>(bias + c) + load<V>(scale + c) * load<V>(residual + i * stride + c));
           });
}

// One image's pass through the stage.
struct Pass {
  const AttentionParams& p;
  const int across = ceil_div(p.width, p.pool);
  const int count = ceil_div(p.height, p.pool) * across;  // of keys
  const int padded = ceil_div(count, kPanel) * kPanel;
  float* const qkv = p.workspace;
  // [head][key / 16][channel][16]
  float* const keys = qkv + int64_t(3) * p.height * p.width * p.channels;
  // [channel / 16][key][16]
  float* const values = keys + int64_t(padded) * p.channels;

  // The keys of one panel, and their values.
  void arrange(int first) const {
    const int c = p.channels;
    float* mean = static_cast<float*>(scratch(sizeof(float) * 2 * c));
    for (int key = first; key < first + kPanel; ++key) {
      const int source = smaller(key, count - 1);
      const int top = source / across * p.pool, left = source % across * p.pool;
      const int rows = smaller(p.pool, p.height - top), columns = smaller(p.pool, p.width - left);
      for (int j = 0; j < 2 * c; j += kLanes) {
        Floats total{};
        for (int y = top; y < top + rows; ++y)
          for (int x = left; x < left + columns; ++x)
            total += load(qkv + (int64_t(y) * p.width + x) * 3 * c + c + j);
        store(mean + j, total * (1.0f / (rows * columns)));
      }
      for (int head = 0; head < c; head += p.head) {
        float* to = keys + int64_t(head) * padded + first * p.head + key - first;
        for (int j = 0; j < p.head; ++j) to[j * kPanel] = mean[head + j];
      }
      for (int j = 0; j < c; j += kPanel)
        __builtin_memcpy(values + int64_t(j) * padded + key * kPanel, mean + c + j,
                         sizeof(float) * kPanel);
    }
  }

  // One head, for a few queries. Padding repeats the last key, so it never changes a row's maximum.
  void attend(const float* queries, int tokens, int head, float* scores, float* out) const {
    const ptrdiff_t stride = padded, channels = p.channels;
    multiply(Product{queries + head, tokens, 3 * p.channels, p.head, keys + head * stride, padded,
                     p.head},
             [=](int i, int c, auto v) EDGEKIT_LAMBDA { store(scores + i * stride + c, v); });
    const float scale = 1 / root(float(p.head));
    float shares[kPixels];
    for (int i = 0; i < tokens; ++i) {
      float* row = scores + i * stride;
      Floats peaks = load(row), total{};
      for (int j = 0; j < padded; j += kLanes) peaks = larger(peaks, load(row + j));
      float peak = peaks[0];
      for (int j = 1; j < kLanes; ++j) peak = larger(peak, peaks[j]);
      for (int j = 0; j < padded; j += kLanes)
        store(row + j, exponential((load(row + j) - peak) * scale));
      for (int j = count; j < padded; ++j) row[j] = 0;
      for (int j = 0; j < padded; j += kLanes) total += load(row + j);
      shares[i] = 1 / sum(total);
    }
    multiply(Product{scores, tokens, padded, count, values + head * stride, p.head, padded},
             [=, shares = +shares](int i, int c, auto v)
                 EDGEKIT_LAMBDA { store(out + i * channels + head + c, v * shares[i]); });
  }

  // Finishes one block and starts the next, for the tokens from `start` on. Either may be null.
  void run(const Block* ending, const Block* next, const float* x, float* y, int64_t start,
           int tokens) const {
    const int c = p.channels;
    float* narrow =
        static_cast<float*>(scratch(sizeof(float) * kPixels * (c + larger(p.hidden, padded))));
    float* wide = narrow + kPixels * c;
    float* own = qkv + start * 3 * c;
    x += start * c;
    y += start * c;
    if (ending) {
      for (int head = 0; head < c; head += p.head) attend(own, tokens, head, wide, narrow);
      project(ending->proj, narrow, tokens, ending->scale1, x, y);
      layer_norm(y, narrow, tokens, c);
      apply(ending->fc1, narrow, tokens, wide);
      const float scale = ending->star[0], bias = ending->star[1];
      float* const end = wide + tokens * p.hidden;
      if (p.gelu)
        for (float* v = wide; v < end; v += kLanes) store(v, gelu(load(v)));
      else
        for (float* v = wide; v < end; v += kLanes) store(v, star_relu(load(v), scale, bias));
      project(ending->fc2, wide, tokens, ending->scale2, y, y);
    }
    if (next) {
      layer_norm(ending ? y : x, narrow, tokens, c);
      apply(next->qkv, narrow, tokens, own);
    }
  }
};

}  // namespace

void attention(const AttentionParams& p, int threads) {
  const Pass pass{p};
  const int tokens = p.height * p.width;
  for (int64_t image = 0; image < p.batch; ++image) {
    float* y = p.output + image * tokens * p.channels;
    Block ending{};
    Block next{.end = p.weights};
    for (int i = 0; i <= p.blocks; ++i) {
      ending = next;
      if (i < p.blocks) next = attention_block(ending.end, p.channels, p.hidden);
      const float* x = i <= 1 ? p.input + image * tokens * p.channels : y;
      if (i > 0)
        parallel_for(pass.padded / kPanel, threads,
                     [&](int64_t panel) { pass.arrange(panel * kPanel); });
      parallel_runs(tokens, threads, [&](int64_t start, int count) {
        pass.run(i > 0 ? &ending : nullptr, i < p.blocks ? &next : nullptr, x, y, start, count);
      });
    }
  }
}

}  // namespace edgekit::EDGEKIT_ISA
