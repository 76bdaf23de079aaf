// x = [√|steering · derivatives|, cues, coarse resized bilinearly], at each pixel and orientation
// output = second · relu(first · [x, the mean of x over the orientations])
//
// A block takes 32 pixels, and a warp one orientation of them, so every plane is read and written
// once, in whole lines. x goes through shared memory, where the warps share out its mean and that
// mean's product. The hidden layer stays in registers.
#include "combine/params.h"
#include "common/cuda.cuh"

namespace edgekit {
namespace {

EDGEKIT_INLINE int input_count(const CombineParams& p) {
  return p.filters + p.cue_count + p.handed;
}

// Where each part of the shared memory starts, in floats.
struct Layout {
  int x, means, context, end;

  // The first layer comes first, as [2·inputs][kCombineHidden] with zeros for the units it lacks.
  EDGEKIT_INLINE explicit Layout(const CombineParams& p)
      : x(2 * input_count(p) * kCombineHidden),
        means(x + input_count(p) * p.orientations * kWarp),
        context(means + input_count(p) * kWarp),
        end(context + kCombineHidden * kWarp) {}
};

// Calls `put(value)` for each of one pixel's inputs at orientation k.
template <class Put>
__device__ __forceinline__ void each_input(const CombineParams& p, int64_t image, int pixel, int k,
                                           const Put& put) {
  const int n = p.orientations;
  const int64_t area = int64_t(p.height) * p.width;
  const float* derivatives = p.derivatives + image * p.basis * area + pixel;
  for (int f = 0; f < p.filters; ++f) {
    const float* steering = p.steering + (f * n + k) * p.basis;
    float steered = 0;
    for (int i = 0; i < p.basis; ++i) steered += steering[i] * derivatives[i * area];
    put(root(magnitude(steered)));
  }
  for (int c = 0; c < p.cue_count; ++c)
    put(p.cues[((image * p.cue_count + c) * n + k) * area + pixel]);
  const Between rows(pixel / p.width, p.height, p.height / 2);
  const Between columns(pixel % p.width, p.width, p.width / 2);
  for (int c = 0; c < p.handed; ++c) {
    const float* plane = p.coarse + ((image * p.handed + c) * n + k) * (area / 4);
    float resized = 0;
    each_corner(rows, columns, [&](int y, int x, float weight) {
      resized += weight * plane[y * (p.width / 2) + x];
    });
    put(resized);
  }
}

__global__ void __launch_bounds__(kCombineOrientations* kWarp)
    combine_kernel(const CombineParams p) {
  const int n = p.orientations, inputs = input_count(p);
  const int lane = threadIdx.x % kWarp, k = threadIdx.x / kWarp;
  const int area = p.height * p.width;
  const unsigned parts = ceil_div(area, kWarp);
  const int64_t image = blockIdx.x / parts;
  const int pixel = blockIdx.x % parts * kWarp + lane;

  const Layout layout(p);
  float* const first = reinterpret_cast<float*>(shared_memory());
  float* const x = first + layout.x + lane;
  float* const means = first + layout.means + lane;
  float* const context = first + layout.context + lane;
  for (int i = threadIdx.x; i < layout.x; i += n * kWarp) {
    const int unit = i % kCombineHidden;
    first[i] = unit < p.hidden ? p.first[unit * 2 * inputs + i / kCombineHidden] : 0;
  }
  int filled = 0;
  each_input(p, image, smaller(pixel, area - 1), k,
             [&](float value) { x[(filled++ * n + k) * kWarp] = value; });
  __syncthreads();

  for (int f = k; f < inputs; f += n) {
    float total = 0;
    for (int j = 0; j < n; ++j) total += x[(f * n + j) * kWarp];
    means[f * kWarp] = total / n;
  }
  __syncthreads();

  for (int unit = k; unit < kCombineHidden; unit += n) {
    float total = unit < p.hidden ? p.first_bias[unit] : 0;
    for (int f = 0; f < inputs; ++f)
      total += first[(inputs + f) * kCombineHidden + unit] * means[f * kWarp];
    context[unit * kWarp] = total;
  }
  __syncthreads();

  if (pixel >= area) return;
  float units[kCombineHidden];
#pragma unroll
  for (int unit = 0; unit < kCombineHidden; ++unit) units[unit] = context[unit * kWarp];
  for (int f = 0; f < inputs; ++f) {
    const float value = x[(f * n + k) * kWarp];
#pragma unroll
    for (int unit = 0; unit < kCombineHidden; ++unit)
      units[unit] += first[f * kCombineHidden + unit] * value;
  }
  for (int o = 0; o < p.outputs; ++o) {
    float total = p.second_bias[o];
#pragma unroll
    for (int unit = 0; unit < kCombineHidden; ++unit)
      if (unit < p.hidden) total += p.second[o * p.hidden + unit] * larger(units[unit], 0.0f);
    p.output[((image * p.outputs + o) * n + k) * area + pixel] = total;
  }
}

}  // namespace

void combine_cuda(const CombineParams& p, int device, void* stream) {
  const int64_t blocks = int64_t(p.batch) * ceil_div(p.height * p.width, kWarp);
  launch(combine_kernel, blocks, p.orientations * kWarp, sizeof(float) * Layout(p).end, device,
         stream, p);
}

}  // namespace edgekit
