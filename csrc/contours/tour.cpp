// The ends that are left stand in a linked list, sorted along the drawing's longer side. A search
// goes both ways from the pen, until that coordinate alone is further than the best so far.
#include <algorithm>

#include "contours/contours.h"
#include "contours/point.h"

namespace edgekit {

void plan_tour(const TourParams& p) {
  const Point* ends = reinterpret_cast<const Point*>(p.ends);
  const int count = 2 * p.count;
  Point extent;
  for (int i = 0; i < count; ++i)
    extent = {std::max(extent.x, ends[i].x), std::max(extent.y, ends[i].y)};
  const auto along = extent.x > extent.y ? &Point::x : &Point::y;

  struct Entry {
    Point point;
    int end = -1;  // −1 in the two entries that close the list
    int neighbours[2];
  };
  std::vector<Entry> list(count + 2);
  for (int i = 0; i < count; ++i) list[i + 1] = {ends[i], i, {}};
  std::stable_sort(list.begin() + 1, list.end() - 1,
                   [&](const Entry& a, const Entry& b) { return a.point.*along < b.point.*along; });
  std::vector<int> entry_of(count);
  for (int i = 0; i < count + 2; ++i) {
    list[i].neighbours[0] = std::max(i - 1, 0);
    list[i].neighbours[1] = i + 1;
    if (list[i].end >= 0) entry_of[list[i].end] = i;
  }
  // An entry keeps its own links, so the pen can search from one that has just left.
  const auto remove = [&](int entry) {
    const auto [before, after] = list[entry].neighbours;
    list[before].neighbours[1] = after;
    list[after].neighbours[0] = before;
  };

  int pen = 0;
  for (int step = 0; step < p.count; ++step) {
    int nearest = -1;
    float least = INFINITY;
    for (const int side : {0, 1}) {
      for (int i = list[pen].neighbours[side]; list[i].end >= 0; i = list[i].neighbours[side]) {
        const Point offset = list[i].point - list[pen].point;
        if (offset.*along * offset.*along >= least) break;
        if (dot(offset, offset) >= least) continue;
        least = dot(offset, offset);
        nearest = i;
      }
    }
    p.tour[step] = list[nearest].end;
    pen = entry_of[list[nearest].end ^ 1];
    remove(nearest);
    remove(pen);
  }
}

}  // namespace edgekit
