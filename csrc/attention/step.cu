// y = scale1·x + proj(attended)
// z = scale2·y + fc2(StarReLU(fc1(LayerNorm(y))))
// queries, keys and values = the next block's qkv(LayerNorm(z))
//
// Everything between two attentions in one launch. A thread block takes a
// run of tokens; `common/tile.cuh` has the layout. This pays for narrow blocks, whose dozen small
// launches would cost more than their arithmetic.
#include "attention/params.h"
#include "common/tile.cuh"

namespace edgekit {
namespace {

// The weights of a block that this launch does not finish, or does not start, are null.
template <class T>
struct Launch {
  AttentionStepParams p;
  AttentionBlock<T> ending, next;
};

template <class T>
__global__ void __launch_bounds__(kMostTileThreads, 1)
    attention_step_kernel(const Launch<T> launch) {
  const AttentionStepParams& p = launch.p;
  const int channels = p.channels;
  const Tile<T, kSmallTile> tile(channels, larger(channels, p.hidden));
  const auto place = [&](int pixel) {
    const int64_t token = int64_t(blockIdx.x) * kSmallTile + pixel;
    return token < p.tokens ? token * channels : kOutsideImage;
  };
  // Calls `epilogue` on the layer's pairs of outputs, with their biases.
  const auto apply = [&](const Linear<T>& layer, const T* input, int stride, const auto& epilogue) {
    tile.multiply(input, stride, {layer.weights, layer.depth, layer.columns},
                  [&](int pixel, int c, float a, float b) {
                    const Pair<float> bias = load_pair(layer.bias + c);
                    epilogue(pixel, c, a + bias.first, b + bias.second);
                  });
  };
  const auto project = [&](const Linear<T>& layer, const T* scales) {
    apply(layer, tile.wide, tile.broad, [&](int pixel, int c, float a, float b) {
      float* to = tile.residual + pixel * tile.narrow + c;
      const Pair<float> x = load_pair(to), scale = load_pair(scales + c);
      store_pair(to, scale.first * x.first + a, scale.second * x.second + b);
    });
  };

  tile.read(static_cast<const T*>(p.input), place, tile.residual, tile.narrow);
  if (p.ending) {
    const AttentionBlock<T>& block = launch.ending;
    tile.read(static_cast<const T*>(p.attended), place, tile.wide, tile.broad);
    project(block.proj, block.scale1);
    tile.layer_norm();
    const Pair<float> star = load_pair(block.star);
    apply(block.fc1, tile.normed, tile.narrow, [&](int pixel, int c, float a, float b) {
      store_pair(tile.wide + pixel * tile.broad + c, star_relu(a, star.first, star.second),
                 star_relu(b, star.first, star.second));
    });
    project(block.fc2, block.scale2);
    tile.write_residual(static_cast<T*>(p.output), place);
  }
  if (p.next) {
    tile.layer_norm();
    apply(launch.next.qkv, tile.normed, tile.narrow, [&](int pixel, int c, float a, float b) {
      const int64_t at = place(pixel);
      if (at == kOutsideImage) return;
      T* to = c < channels ? static_cast<T*>(p.queries) + at + c
                           : static_cast<T*>(p.memory) + 2 * at + (c - channels);
      store_pair(to, a, b);
    });
  }
}

template <class T>
void run(const AttentionStepParams& p, int device, void* stream) {
  const auto block = [&](const void* weights) {
    return weights ? attention_block(static_cast<const T*>(weights), p.channels, p.hidden)
                   : AttentionBlock<T>{};
  };
  const int warps = smaller(p.channels / 16, kMostTileWarps);
  launch(attention_step_kernel<T>, blocks_for(p.tokens, kSmallTile), warps * kWarp,
         tile_shared_bytes(kSmallTile, p.channels, larger(p.channels, p.hidden)), device, stream,
         Launch<T>{p, block(p.ending), block(p.next)});
}

}  // namespace

void attention_step_cuda(const AttentionStepParams& p, int device, void* stream) {
  (p.precision == Precision::kBfloat16 ? run<Bfloat16> : run<Float16>)(p, device, stream);
}

}  // namespace edgekit
