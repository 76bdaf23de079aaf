#pragma once

#include "common/portable.h"

namespace edgekit {

// Maps are 16-bit, channels-last and aligned to 16 bytes, with channels a multiple of 8.
constexpr int kDecoderChannels = 1024;  // at most

enum class Merge {
  kSum,            // fine + bias + resized coarse
  kConcatenation,  // [resized coarse, fine]
};

struct MergeParams {
  const void* fine;    // batch × height × width × channels
  const void* coarse;  // batch × coarse_height × coarse_width × coarse_channels; a sum may lack it
  const void* bias;    // channels, for a sum
  void* output;
  int batch, height, width, channels;
  int coarse_height, coarse_width, coarse_channels;
  Merge merge;
  bool relu;
  Precision precision;
};

constexpr int kSlabs = 128;  // at most, in an image

struct InstanceNormParams {
  const void* input;  // batch × pixels × channels
  void* output;       // the same
  float* moments;     // batch × kSlabs × 2·channels
  int64_t pixels;
  int batch, channels;
  Precision precision;
};

void merge_cuda(const MergeParams&, int device, void* stream);
void instance_norm_cuda(const InstanceNormParams&, int device, void* stream);

}  // namespace edgekit
