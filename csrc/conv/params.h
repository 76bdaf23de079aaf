#pragma once

#include "common/matrix.h"

namespace edgekit {

// All tensors are channels-last: float32 on a CPU, and 16-bit on a GPU.
struct ConvParams {
  const void* input;  // batch × height × width × inputs
  // (kernel_y · kernel_x · inputs) × outputs: in panels on a CPU, and in chunks on a GPU.
  const void* weights;
  const void* bias;    // outputs
  const void* coarse;  // null, or batch × out_height/2 × out_width/2 × outputs
  void* output;        // batch × out_height × out_width × outputs
  int batch, height, width, inputs;
  int out_height, out_width;
  int outputs;  // a multiple of 8; on a GPU it may also be 1, without `coarse`
  int kernel_y, kernel_x, stride_y, stride_x, padding;
  bool relu;
  Precision precision;
  Arithmetic arithmetic;  // on a CPU; the narrow ones need `inputs` to be a multiple of 8
};

void conv_cuda(const ConvParams&, int device, void* stream);

}  // namespace edgekit
