// A hierarchy of regions from an edge map: its watershed's basins, merged by average linkage.
//
// Both steps follow chains from pixel to pixel or from region to region, so they run on the host.
// Images have fewer than 2³⁰ pixels.
#pragma once

#include <cstdint>

namespace edgekit {

struct WatershedParams {
  const float* terrain;  // height × width
  int* basins;           // the same: numbered from 0, in the order of their first pixels
  int height, width;
  const uint8_t* stop;
};

// Gives each pixel the basin that it drains into through sides of pixels.
void watershed(const WatershedParams&);

struct LinkageParams {
  const float* edges;  // height × width, not negative
  const int* basins;   // the same, from `watershed`
  int height, width;
  int count;  // of the basins
  // The count − 1 merges, weakest first.
  int* pairs;        // two basins that touch, one from each of the regions
  float* strengths;  // the map's mean along the boundary that vanishes
  int* areas;        // of the smaller region
  // Null, or height × width zeros. Each boundary pixel gets the strength at which it vanishes.
  float* contour_map;
  const uint8_t* stop;
};

void average_linkage(const LinkageParams&);

}  // namespace edgekit
