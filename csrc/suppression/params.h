#pragma once

namespace edgekit {

// The default, or what papers run before scoring.
enum class NmsProtocol { kThin, kBsds };

struct EdgeNmsParams {
  const float* input;  // batch × height × width
  float* output;       // the same
  float* terrain;      // kThin's workspace: batch × (height + 2) × (width + 2)
  int batch, height, width;
  NmsProtocol protocol;
};

void edge_nms_cuda(const EdgeNmsParams&, int device, void* stream);

}  // namespace edgekit
