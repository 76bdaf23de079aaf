// The watershed by steepest descent, which needs no sorting. Until the last step, `basins` holds
// the index of the pixel that each pixel drains into.
#include <deque>
#include <vector>

#include "common/stop.h"
#include "hierarchy/hierarchy.h"

namespace edgekit {
namespace {

// A pixel with no lower neighbour drains into itself, for now.
void point_downhill(const WatershedParams& p) {
  const int width = p.width;
  for (int y = 0; y < p.height; ++y) {
    const int above = y > 0 ? -width : 0;
    const int below = y + 1 < p.height ? width : 0;
    const auto point = [=, terrain = p.terrain, drains = p.basins](int i, int left, int right) {
      float lowest = terrain[i];
      int step = 0;
      const auto consider = [&](int offset) {
        const float height = terrain[i + offset];
        step += (offset - step) * (height < lowest);
        lowest = height < lowest ? height : lowest;
      };
      consider(above);
      consider(left);
      consider(right);
      consider(below);
      drains[i] = i + step;
    };
    const int first = y * width;
    const int last = first + width - 1;
    point(first, 0, width > 1);
    for (int i = first + 1; i < last; ++i) point(i, -1, 1);
    point(last, -(width > 1), 0);
  }
}

template <class Visit>
void each_level_neighbour(const WatershedParams& p, int pixel, const Visit& visit) {
  const int x = pixel % p.width;
  const auto offer = [&](bool inside, int neighbour) {
    if (inside && p.terrain[neighbour] == p.terrain[pixel]) visit(neighbour);
  };
  offer(pixel >= p.width, pixel - p.width);
  offer(x > 0, pixel - 1);
  offer(x + 1 < p.width, pixel + 1);
  offer(pixel < (p.height - 1) * p.width, pixel + p.width);
}

// A plateau drains to its nearest way down, so a saturated band divides along its middle. One with
// no way down drains to its first pixel.
void drain_plateaus(const WatershedParams& p) {
  int* drains = p.basins;
  const int size = p.height * p.width;
  std::deque<int> front;
  const auto spread = [&](int bottom) {
    for (; !front.empty(); front.pop_front()) {
      check_stop(p.stop);
      const int pixel = front.front();
      each_level_neighbour(p, pixel, [&](int next) {
        if (drains[next] != next || next == bottom) return;
        drains[next] = bottom < 0 ? pixel : bottom;
        front.push_back(next);
      });
    }
  };

  for (int i = 0; i < size; ++i) {
    if (drains[i] != i) continue;
    each_level_neighbour(p, i, [&](int next) {
      if (drains[next] != next) front.push_back(next);
    });
  }
  spread(-1);
  for (int i = 0; i < size; ++i) {
    if (drains[i] != i) continue;
    front.push_back(i);
    spread(i);
  }
}

// While this runs, a pixel that has its basin holds the complement of its number.
void number_basins(const WatershedParams& p) {
  int* drains = p.basins;
  const int size = p.height * p.width;
  int count = 0;
  for (int i = 0; i < size; ++i) {
    check_stop(p.stop);
    int end = i;
    while (drains[end] >= 0 && drains[end] != end) end = drains[end];
    if (drains[end] == end) drains[end] = ~count++;
    const int basin = drains[end];
    for (int pixel = i; pixel != end;) {
      const int next = drains[pixel];
      drains[pixel] = basin;
      pixel = next;
    }
  }
  for (int i = 0; i < size; ++i) drains[i] = ~drains[i];
}

}  // namespace

void watershed(const WatershedParams& p) {
  point_downhill(p);
  drain_plateaus(p);
  number_basins(p);
}

}  // namespace edgekit
