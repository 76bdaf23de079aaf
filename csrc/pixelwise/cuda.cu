// prepare:      output = scale · (the mirrored image) + shift, channels last
// channel norm: output = gain · (x − mean) / √(variance + ε), over each pixel's channels
// sharpen:      output = e · (e / the largest e of the 3×3 around it)^power; e = sigmoid(logits)
//
// Each is one pass that is bound by memory, where torch takes a launch for every operation.
#include "common/half.cuh"
#include "common/pixels.cuh"
#include "pixelwise/params.h"

namespace edgekit {
namespace {

constexpr int kThreads = 256;
constexpr int kLanesPerPixel = 8;  // in the norm

template <class T>
__global__ void __launch_bounds__(kPixelThreads) prepare_kernel(const PrepareParams p) {
  const PixelOfThread at(p.out_height, p.out_width);
  if (!at.inside) return;
  const int y = source_of(at.y, p.margin, p.height, p.padded_height);
  const int x = source_of(at.x, p.margin, p.width, p.padded_width);
#pragma unroll
  for (int c = 0; c < 3; ++c) {
    const float value = sample(p.pixels, p.bytes, at.image, c, y, x) * (p.bytes ? 1 / 255.f : 1);
    static_cast<T*>(p.output)[at.index * 3 + c] = T(value * p.scale[c] + p.shift[c]);
  }
}

// The sweeps after the first find the pixel in L1.
template <class T>
__global__ void __launch_bounds__(kThreads, 4) channel_norm_kernel(const ChannelNormParams p) {
  const int depth = p.channels / kVector;
  const int64_t pixel = (int64_t(blockIdx.x) * kThreads + threadIdx.x) / kLanesPerPixel;
  // Lanes past the end still take part in the shuffles.
  const int own_depth = pixel < p.count ? depth : 0;
  const auto sweep = [&](const auto& body) {
    for (int c = threadIdx.x % kLanesPerPixel; c < own_depth; c += kLanesPerPixel)
      body(c, load_vector<T>(p.input, pixel * depth + c));
  };
  const auto mean_of = [&](const auto& term) {
    float total = 0;
    sweep([&](int, const Vector<float>& x) {
#pragma unroll
      for (int k = 0; k < kVector; ++k) total += term(x.values[k]);
    });
    return warp_sum<kLanesPerPixel>(total) / p.channels;
  };
  const float mean = mean_of([](float v) { return v; });
  const float variance = mean_of([&](float v) { return (v - mean) * (v - mean); });
  const float scale = rsqrtf(variance + float(kLayerNormEpsilon));
  sweep([&](int c, Vector<float> x) {
    const Vector<float> gain = load_vector<T>(p.gain, c);
#pragma unroll
    for (int k = 0; k < kVector; ++k) x.values[k] = (x.values[k] - mean) * scale * gain.values[k];
    store_vector<T>(p.output, pixel * depth + c, x);
  });
}

// The sigmoid rises, so the largest e is that of the largest logit.
template <class T>
__global__ void __launch_bounds__(kPixelThreads) sharpen_kernel(const SharpenParams p) {
  const PixelOfThread at(p.height, p.width);
  if (!at.inside) return;
  const T* map = static_cast<const T*>(p.logits.data) + at.image * p.logits.strides[0];
  const auto logit = [&](int dy, int dx) {
    return float(
        map[clamped(at.y + dy, p.height) * p.logits.strides[1] + clamped(at.x + dx, p.width)]);
  };
  float peak = logit(0, 0);
  float value = sigmoid(peak);
#pragma unroll
  for (int i = 0; i < 9; ++i) peak = larger(peak, logit(i / 3 - 1, i % 3 - 1));
  const float ratio = value / larger(sigmoid(peak), float(kLeastPeak));
  for (int i = 0; i < p.power; ++i) value *= ratio;
  p.output[at.index] = value;
}

}  // namespace

void prepare_cuda(const PrepareParams& p, int device, void* stream) {
  const auto kernel = for_precision(p.precision, prepare_kernel<float>, prepare_kernel<Bfloat16>,
                                    prepare_kernel<Float16>);
  launch_on_pixels(kernel, p.batch, p.out_height, p.out_width, device, stream, p);
}

void channel_norm_cuda(const ChannelNormParams& p, int device, void* stream) {
  const auto kernel = p.precision == Precision::kBfloat16 ? channel_norm_kernel<Bfloat16>
                                                          : channel_norm_kernel<Float16>;
  launch(kernel, blocks_for(p.count * kLanesPerPixel, kThreads), kThreads, 0, device, stream, p);
}

void sharpen_cuda(const SharpenParams& p, int device, void* stream) {
  const auto kernel = for_precision(p.precision, sharpen_kernel<float>, sharpen_kernel<Bfloat16>,
                                    sharpen_kernel<Float16>);
  launch_on_pixels(kernel, p.batch, p.height, p.width, device, stream, p);
}

}  // namespace edgekit
