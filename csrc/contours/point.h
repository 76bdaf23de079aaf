#pragma once

#include <cmath>

namespace edgekit {

struct Point {
  float x = 0;
  float y = 0;

  friend bool operator==(Point, Point) = default;
  friend Point operator+(Point a, Point b) { return {a.x + b.x, a.y + b.y}; }
  friend Point operator-(Point a, Point b) { return {a.x - b.x, a.y - b.y}; }
  friend Point operator*(float scale, Point a) { return {scale * a.x, scale * a.y}; }
};

inline float dot(Point a, Point b) { return a.x * b.x + a.y * b.y; }
inline float norm(Point a) { return std::sqrt(dot(a, a)); }
// Zero stays zero.
inline Point unit(Point a) { return 1 / (norm(a) + 1e-12f) * a; }

}  // namespace edgekit
