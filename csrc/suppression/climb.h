// The default protocol's second pass, which closes the outlines that the first leaves open.
//
// The first pass keeps the crests: the maxima across each line. A line has no crest where it runs
// up the flank of a stronger one, nor has a short pass between two lines. But whatever a threshold
// joins is joined by paths that lead uphill from saddles. So this pass keeps each clear saddle, and
// climbs from it and from each crest's upper end until it meets a crest.
//
// It reads the terrain: the first pass's ridge plane, negated on crests, in a frame of zeros. A
// climb only copies input to output, so the result does not depend on the order of the climbs.
#pragma once

#include "common/portable.h"
#include "suppression/params.h"

namespace edgekit {

constexpr int kClimbSteps = 8;
// A climb stops at this many times its first value. Without that, the noise at the foot of a strong
// line would grow bristles on it.
constexpr float kClimbRatio = 6;
// No climb starts at this value or below, where most of a map's saddles are, and none of its lines.
constexpr float kClimbFloor = 0.04f;
// A saddle counts if the map falls below this share of its value on both sides. The ripples between
// two close lines do not, and would join them like the rungs of a ladder.
constexpr float kSaddleDrop = 0.92f;

// The eight neighbours, clockwise from the east. The even ones share a side with the pixel.
EDGEKIT_INLINE constexpr int ring_x(int i) { return (i == 7 || i < 2) - (i > 2 && i < 6); }
EDGEKIT_INLINE constexpr int ring_y(int i) { return (i > 0 && i < 4) - (i > 4); }

EDGEKIT_INLINE float* terrain_at(const EdgeNmsParams& p, int64_t image, int x, int y) {
  return p.terrain + (image * (p.height + 2) + y + 1) * (p.width + 2) + x + 1;
}

template <class T>
EDGEKIT_INLINE T terrain_value(T ridge, T output) {
  const T height = larger(ridge, T{});
  return output > 0 ? -height : height;
}

template <class Mask>
struct Starts {
  Mask saddle;     // The higher neighbours fall into two or more groups.
  Mask crest_end;  // A crest pixel has higher neighbours, and none of them is a crest.
};

// Where climbs start, for a float on a GPU and a vector of them on a CPU.
template <class Plane>
EDGEKIT_INLINE auto find_starts(const Plane& terrain) {
  const auto centre = terrain(0, 0);
  const auto height = magnitude(centre);
  using Mask = decltype((centre > 0) & (centre > 0));
  Mask one_group{};
  Mask two_groups{};
  auto lowest = centre;
  auto highest = centre;
#pragma unroll
  for (int i = 0; i < 8; i += 2) {
    const auto side = terrain(ring_x(i), ring_y(i));
    const auto corner = terrain(ring_x(i + 1), ring_y(i + 1));
    const auto next_side = terrain(ring_x((i + 2) % 8), ring_y((i + 2) % 8));
    const Mask group_begins =
        (magnitude(side) <= height) & (larger(magnitude(corner), magnitude(next_side)) > height);
    two_groups |= one_group & group_begins;
    one_group |= group_begins;
    lowest = smaller(lowest, smaller(side, corner));
    highest = larger(highest, larger(side, corner));
  }
  return Starts<Mask>{two_groups, (centre < 0) & (highest > height) & (lowest >= centre)};
}

// A pixel's place in all three planes.
struct Climber {
  const float* terrain;
  const float* input;
  float* output;
  int width;

  EDGEKIT_INLINE Climber(const EdgeNmsParams& p, int64_t image, int x, int y)
      : terrain(terrain_at(p, image, x, y)),
        input(p.input + (image * p.height + y) * p.width + x),
        output(p.output + (image * p.height + y) * p.width + x),
        width(p.width) {}

  EDGEKIT_INLINE float operator()(int dx, int dy) const { return terrain[dy * (width + 2) + dx]; }

  EDGEKIT_INLINE void move(int direction) {
    const int dx = ring_x(direction);
    const int dy = ring_y(direction);
    terrain += dy * (width + 2) + dx;
    input += dy * width + dx;
    output += dy * width + dx;
  }

