#pragma once

#include <cstdint>

namespace edgekit {

constexpr int kMaxDimensions = 16;

struct NearestParams {
  const float* points;   // dimensions × count
  const float* centres;  // clusters × dimensions
  uint8_t* labels;       // count
  int64_t count;
  int dimensions, clusters;
};

void nearest_cuda(const NearestParams&, int device, void* stream);

}  // namespace edgekit
