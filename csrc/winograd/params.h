#pragma once

namespace edgekit {

enum class Norm { kBias, kInstance };

// Maps are float32 and channels-last, and channel counts are multiples of 8.
struct WinogradParams {
  const float* fine;     // batch × height × width × channels
  const float* coarse;   // batch × coarse_height × coarse_width × coarse_channels, which may be 0
  const float* weights;  // 36 matrices in panels, (coarse_channels + channels) × outputs: G g Gᵀ
  const float* bias;     // outputs, for Norm::kBias
  float* output;         // batch × height × width × outputs
  double* sums;          // room for 2 × outputs for every four rows of an image
  int batch, height, width, channels;
  int coarse_height, coarse_width, coarse_channels;
  int outputs;
  Norm norm;
};

}  // namespace edgekit
