#pragma once

#include "common/cuda.cuh"

namespace edgekit {

// The centre c with the least |c|²/2 − c·x, the first where several tie. `Most` bounds the
// dimensions, so that the point stays in registers. A warp's lanes all read the same centre.
template <int Most>
__device__ __forceinline__ int nearest_centre(const float (&point)[Most], int dimensions,
                                              const float* centres, int clusters) {
  int label = 0;
  float least = 0;
  for (int c = 0; c < clusters; ++c, centres += dimensions) {
    float cost = 0;
#pragma unroll
    for (int d = 0; d < Most; ++d)
      if (d < dimensions) cost += centres[d] * (0.5f * centres[d] - point[d]);
    if (c == 0 || cost < least) {
      label = c;
      least = cost;
    }
  }
  return label;
}

}  // namespace edgekit
