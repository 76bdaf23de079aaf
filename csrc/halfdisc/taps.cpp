#include "halfdisc/taps.h"

#include <algorithm>
#include <vector>

namespace edgekit {

const DiscTaps* plan_taps(const HalfdiscParams& p) {
  enum Kind { kWedge, kEntering, kLeaving, kCrossingIn, kCrossingOut, kKinds };
  thread_local std::vector<int> lists[kMaxRadii][kKinds][2 * kMaxOrientations];
  thread_local DiscTaps discs[kMaxRadii];
  const int n = p.orientations;
  for (int i = 0; i < p.radii; ++i) discs[i].index = i;
  std::stable_sort(discs, discs + p.radii,
                   [&](auto& a, auto& b) { return p.radius[a.index] < p.radius[b.index]; });

  const auto in_first_half = [n](int wedge, int k) { return wedge >= k && wedge < k + n; };
  int inner = 0;  // the radius of the next smaller disc
  for (int i = 0; i < p.radii; ++i) {
    DiscTaps& disc = discs[i];
    const int radius = p.radius[disc.index];
    auto& list = lists[i];
    for (auto& kind : list)
      for (auto& taps : kind) taps.clear();
    int area = 0;
    for (int dy = -radius - 1; dy <= radius; ++dy) {
      for (int dx = -radius; dx <= radius; ++dx) {
        const int now = wedge_at(p, radius, dx, dy), before = wedge_at(p, radius, dx, dy + 1);
        const int tap = dy * kTileStride + dx;
        if (now != kOutside) {
          list[kWedge][now].push_back(tap);
          ++area;
        }
        if (now == before) continue;
        if (before == kOutside) {
          list[kEntering][now].push_back(tap);
        } else if (now == kOutside) {
          list[kLeaving][before].push_back(tap);
        } else if (wedge_at(p, inner, dx, dy) == kOutside ||
                   wedge_at(p, inner, dx, dy + 1) == kOutside) {
          for (int k = 0; k < n; ++k)
            if (in_first_half(now, k) != in_first_half(before, k))
              list[in_first_half(now, k) ? kCrossingIn : kCrossingOut][k].push_back(tap);
        }
      }
    }
    const auto span = [&](Kind kind, int j) {
      return Taps{list[kind][j].data(), list[kind][j].data() + list[kind][j].size()};
    };
    for (int w = 0; w < 2 * n; ++w) {
      disc.wedge[w] = span(kWedge, w);
      disc.rim[w] = {span(kEntering, w), span(kLeaving, w)};
    }
    for (int k = 0; k < n; ++k) disc.crossing[k] = {span(kCrossingIn, k), span(kCrossingOut, k)};
    disc.half_area = area / 2;
    inner = radius;
  }
  return discs;
}

}  // namespace edgekit
