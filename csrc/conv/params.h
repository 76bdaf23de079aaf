#pragma once

namespace edgekit {

// All tensors are float32 and channels-last.
struct ConvParams {
  const float* input;    // batch × height × width × inputs
  const float* weights;  // (kernel_y · kernel_x · inputs) × outputs, in panels
  const float* bias;     // outputs
  const float* coarse;   // null, or batch × out_height/2 × out_width/2 × outputs
  float* output;         // batch × out_height × out_width × outputs
  int batch, height, width, inputs;
  int out_height, out_width, outputs;  // `outputs` is a multiple of 8
  int kernel_y, kernel_x, stride_y, stride_x, padding;
  bool relu;
};

}  // namespace edgekit