  // The slope up to a neighbour. A higher crest counts as steeper than anything else.
  EDGEKIT_INLINE float slope(int direction) const {
    const float height = magnitude(*terrain);
    const float neighbour = (*this)(ring_x(direction), ring_y(direction));
    const float rise = (magnitude(neighbour) - height) * (direction % 2 ? 0.70710678f : 1.0f);
    return -neighbour > height ? INFINITY : rise;
  }

  // The direction of the steepest slope, or −1 on a summit. The frame is never uphill.
  EDGEKIT_INLINE int uphill() const {
    int direction = -1;
    float steepest = 0;
#pragma unroll
    for (int i = 0; i < 8; ++i) {
      const float candidate = slope(i);
      direction = candidate > steepest ? i : direction;
      steepest = larger(candidate, steepest);
    }
    return direction;
  }

  // A bit for each direction that is uphill, and steeper than those that touch it.
  EDGEKIT_INLINE unsigned ways_up() const {
    float slopes[8];
#pragma unroll
    for (int i = 0; i < 8; ++i) slopes[i] = slope(i);
    unsigned ways = 0;
#pragma unroll
    for (int i = 0; i < 8; ++i) {
      const int reach = i % 2 ? 1 : 2;
      const float before = larger(slopes[(i + 7) % 8], slopes[(i + 8 - reach) % 8]);
      const float after = larger(slopes[(i + 1) % 8], slopes[(i + reach) % 8]);
      const bool peak = (slopes[i] > larger(before, 0.0f)) & (slopes[i] >= after);
      ways |= unsigned(peak & (slopes[i] < INFINITY)) << i;
    }
    return ways;
  }
};

EDGEKIT_INLINE void climb(Climber climber, int direction) {
  const float limit = kClimbRatio * *climber.input;
  for (int step = 0; step < kClimbSteps && direction >= 0; ++step) {
    climber.move(direction);
    if (*climber.terrain < 0 || *climber.input > limit) return;
    *climber.output = *climber.input;
    direction = climber.uphill();
  }
}

// Whether the map is lower three pixels either way along some axis. Outside it is 0.
EDGEKIT_INLINE bool falls_both_ways(const EdgeNmsParams& p, int64_t image, int x, int y) {
  const float* centre = p.input + (image * p.height + y) * p.width + x;
  const auto at = [&](int dx, int dy) {
    const bool inside =
        (unsigned(x + dx) < unsigned(p.width)) & (unsigned(y + dy) < unsigned(p.height));
    return inside ? centre[int64_t(dy) * p.width + dx] : 0.0f;
  };
  const auto axis = [&](int dx, int dy) { return larger(at(dx, dy), at(-dx, -dy)); };
  const auto cross = [&](int dx, int dy) { return smaller(axis(dx, dy), axis(-dy, dx)); };
  const float lowest =
      smaller(smaller(cross(3, 0), cross(3, 1)), smaller(cross(2, 2), cross(1, 3)));
  return lowest < kSaddleDrop * *centre;
}

EDGEKIT_INLINE void climb_from(const EdgeNmsParams& p, int64_t image, int x, int y,
                               Starts<bool> is) {
  const Climber start(p, image, x, y);
  if (is.saddle && falls_both_ways(p, image, x, y)) {
    *start.output = *start.input;
    unsigned ways = start.ways_up();
    for (int direction = 0; ways; ++direction, ways >>= 1)
      if (ways & 1) climb(start, direction);
  } else if (is.crest_end) {
    climb(start, start.uphill());
  }
}

EDGEKIT_INLINE void close_outlines_at(const EdgeNmsParams& p, int64_t image, int x, int y) {
  const Climber pixel(p, image, x, y);
  if (!(*pixel.input > kClimbFloor)) return;
  const auto starts = find_starts(pixel);
  climb_from(p, image, x, y, {bool(starts.saddle), bool(starts.crest_end)});
}

}  // namespace edgekit
