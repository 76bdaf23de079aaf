#pragma once

#include "common/portable.h"

namespace edgekit {

// One step down changes a half-disc's count by at most 2r + 2, which must fit a signed byte.
constexpr int kMaxRadius = 60;
constexpr int kMaxRadii = 8;
constexpr int kMaxOrientations = 16;

enum class Reduction { kNone, kMean, kMax };

struct HalfdiscParams {
  const uint8_t* labels;  // batch × height × width
  // The wedge, of 2·orientations, that each offset up to `reach` lies in. Orientation k's first
  // half is the `orientations` wedges from k on.
  const uint8_t* wedges;
  float* output;  // batch × radii × orientations × height × width, or batch × height × width
  int batch, height, width, bins, orientations;
  int radii, radius[kMaxRadii];
  int reach;  // the largest radius
  Reduction reduction;
};

constexpr int kOutside = -1;

EDGEKIT_INLINE int wedge_at(const HalfdiscParams& p, int radius, int dx, int dy) {
  const int distance = dx * dx + dy * dy;
  if (distance == 0 || distance > radius * radius) return kOutside;
  return p.wedges[(dy + p.reach) * (2 * p.reach + 1) + dx + p.reach];
}

// Takes one more of the radii × orientations values into a reduction.
template <class V>
EDGEKIT_INLINE V reduce(const HalfdiscParams& p, V so_far, V value) {
  if (p.reduction == Reduction::kMax) return larger(so_far, value);
  return so_far + value * (1.0f / float(p.radii * p.orientations));
}

void halfdisc_cuda(const HalfdiscParams&, int device, void* stream);

}  // namespace edgekit
