// The BSDS benchmark's work on one image. Maps are height × width bytes, with fewer than 2³¹
// pixels.
#pragma once

#include <cstdint>
#include <utility>
#include <vector>

namespace edgekit {

struct CountParams {
  const uint16_t* levels;  // how many thresholds each pixel of the prediction reaches
  const uint8_t* truths;   // a map for each person
  // For each threshold: matched true pixels, true pixels, matched predicted pixels, predicted
  // pixels.
  int64_t* counts;
  int people, height, width, thresholds;
  double radius;
};

void count_matches(const CountParams&);

// The (predicted, true) pairs of pixels, for two binary maps as they are.
std::vector<std::pair<int, int>> match(const uint8_t* predicted, const uint8_t* truth, int height,
                                       int width, double radius);

void thin(uint8_t* map, int height, int width);

}  // namespace edgekit
