// The pyramid's arithmetic for one pixel, or for a vector of them.
#pragma once

#include "pyramid/params.h"

namespace edgekit {

// A 2×2 block of pixels, with the offsets of the two after its first along each axis. Past the
// border they repeat the last one.
template <class T>
struct Block {
  const T* at;
  int64_t channel;
  int64_t right[2], down[2];

  EDGEKIT_INLINE Block(const Strided& pixels, int64_t image, int y, int x, int height, int width)
      : at(static_cast<const T*>(pixels.data) + image * pixels.strides[0] +
           2 * y * pixels.strides[2] + 2 * x * pixels.strides[3]),
        channel(pixels.strides[1]) {
    for (int i = 0; i < 2; ++i) {
      right[i] = smaller(i + 1, width - 1 - 2 * x) * pixels.strides[3];
      down[i] = smaller(i + 1, height - 1 - 2 * y) * pixels.strides[2];
    }
  }

  EDGEKIT_INLINE T mean(int c) const {
    const T* first = at + c * channel;
    const auto total = first[0] + first[right[0]] + first[down[0]] + first[down[0] + right[0]];
    return sizeof(T) == 1 ? T((total + 2) / 4) : T(total / 4);
  }

  EDGEKIT_INLINE auto brightness(int64_t i) const {
    return at[i] + at[i + channel] + at[i + 2 * channel];
  }

  // The steps reach into the next blocks, so that an edge between two blocks counts too.
  EDGEKIT_INLINE float roughness() const {
    const float left_step = brightness(right[0]) - brightness(0);
    const float right_step = brightness(right[1]) - brightness(right[0]);
    const float upper_step = brightness(down[0]) - brightness(0);
    const float lower_step = brightness(down[1]) - brightness(down[0]);
    constexpr float kWhite = sizeof(T) == 1 ? 3 * 255 : 3;
    const float across = left_step * left_step + right_step * right_step;
    const float upright = upper_step * upper_step + lower_step * lower_step;
    return (across + upright) * (1 / (8 * kWhite * kWhite));
  }
};

// The four coarse pixels from `first` on that a fine one reads, and its place between the middle
// two.
struct Taps {
  int first;
  float fraction;

  EDGEKIT_INLINE Taps(double place) : first(int(place + 2) - 3), fraction(place - (first + 1)) {}
};

// A map's pixel stands for the boundary after it, so it is pixels' far edges that line up.
EDGEKIT_INLINE Taps map_taps(int i, double step) { return Taps((i + 1) * step - 1); }
EDGEKIT_INLINE Taps cell_taps(int i) { return Taps((i + 0.5) / (2 * kCell) - 0.5); }

// The cubic B-spline, whose second derivative has no jumps to show in a crest.
template <class V>
struct Spline {
  V weights[4];

  EDGEKIT_INLINE Spline(V t) {
    const V u = 1 - t;
    weights[0] = u * u * u * (1 / 6.f);
    weights[1] = 2 / 3.f + t * t * (0.5f * t - 1);
    weights[2] = 2 / 3.f + u * u * (0.5f * u - 1);
    weights[3] = t * t * t * (1 / 6.f);
  }
};

template <class V>
EDGEKIT_INLINE V saturated(V v) {
  return smaller(larger(v, V{}), 1 + V{});
}

// What is known at a fine pixel.
template <class V>
struct Evidence {
  V smooth;  // the coarse map, through the spline
  V peak;    // the largest of the spline's taps
  V nearby;  // the fine map, blurred
  V sharpness;

  // Its crest is where the coarse line is drawn.
  EDGEKIT_INLINE V ridge() const {
    return (smooth + float(kFloor)) * (float(kRest) + (float(kPull) + sharpness) * nearby);
  }

  EDGEKIT_INLINE V strength(const JoinParams& p) const {
    const V support = smaller(float(kSupport) * nearby / (peak + float(kFloor)), 1 + V{});
    const V doubt = sharpness * (1 - support) * (p.reach * float(1 - kUnsupported));
    return smaller(2 * p.weight, 1.0f) * (1 - doubt) * smaller(peak, float(kGain) * smooth);
  }

  // What the fine map's own line counts for.
  EDGEKIT_INLINE V trust(const JoinParams& p) const {
    const V full = p.reach * (float(kSoftTrust) + float(1 - kSoftTrust) * sharpness);
    return 1 + larger(2 * p.weight - 1, 0.0f) * (full - 1);
  }
};

// From 1 on a crest to 0 beside it. `at(dy, dx)` is the ridge's logarithm, which across a line is
// close to a parabola, so slope over curvature is the distance to the crest (Steger, 1998).
template <class V, class At>
EDGEKIT_INLINE V on_crest(const JoinParams& p, const At& at) {
  const V dx = 0.5f * (at(0, 1) - at(0, -1));
  const V dy = 0.5f * (at(1, 0) - at(-1, 0));
  const V dxx = at(0, 1) + at(0, -1) - 2 * at(0, 0);
  const V dyy = at(1, 0) + at(-1, 0) - 2 * at(0, 0);
  const V dxy = 0.25f * (at(1, 1) + at(-1, -1) - at(1, -1) - at(-1, 1));
  const float least = float(kLeastCurvature * p.step_x * p.step_y);
  const V skew = 0.5f * (dxx - dyy);
  const V spread = root(skew * skew + dxy * dxy);
  const V curvature = larger(spread - 0.5f * (dxx + dyy), 1e-3f * least + V{});
  // The squared slope along the Hessian's steepest axis; on a round peak, along no axis at all.
  const V leaning = (skew * (dx * dx - dy * dy) + 2 * dxy * dx * dy) / (spread + 1e-2f * least);
  const V slope = root(larger(float(0.5 + kAlong) * (dx * dx + dy * dy) - 0.5f * leaning, V{}));
  const V closeness = (float(kFar) - slope / curvature) * float(1 / (kFar - kNear));
  const V hollowness = larger(spread + 0.5f * (dxx + dyy), V{});
  return saturated(closeness) * saturated((curvature - float(kHollow) * hollowness) * (1 / least));
}

}  // namespace edgekit
