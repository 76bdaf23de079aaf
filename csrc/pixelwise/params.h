#pragma once

#include "common/portable.h"

namespace edgekit {

// A short side first grows to its padded size by repeating its last pixel. The output mirrors that
// image, and starts `margin` pixels before it.
struct PrepareParams {
  Strided pixels;  // batch × 3 × height × width, uint8 or float32
  void* output;    // batch × out_height × out_width × 3
  int batch, height, width;
  int padded_height, padded_width;
  int out_height, out_width, margin;
  bool bytes;
  float scale[3], shift[3];
  Precision precision;  // of the output; float32 on a CPU
};

// The row or column of the image that the output's i-th shows.
EDGEKIT_INLINE int source_of(int i, int margin, int size, int padded_size) {
  return smaller(reflect_101(i - margin, padded_size), size - 1);
}

struct ChannelNormParams {
  const void* input;  // count × channels
  const void* gain;   // channels: a multiple of 8
  void* output;
  int64_t count;
  int channels;
  Precision precision;  // float32 on a CPU, 16 bits on a GPU
};

// Sharpening divides by no less than this.
constexpr double kLeastPeak = 1e-6;

struct SharpenParams {
  Strided logits;  // batch × height × width, with contiguous rows
  float* output;
  int batch, height, width, power;
  Precision precision;  // of the logits; float32 on a CPU
};

void prepare_cuda(const PrepareParams&, int device, void* stream);
void channel_norm_cuda(const ChannelNormParams&, int device, void* stream);
void sharpen_cuda(const SharpenParams&, int device, void* stream);

}  // namespace edgekit
