#pragma once

#include "common/portable.h"

namespace edgekit {

// The mean of each 2×2 block. An odd side repeats its last pixel.
struct HalveParams {
  Strided pixels;  // batch × 3 × height × width, uint8 or float32
  void* output;    // batch × ⌈height / 2⌉ × ⌈width / 2⌉ × 3, of the same type
  int batch, height, width;
  bool bytes;
};

constexpr int kCell = 8;  // pixels a side

// Half the mean squared step in brightness from a pixel to the next, in each cell.
struct RoughnessParams {
  Strided pixels;
  float* output;  // batch × ⌈height / kCell⌉ × ⌈width / kCell⌉
  int batch, height, width;
  bool bytes;
};

// Draws a coarse map's lines crisply at a finer size, together with that size's own lines.
struct JoinParams {
  const float* coarse;     // batch × coarse_height × coarse_width
  const float* fine;       // batch × height × width, or null
  const float* sharpness;  // with `fine`: 0 to 1, for each square of 2·kCell pixels
  float* output;           // batch × height × width
  int batch, height, width;
  int coarse_height, coarse_width;
  double step_y, step_x;  // coarse pixels in a fine one: at most 1
  // From 0, the fine map alone, to 1. The coarse lines come in over the first half, and only then
  // does the fine map's grain go, so that a line which both have never dims.
  float weight;
  float reach;  // how much the fine map's own lines count
};

// Keeps the logarithm finite.
constexpr double kFloor = 1e-3;
// The fine map's pull on a crest is kRest + (kPull + sharpness) × that map.
constexpr double kRest = 0.05, kPull = 0.02;
// A line is whole up to kNear from its crest, and gone at kFar.
constexpr double kNear = 0.5, kFar = 1.3;
// Of the logarithm, in coarse pixels. A flatter crest is no line.
constexpr double kLeastCurvature = 0.15;
// Ripples on a line's flank are no lines either. They are told by the slope and the upward curve
// along them, which count this much against a crest.
constexpr double kAlong = 0.03, kHollow = 0.25;
// Makes up for the peak that the spline loses.
constexpr double kGain = 1.6;
// In a sharp picture a coarse line keeps this share where the fine map has none, and all of its
// strength where the fine map has 1 / kSupport of it.
constexpr double kUnsupported = 0.4, kSupport = 2.5;
// What the fine map's own lines count for where the picture is soft.
constexpr double kSoftTrust = 0.15;

void halve_cuda(const HalveParams&, int device, void* stream);
void roughness_cuda(const RoughnessParams&, int device, void* stream);
void join_cuda(const JoinParams&, int device, void* stream);

}  // namespace edgekit
