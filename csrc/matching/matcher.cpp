// A pair is worth kPairValue − its length, so the matching of greatest worth is a largest one of
// least length. Duals prove it best: they are not negative, cover each edge's worth, equal it on
// pairs, and are 0 on single nodes. Adding or removing a pixel leaves at most one single node with
// a positive dual, and one shortest-path search from it mends that. Neighbouring thresholds share
// most of their pixels, so this costs far less than solving each afresh.
#include "matching/matcher.h"

#include <algorithm>
#include <cmath>

namespace edgekit {
namespace {

// More than the total length of any matching, with lengths of up to 2³¹.
constexpr int64_t kPairValue = int64_t(1) << 59;

struct Offset {
  int dx, dy;
  uint32_t length;
};

std::vector<Offset> disc(double radius, int height, int width) {
  std::vector<Offset> offsets;
  const int reach_x = int(std::min(radius, width - 1.0)),
            reach_y = int(std::min(radius, height - 1.0));
  const double unit = 0x1p31 / (std::hypot(reach_x, reach_y) + 1);
  for (int dy = -reach_y; dy <= reach_y; ++dy)
    for (int dx = -reach_x; dx <= reach_x; ++dx)
      if (const double length = std::sqrt(double(dx) * dx + double(dy) * dy); length <= radius)
        offsets.push_back({dx, dy, uint32_t(std::llround(length * unit))});
  std::stable_sort(offsets.begin(), offsets.end(),
                   [](auto& a, auto& b) { return a.length < b.length; });
  return offsets;
}

}  // namespace

Matcher::Matcher(const uint8_t* truth, const uint8_t* candidates, int height, int width,
                 double radius)
    : node_of_(size_t(height) * width, kNone) {
  for (int pixel = 0; pixel < height * width; ++pixel)
    if (truth[pixel]) pixels_.push_back(pixel);
  truths_ = int(pixels_.size());
  nodes_.resize(truths_);

  // A predicted pixel's edges never change. A true pixel has room for all of its own, and `add` and
  // `remove` keep those to present pixels at the front.
  struct Link {
    int truth;
    Edge edge;
  };
  std::vector<Link> links;
  std::vector<std::pair<int, int>> places;
  for (const int pixel : pixels_) places.emplace_back(pixel % width, pixel / width);
  for (const Offset& offset : disc(radius, height, width)) {
    for (int t = 0; t < truths_; ++t) {
      const int x = places[t].first + offset.dx, y = places[t].second + offset.dy,
                pixel = y * width + x;
      if (x < 0 || x >= width || y < 0 || y >= height || !candidates[pixel]) continue;
      if (node_of_[pixel] == kNone) {
        node_of_[pixel] = int(nodes_.size());
        nodes_.emplace_back();
        pixels_.push_back(pixel);
      }
      links.push_back({t, {node_of_[pixel], offset.length}});
      ++nodes_[t].last, ++nodes_[node_of_[pixel]].last;
    }
  }
  int total = 0;
  for (Node& node : nodes_) {
    node.first = total;
    total += node.last;
    node.last = node.first;
  }
  edges_.resize(total);
  for (const Link& link : links)
    edges_[nodes_[link.edge.node].last++] = {link.truth, link.edge.length};
}

void Matcher::add(int pixel) {
  const int id = node_of_[pixel];
  if (id == kNone) return;
  Node& node = nodes_[id];
  node.dual = 0;
  for (int e = node.first; e < node.last; ++e) {
    const Edge edge = edges_[e];
    Node& truth = nodes_[edge.node];
    node.dual = std::max(node.dual, kPairValue - edge.length - truth.dual);
    int slot = truth.last++;
    for (; slot > truth.first && edges_[slot - 1].length > edge.length; --slot)
      edges_[slot] = edges_[slot - 1];
    edges_[slot] = {id, edge.length};
  }
  settle(id);
}

void Matcher::remove(int pixel) {
  const int id = node_of_[pixel];
  if (id == kNone) return;
  Node& node = nodes_[id];
  for (int e = node.first; e < node.last; ++e) {
    Node& truth = nodes_[edges_[e].node];
    int slot = truth.first;
    while (edges_[slot].node != id) ++slot;
    for (--truth.last; slot < truth.last; ++slot) edges_[slot] = edges_[slot + 1];
  }
  if (const int mate = node.mate; mate != kNone) {
    node.mate = nodes_[mate].mate = kNone;
    settle(mate);
  }
}

// Dijkstra's search over alternating paths. It ends at a single node of the other side, which gains
// a mate, or at a node of the root's side whose dual runs out, which loses its own.
void Matcher::settle(int root) {
  if (nodes_[root].dual == 0) return;
  const auto farther = [](const Entry& a, const Entry& b) { return a.distance > b.distance; };
  ++search_;
  heap_.clear(), reached_.clear(), level_.clear();
  int64_t best = nodes_[root].dual, distance = 0;
  int end = root;
  bool gains = false;

  for (int from = root;;) {
    const Node& node = nodes_[from];
    if (distance + node.dual < best) best = distance + node.dual, end = from, gains = false;
    const int64_t base = distance + node.dual - kPairValue;
    for (int e = node.first; e < node.last && base + edges_[e].length < best; ++e) {
      const int to = edges_[e].node;
      Node& other = nodes_[to];
      const int64_t through = base + edges_[e].length + other.dual;
      if (through >= best || (other.search == search_ && through >= other.distance)) continue;
      other.search = search_, other.distance = through, other.parent = from;
      if (other.mate == kNone) {
        best = through, end = to, gains = true;
      } else if (through == distance) {  // Common, since earlier searches leave their trees tight.
        level_.push_back(to);
      } else {
        heap_.push_back({through, to});
        std::push_heap(heap_.begin(), heap_.end(), farther);
      }
    }
    int next = kNone;
    if (!level_.empty()) next = level_.back(), level_.pop_back();
    while (next == kNone && !heap_.empty() && heap_.front().distance < best) {
      std::pop_heap(heap_.begin(), heap_.end(), farther);
      if (heap_.back().distance == nodes_[heap_.back().node].distance) next = heap_.back().node;
      heap_.pop_back();
    }
    if (next == kNone || nodes_[next].distance >= best) break;
    reached_.push_back(next);
    distance = nodes_[next].distance, from = nodes_[next].mate;
  }

  nodes_[root].dual -= best;
  for (const int id : reached_) {
    Node& node = nodes_[id];
    node.dual += best - node.distance;
    nodes_[node.mate].dual -= best - node.distance;
  }
  if (!gains) {
    const int freed = nodes_[end].mate;
    nodes_[end].mate = kNone;
    end = freed;
  }
  while (end != kNone) {
    const int parent = nodes_[end].parent, previous = nodes_[parent].mate;
    nodes_[parent].mate = end, nodes_[end].mate = parent;
    end = previous;
  }
}

}  // namespace edgekit
