// shrink:    output = the mean of each 2×2 pixels
// strongest: output = sigmoid(the largest of the planes' logits)
//
// With these, all of learned pb-lite is in kernels, and can be played from a tape.
#include "common/pixels.cuh"
#include "planes/params.h"

namespace edgekit {
namespace {

__global__ void __launch_bounds__(kPixelThreads) shrink_kernel(const ShrinkParams p) {
  const PixelOfThread at(p.height, p.width);
  if (!at.inside) return;
  const float* upper = p.input + 4 * (at.index - at.x) + 2 * at.x;
  const float* lower = upper + 2 * p.width;
  p.output[at.index] = 0.25f * ((upper[0] + lower[0]) + (upper[1] + lower[1]));
}

__global__ void __launch_bounds__(kPixelThreads) strongest_kernel(const StrongestParams p) {
  const PixelOfThread at(p.height, p.width);
  if (!at.inside) return;
  const int64_t area = int64_t(p.padded_height) * p.padded_width;
  const float* logits = p.logits + at.image * p.planes * area + int64_t(at.y) * p.padded_width;
  float peak = -INFINITY;
  for (int plane = 0; plane < p.planes; ++plane) peak = larger(peak, logits[plane * area + at.x]);
  p.output[at.index] = sigmoid(peak);
}

}  // namespace

void shrink_cuda(const ShrinkParams& p, int device, void* stream) {
  launch_on_pixels(shrink_kernel, p.planes, p.height, p.width, device, stream, p);
}

void strongest_cuda(const StrongestParams& p, int device, void* stream) {
  launch_on_pixels(strongest_kernel, p.batch, p.height, p.width, device, stream, p);
}

}  // namespace edgekit
