#pragma once

#include "common/portable.h"

namespace edgekit {

// All maps are float32 and channels-last. A sum over the pixels comes in parts, which the caller
// adds, so that it does not depend on the order in which threads finish.

struct ConvGradientParams {
  const float* input;     // batch × height × width × inputs, with its padding
  const float* gradient;  // batch × out_height × out_width × outputs
  float* sums;            // parts × kernel × kernel × inputs × outputs
  int batch, height, width, inputs;
  int out_height, out_width;
  int outputs;  // a multiple of 8
  int kernel, stride, parts;
};

// A 7×7 depthwise filter, and the gradient of its taps. Either result may be null.
struct DepthwiseParams {
  const float* input;    // batch × height × width × channels: a multiple of 16
  const float* taps;     // [channels / 16][49][16]
  float* output;         // like the input
  const float* partner;  // like the input: what the taps' gradient correlates it with
  float* sums;           // batch × the taps' shape
  int batch, height, width, channels;
};

// scale · relu(input)² + bias or, given the gradient of that, the input's gradient.
struct StarParams {
  const float* input;     // count: a multiple of 16
  const float* gradient;  // null, or count
  float* output;          // count
  float* sums;            // with `gradient`, parts × 2: the gradients of the scale and the bias
  int64_t count;
  int parts;
  float scale, bias;
};

}  // namespace edgekit
