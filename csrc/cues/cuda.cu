// What learned pb-lite takes its half-disc gradients of. Maps are float32 and planar.
//
// opponent:   matrix · the mean of each 2×2 pixels, with the last row and column repeated
// cue labels: the dithered bins of the three channels, and the nearest texton
//
// A thread takes a pixel, so no step between the input and the result reaches memory.
#include "common/pixels.cuh"
#include "cues/pixel.h"
#include "nearest/point.cuh"

namespace edgekit {
namespace {

__global__ void __launch_bounds__(kPixelThreads) opponent_kernel(const OpponentParams p) {
  const PixelOfThread at(p.out_height, p.out_width);
  if (!at.inside) return;
  float rgb[3] = {};
#pragma unroll
  for (int c = 0; c < 3; ++c) {
#pragma unroll
    for (int i = 0; i < 4; ++i)
      rgb[c] += sample(p.pixels, p.bytes, at.image, c, clamped(at.y + i / 2, p.height),
                       clamped(at.x + i % 2, p.width));
    rgb[c] *= p.bytes ? 0.25f / 255 : 0.25f;
  }
  const int64_t area = int64_t(p.out_height) * p.out_width;
  float* to = p.output + at.image * 3 * area + int64_t(at.y) * p.out_width + at.x;
#pragma unroll
  for (int c = 0; c < 3; ++c) {
    const float* row = p.matrix + 3 * c;
    to[c * area] = row[0] * rgb[0] + row[1] * rgb[1] + row[2] * rgb[2];
  }
}

__global__ void __launch_bounds__(kPixelThreads) cue_labels_kernel(const CueLabelsParams p) {
  const PixelOfThread at(p.height, p.width);
  if (!at.inside) return;
  const int64_t area = int64_t(p.height) * p.width;
  const int64_t pixel = int64_t(at.y) * p.width + at.x;
  uint8_t* labels = p.labels + at.image * 4 * area + pixel;

#pragma unroll
  for (int c = 0; c < 3; ++c)
    labels[c * area] = bin_of(p, p.planes[(at.image * 3 + c) * area + pixel], c > 0, at.y, at.x);

  const float* finer =
      p.finer + at.image * p.derivatives * 4 * area + int64_t(at.y) * 4 * p.width + 2 * at.x;
  float point[kTextonFeatures];
#pragma unroll
  for (int d = 0; d < kTextonFeatures; ++d)
    point[d] = squashed(finer[p.features[d] * 4 * area], p.feature_knee);
  labels[3 * area] = uint8_t(nearest_centre(point, kTextonFeatures, p.dictionary, p.textons));
}

}  // namespace

void opponent_cuda(const OpponentParams& p, int device, void* stream) {
  launch_on_pixels(opponent_kernel, p.batch, p.out_height, p.out_width, device, stream, p);
}

void cue_labels_cuda(const CueLabelsParams& p, int device, void* stream) {
  launch_on_pixels(cue_labels_kernel, p.batch, p.height, p.width, device, stream, p);
}

}  // namespace edgekit
