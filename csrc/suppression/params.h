#pragma once

namespace edgekit {

struct EdgeNmsParams {
  const float* input;  // batch × height × width
  float* output;       // the same
  int batch, height, width;
  bool bsds;  // the papers' protocol
};

void edge_nms_cuda(const EdgeNmsParams&, int device, void* stream);

}  // namespace edgekit
