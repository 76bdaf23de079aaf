// Average linkage: the two regions whose shared boundary has the lowest mean merge, until one is
// left. A merged boundary's mean lies between those of its parts, so the strengths never fall.
//
// A merge moves the boundaries of the region that has fewer, and finds their doubles in a hash
// table. So a background that swallows a million specks costs no more than they do.
#include <algorithm>
#include <bit>
#include <cstdint>
#include <utility>
#include <vector>

#include "common/stop.h"
#include "hierarchy/hierarchy.h"
#include "hierarchy/queue.h"

namespace edgekit {
namespace {

constexpr int kNone = -1;

struct Boundary {
  int regions[2];
  int next[2] = {kNone, kNone};  // in each region's list
  double sum = 0;
  int length = 0;  // in sides of pixels; 0 once it has vanished or joined another
  int next_in_bucket = kNone;
  int basins[2];       // that it divided at first
  int weakest_part;    // a boundary whose basins stand for it in a merge
  int joined = kNone;  // the boundary that it has become part of
  float vanishes_at = 0;

  float mean() const { return float(sum / length); }
  bool divides(int a, int b) const {
    return (regions[0] == a && regions[1] == b) || (regions[0] == b && regions[1] == a);
  }
};

struct Region {
  int first_boundary = kNone;
  int listed = 0;  // how many boundaries its list holds
  int area = 0;
};

// Calls `visit(a, b, crest)` for each side between pixels of basins a and b. The crest is the pixel
// that is higher in the map.
template <class Visit>
void each_side(const LinkageParams& p, const Visit& visit) {
  // Listing a row's sides first takes the unpredictable branch out of the scan.
  std::vector<int> found(p.width + 1);
  const auto scan = [&](int begin, int end, int step) {
    int count = 0;
    for (int i = begin; i < end; ++i) {
      found[count] = i;
      count += p.basins[i] != p.basins[i + step];
    }
    for (int k = 0; k < count; ++k) {
      const int i = found[k];
      visit(p.basins[i], p.basins[i + step], i + step * (p.edges[i + step] > p.edges[i]));
    }
  };
  for (int y = 0; y < p.height; ++y) {
    check_stop(p.stop);
    scan(y * p.width, (y + 1) * p.width - 1, 1);
    if (y + 1 < p.height) scan(y * p.width, (y + 1) * p.width, p.width);
  }
}

class RegionGraph {
 public:
  explicit RegionGraph(const LinkageParams& p)
      : p_(p), regions_(p.count), buckets_(std::bit_ceil(4 * size_t(p.count)), kNone) {
    boundaries_.reserve(3 * size_t(p.count));  // The most that a planar graph has.
    for (int i = 0; i < p.height * p.width; ++i) ++regions_[p.basins[i]].area;
    each_side(p, [&](int a, int b, int crest) {
      int id = find(a, b);
      if (id == kNone) {
        id = int(boundaries_.size());
        boundaries_.push_back({.regions = {a, b}, .basins = {a, b}, .weakest_part = id});
        hash(id);
        list(id, 0);
        list(id, 1);
      }
      boundaries_[id].sum += p.edges[crest];
      boundaries_[id].length += 1;
    });
  }

  void merge_all() {
    for (int id = 0; id < int(boundaries_.size()); ++id) queue_.push(boundaries_[id].mean(), id);
    for (int merges = 0; merges < p_.count - 1;) {
      check_stop(p_.stop);
      const auto [strength, id] = queue_.pop();
      Boundary& weakest = boundaries_[id];
      if (weakest.length == 0) continue;
      if (weakest.mean() > strength) {  // It has gained a stronger part since it was queued.
        queue_.push(weakest.mean(), id);
        continue;
      }
      weakest.vanishes_at = strength;
      std::copy_n(boundaries_[weakest.weakest_part].basins, 2, p_.pairs + 2 * merges);
      p_.strengths[merges] = strength;
      p_.areas[merges] =
          std::min(regions_[weakest.regions[0]].area, regions_[weakest.regions[1]].area);
      ++merges;
      merge_across(id);
    }
  }

  // `merge_all` leaves the hash table empty, and this fills it with the basins' boundaries again.
  void draw(float* contour_map) {
    for (int id = 0; id < int(boundaries_.size()); ++id) {
      Boundary& boundary = boundaries_[id];
      boundary.vanishes_at = boundaries_[whole_of(id)].vanishes_at;
      std::copy_n(boundary.basins, 2, boundary.regions);
      hash(id);
    }
    each_side(p_, [&](int a, int b, int crest) {
      contour_map[crest] = std::max(contour_map[crest], boundaries_[find(a, b)].vanishes_at);
    });
  }

 private:
  // Basins that touch have close numbers, and this keeps their buckets close in memory too.
  int& bucket(int a, int b) {
    return buckets_[(size_t(std::min(a, b)) + 3 * size_t(std::max(a, b))) & (buckets_.size() - 1)];
  }

  int find(int a, int b) {
    int id = bucket(a, b);
    while (id != kNone && !boundaries_[id].divides(a, b)) id = boundaries_[id].next_in_bucket;
    return id;
  }

  void hash(int id) {
    Boundary& boundary = boundaries_[id];
    boundary.next_in_bucket = std::exchange(bucket(boundary.regions[0], boundary.regions[1]), id);
  }

  void unhash(int id) {
    const Boundary& boundary = boundaries_[id];
    int* link = &bucket(boundary.regions[0], boundary.regions[1]);
    while (*link != id) link = &boundaries_[*link].next_in_bucket;
    *link = boundary.next_in_bucket;
  }

  void list(int id, int side) {
    Region& region = regions_[boundaries_[id].regions[side]];
    boundaries_[id].next[side] = std::exchange(region.first_boundary, id);
    ++region.listed;
  }

  void merge_across(int vanishing) {
    auto [kept, gone] = boundaries_[vanishing].regions;
    if (regions_[kept].listed < regions_[gone].listed) std::swap(kept, gone);
    regions_[kept].area += regions_[gone].area;
    unhash(vanishing);
    boundaries_[vanishing].length = 0;

    for (int next = regions_[gone].first_boundary; next != kNone;) {
      const int id = next;
      Boundary& boundary = boundaries_[id];
      const int side = boundary.regions[1] == gone;
      next = boundary.next[side];
      if (boundary.length == 0) continue;
      unhash(id);
      const int twin = find(kept, boundary.regions[!side]);
      if (twin != kNone) {
        join(id, twin);
      } else {
        boundary.regions[side] = kept;
        hash(id);
        list(id, side);
      }
    }
  }

  void join(int part_id, int whole_id) {
    Boundary& part = boundaries_[part_id];
    Boundary& whole = boundaries_[whole_id];
    const bool weakens = part.mean() < whole.mean();
    whole.sum += part.sum;
    whole.length += std::exchange(part.length, 0);
    part.joined = whole_id;
    if (!weakens) return;
    whole.weakest_part = part.weakest_part;
    queue_.push(whole.mean(), whole_id);
  }

  int whole_of(int id) {
    int whole = id;
    while (boundaries_[whole].joined != kNone) whole = boundaries_[whole].joined;
    while (id != whole) id = std::exchange(boundaries_[id].joined, whole);
    return whole;
  }

  const LinkageParams& p_;
  std::vector<Region> regions_;
  std::vector<Boundary> boundaries_;
  std::vector<int> buckets_;
  RisingQueue queue_;
};

}  // namespace

void average_linkage(const LinkageParams& p) {
  RegionGraph graph(p);
  graph.merge_all();
  if (p.contour_map) graph.draw(p.contour_map);
}

}  // namespace edgekit
