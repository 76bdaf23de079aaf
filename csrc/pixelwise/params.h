#pragma once

#include <cstdint>

namespace edgekit {

struct PrepareParams {
  const void* pixels;         // batch × height × width × 3, at any strides; uint8 or float32
  const int *rows, *columns;  // where each row and column of the output comes from
  float* output;              // batch × out_height × out_width × 3
  int64_t strides[4];
  int batch, out_height, out_width;
  bool bytes;
  float scale[3], shift[3];
};

struct ChannelNormParams {
  const float *input, *gain;  // count × channels, and channels: a multiple of 8
  float* output;
  int64_t count;
  int channels;
};

struct SharpenParams {
  const float* logits;  // batch × height × width, with rows and images at any strides
  float* output;
  int64_t image_stride, row_stride;
  int batch, height, width, power;
};

}  // namespace edgekit
