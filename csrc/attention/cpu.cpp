// y = scale1·x + proj(softmax(q kᵀ / √head) v), with q, k, v = qkv(LayerNorm(x))
// z = scale2·y + fc2(activation(fc1(LayerNorm(y))))
//
// As in the SepConv block, the chain is cut only where tokens meet. Between cuts each head's keys
// and values are laid out as matrices; then a run of tokens goes from its scores to the next
// block's qkv without leaving the cache.
#include "attention/heads.h"
#include "attention/params.h"
#include "common/layers.h"
#include "common/threads.h"

namespace edgekit::EDGEKIT_ISA {
namespace {

using Layer = Linear<float>;
using Block = AttentionBlock<float>;

// By Abramowitz and Stegun's formula 7.1.26 for the error function, good to 1.5e-7.
EDGEKIT_INLINE Floats gelu(Floats x) {
  const Floats t = 1 / (1 + 0.2316419f * magnitude(x));
  const Floats series =
      t * (0.127414796f +
           t * (-0.142248368f + t * (0.71070687f + t * (-0.726576013f + t * 0.530702714f))));
  return relu(x) - magnitude(x) * series * exponential(-0.5f * x * x);
}

// Good to 2e-4, which is below a narrow product's rounding. The polynomial is a minimax fit.
EDGEKIT_INLINE Floats rough_gelu(Floats x) {
  const Floats t = smaller(magnitude(x), 4 + Floats{});
  const Floats series =
      0.7085372f + t * (-0.2829484f + t * (-0.06857003f + t * (0.04696789f + t * -0.00584015f)));
  return relu(x) - t * series * series;
}

void activate(const AttentionParams& p, const Block& block, float* values, int count) {
  const auto each = [&](const auto& function) EDGEKIT_LAMBDA {
    _Pragma("GCC unroll 4") for (int i = 0; i < count; i += kLanes) {
      store(values + i, function(load(values + i)));
    }
  };
  const float scale = block.star[0];
  const float bias = block.star[1];
  if (!p.gelu) return each([=](Floats v) EDGEKIT_LAMBDA { return star_relu(v, scale, bias); });
  if (p.arithmetic == Arithmetic::kFloat32)
    return each([](Floats v) EDGEKIT_LAMBDA { return gelu(v); });
  each([](Floats v) EDGEKIT_LAMBDA { return rough_gelu(v); });
}

// out = layer(input)
void apply(Arithmetic arithmetic, const Layer& layer, const float* input, int tokens, float* out) {
  const ptrdiff_t stride = layer.columns;
  multiply(input, tokens, Matrix{arithmetic, layer.weights, layer.depth, layer.columns},
           [=, bias = layer.bias]<class V>(int i, int c, V v)
               EDGEKIT_LAMBDA { store(out + i * stride + c, v + load<V>(bias + c)); });
}

// out = scale·residual + layer(input)
void project(Arithmetic arithmetic, const Layer& layer, const float* input, int tokens,
             const float* scale, const float* residual, float* out) {
  const ptrdiff_t stride = layer.columns;
  multiply(input, tokens, Matrix{arithmetic, layer.weights, layer.depth, layer.columns},
           [=, bias = layer.bias]<class V>(int i, int c, V v) EDGEKIT_LAMBDA {
             const V kept = load<V>(scale + c) * load<V>(residual + i * stride + c);
             store(out + i * stride + c, v + load<V>(bias + c) + kept);
           });
}

// Finishes one block and starts the next, for the tokens from `start` on. Either may be null.
void run(const Heads& heads, const Block* ending, const Block* next, const float* x, int64_t start,
         int tokens) {
  const AttentionParams& p = heads.p;
  const int c = p.channels;
  const size_t wide_size = larger<size_t>(kPixels * p.hidden, heads.scores_size());
  float* narrow = static_cast<float*>(scratch(sizeof(float) * (kPixels * c + wide_size)));
  float* wide = narrow + kPixels * c;
  float* y = p.output + start * c;
  x += start * c;
  if (ending) {
    heads.attend(start, tokens, wide, narrow);
    project(p.arithmetic, ending->proj, narrow, tokens, ending->scale1, x, y);
    layer_norm(y, narrow, tokens, c);
    apply(p.arithmetic, ending->fc1, narrow, tokens, wide);
    activate(p, *ending, wide, tokens * p.hidden);
    project(p.arithmetic, ending->fc2, wide, tokens, ending->scale2, y, y);
  }
  if (next) {
    layer_norm(ending ? y : x, narrow, tokens, c);
    apply(p.arithmetic, next->qkv, narrow, tokens, heads.qkv + start * 3 * c);
  }
}

}  // namespace

void attention(const AttentionParams& p, int threads) {
  const Heads heads{p};
  Block next{.end = p.weights};
  for (int i = 0; i <= p.blocks; ++i) {
    const Block ending = next;
    if (i < p.blocks) next = attention_block(ending.end, p.channels, p.hidden, p.arithmetic);
    if (i > 0) heads.arrange(ending.outsider, threads);
    const float* x = i <= 1 ? p.input : p.output;
    parallel_runs(p.batch * heads.tokens, threads, [&](int64_t start, int count) {
      run(heads, i > 0 ? &ending : nullptr, i < p.blocks ? &next : nullptr, x, start, count);
    });
  }
}

}  // namespace edgekit::EDGEKIT_ISA
