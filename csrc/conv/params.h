#pragma once

#include "common/matrix.h"

namespace edgekit {

// All tensors are channels-last: float32 on a CPU, and 16-bit on a GPU.
struct ConvParams {
  const void* input;  // batch × height × width × inputs
  // (kernel · kernel · inputs) × outputs: in chunks on a GPU, and on a CPU in panels or one column.
  const void* weights;
  const void* bias;    // outputs
  const void* coarse;  // null, or batch × out_height/2 × out_width/2 × outputs
  void* output;        // batch × out_height × out_width × outputs
  int batch, height, width, inputs;
  int out_height, out_width;
  // A multiple of 8; or 1, without `coarse`, and on a CPU in float32 from a multiple of 8 inputs.
  int outputs;
  int kernel, stride, padding;
  bool relu;
  Precision precision;
  Arithmetic arithmetic;  // on a CPU; the narrow ones need `inputs` to be a multiple of 8
};

void conv_cuda(const ConvParams&, int device, void* stream);

}  // namespace edgekit
