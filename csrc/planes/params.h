#pragma once

namespace edgekit {

// Maps are float32 and planar.
struct ShrinkParams {
  const float* input;  // planes × 2·height × 2·width
  float* output;       // planes × height × width
  int planes, height, width;
};

struct StrongestParams {
  const float* logits;  // batch × planes × padded_height × padded_width
  float* output;        // batch × height × width, from the top left
  int batch, planes, padded_height, padded_width;
  int height, width;
};

void shrink_cuda(const ShrinkParams&, int device, void* stream);
void strongest_cuda(const StrongestParams&, int device, void* stream);

}  // namespace edgekit
