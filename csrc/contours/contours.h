// From thin lines to polylines, and from polylines to a pen's curves. All of it runs on the host.
//
// A set of polylines is one array of x, y pairs, and the index at which each polyline starts, with
// one more for the end. A closed one repeats its first point.
#pragma once

#include <cstdint>
#include <vector>

namespace edgekit {

struct TraceParams {
  const uint8_t* mask;  // height × width, with lines one pixel wide
  const float* edges;   // the same: the map, which says which lines matter more
  int height, width;
  float min_length;
  const uint8_t* stop;
};

// The pixels of each contour as flat indices, and −1 after each contour.
std::vector<int> trace_contours(const TraceParams&);

struct RefineParams {
  float* points;  // pixels' centres, which are moved
  const int* starts;
  int count;
  const float* edges;  // height × width
  // The picture, height × width × 3, in one of these types or in neither.
  const uint8_t* bytes;
  const float* floats;
  int height, width;
  const uint8_t* stop;
};

// Smooths each polyline, and moves it onto the map's crest and then onto the picture's edge.
void refine_contours(const RefineParams&);

struct CurveParams {
  const float* points;
  const int* starts;
  int count;
  float tolerance;  // in pixels
  int* curves;      // for each polyline, how many it gets
};

// Cubic Bézier curves that join smoothly, each as its four control points.
std::vector<float> fit_curves(const CurveParams&);

struct TourParams {
  const float* ends;  // count × 2 × 2: each path's first and last point
  int count;
  int* tour;  // count: the ends at which the pen comes down, in order
};

// From the origin, the pen always goes to the nearest end of a path that it has not drawn.
void plan_tour(const TourParams&);

}  // namespace edgekit
