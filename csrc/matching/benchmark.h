// The BSDS benchmark's work on one image. Maps are height × width bytes of 0 and 1, with fewer than
// 2³¹ pixels. Each call polls `stop` (`common/stop.h`).
#pragma once

#include <cstdint>

#include "matching/graph.h"

namespace edgekit {

struct CountParams {
  const uint16_t* levels;  // how many thresholds each pixel of the prediction reaches
  const uint8_t* truths;   // a map for each person
  // For each threshold: matched true pixels, true pixels, matched predicted pixels, predicted
  // pixels.
  int64_t* counts;
  int people;
  int height;
  int width;
  int thresholds;
  double radius;
  const uint8_t* stop;
};

// Matches two binary maps as they are.
struct MatchParams {
  const uint8_t* predicted;
  const uint8_t* truth;
  int32_t* pairs;  // a predicted pixel and its true one; rows past the last pair are left alone
  int height;
  int width;
  double radius;
  const uint8_t* stop;
};

void count_matches(const CountParams&, Searches, int threads);
void match(const MatchParams&, Searches);
void thin(uint8_t* map, int height, int width, const uint8_t* stop);

}  // namespace edgekit
