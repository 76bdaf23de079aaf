// label = argmin over centres c of |c|²/2 − c·x
//
// A thread takes a point, so the matrix of distances is never stored.
#include "nearest/params.h"
#include "nearest/point.cuh"

namespace edgekit {
namespace {

constexpr int kThreads = 256;
constexpr int kFewDimensions = 4;

template <int Most>
__global__ void __launch_bounds__(kThreads) nearest_kernel(const NearestParams p) {
  const int64_t i = int64_t(blockIdx.x) * kThreads + threadIdx.x;
  if (i >= p.count) return;
  float point[Most];
#pragma unroll
  for (int d = 0; d < Most; ++d) point[d] = d < p.dimensions ? p.points[d * p.count + i] : 0;
  p.labels[i] = uint8_t(nearest_centre(point, p.dimensions, p.centres, p.clusters));
}

}  // namespace

void nearest_cuda(const NearestParams& p, int device, void* stream) {
  const auto kernel = p.dimensions <= kFewDimensions ? nearest_kernel<kFewDimensions>
                                                     : nearest_kernel<kMaxDimensions>;
  launch(kernel, blocks_for(p.count, kThreads), kThreads, 0, device, stream, p);
}

}  // namespace edgekit
