#pragma once

namespace edgekit {

// The default, its first pass alone, or what papers run before scoring.
enum class NmsProtocol { kThin, kCrests, kBsds };

struct EdgeNmsParams {
  const float* input;  // batch × height × width
  float* output;       // the same
  float* terrain;      // null, but for kThin: batch × (height + 2) × (width + 2)
  int batch, height, width;
  NmsProtocol protocol;
};

void edge_nms_cuda(const EdgeNmsParams&, int device, void* stream);

}  // namespace edgekit
