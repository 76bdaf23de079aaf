#pragma once

namespace edgekit {

constexpr int kMaxFilterSide = 31;
constexpr int kMaxCpuFilterSide = 7;

// Maps are float32 and planar.
struct CorrelateParams {
  const float* input;  // batch × planes × height × width
  const float* taps;   // filters × side × side, with an odd side
  const int* sources;  // the plane that each filter reads; if null, filter i reads plane i
  float* output;       // batch × filters × height × width
  int batch, planes, height, width;
  int filters, side;
};

void correlate_cuda(const CorrelateParams&, int device, void* stream);

}  // namespace edgekit
