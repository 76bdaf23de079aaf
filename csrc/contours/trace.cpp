// Tracing: lines are cut into branches at their junctions, cleaned, and joined into strokes that
// run through the junctions as a pen would. Each kind of cleaning works on a fresh graph, in which
// the branches that the last one left alone at a junction have become one.
#include <algorithm>

#include "contours/lines.h"

namespace edgekit {
namespace {

constexpr int kNone = -1;
// A loop that is shorter than this is a flaw in a line, and no outline.
constexpr float kSmallestLoop = 12;
// How many pixels give a branch its heading at a junction.
constexpr int kHeadingSteps = 8;

// Branch b has the ends 2b and 2b + 1.
int far_end(int end) { return end ^ 1; }

struct Stroke {
  std::vector<int> entries;  // the end through which it enters each of its branches
  float length = 0;
};

class Graph {
 public:
  explicit Graph(Lines& lines)
      : lines_(lines), branches_(lines.take()), node_of_(2 * branches_.list.size()) {
    std::vector<std::pair<int, int>> by_pixel;
    for (int end = 0; end < ends(); ++end) by_pixel.emplace_back(pixel_from(end, 0), end);
    std::ranges::sort(by_pixel);
    for (int i = 0; i < ends(); ++i) {
      const auto [pixel, end] = by_pixel[i];
      if (i == 0 || pixel != by_pixel[i - 1].first) nodes_.emplace_back();
      nodes_.back().ends[nodes_.back().degree++] = end;
      node_of_[end] = int(nodes_.size()) - 1;
    }
  }

  ~Graph() { lines_.put_back(branches_); }

  // Each small loop loses its weakest branch.
  void break_small_loops() {
    for (const int end : shorter_than(kSmallestLoop, &Branch::strength))
      if (leads_to(node_of_[end], end, end, kSmallestLoop - branch(end).length)) drop(end);
  }

  // The shortest go first, so a line with a forked tip keeps the longer prong.
  void prune_spurs(float min_length) {
    for (const int end : shorter_than(min_length, &Branch::length)) {
      const auto [least, most] = std::minmax(node(end).degree, node(far_end(end)).degree);
      if (least == 1 && most > 2) drop(end);
    }
  }

  std::vector<Stroke> strokes() {
    onward_.assign(ends(), kNone);
    for (const Node& node : nodes_) pair_ends(node);
    std::vector<Stroke> found;
    std::vector<bool> drawn(branches_.list.size());
    const auto draw_from = [&](int end) {
      if (drawn[end / 2]) return;
      Stroke& stroke = found.emplace_back();
      for (; end != kNone && !drawn[end / 2]; end = onward_[far_end(end)]) {
        drawn[end / 2] = true;
        stroke.entries.push_back(end);
        stroke.length += branch(end).length;
      }
    };
    for (int end = 0; end < ends(); ++end)
      if (onward_[end] == kNone) draw_from(end);
    for (int on_a_loop = 0; on_a_loop < ends(); on_a_loop += 2) draw_from(on_a_loop);
    return found;
  }

  // A short stroke goes from its looser end up to where a long one ends on it. The long one can
  // then take over the rest. Returns whether there was any.
  bool drop_short(std::vector<Stroke>& strokes, float min_length) {
    std::vector<bool> holds_a_long_one(nodes_.size());
    for (const Stroke& stroke : strokes) {
      if (stroke.length < min_length) continue;
      holds_a_long_one[node_of_[stroke.entries.front()]] = true;
      holds_a_long_one[node_of_[far_end(stroke.entries.back())]] = true;
    }
    bool any = false;
    for (auto& [entries, length] : strokes) {
      if (length >= min_length) continue;
      any = true;
      if (node(entries.front()).degree > node(far_end(entries.back())).degree) {
        std::ranges::reverse(entries);
        std::ranges::transform(entries, entries.begin(), far_end);
      }
      for (const int end : entries) {
        drop(end);
        if (holds_a_long_one[node_of_[far_end(end)]]) break;
      }
    }
    return any;
  }

  std::vector<int> pixels_of(const std::vector<Stroke>& strokes) {
    std::vector<int> pixels;
    for (const Stroke& stroke : strokes) {
      pixels.push_back(lines_.unframed(pixel_from(stroke.entries.front(), 0)));
      for (const int end : stroke.entries)
        for (int step = 1; step <= steps(end); ++step)
          pixels.push_back(lines_.unframed(pixel_from(end, step)));
      pixels.push_back(kNone);
    }
    return pixels;
  }

 private:
  struct Node {
    int ends[4];  // No pixel has more links.
    int degree = 0;

    std::span<const int> all() const { return {ends, size_t(degree)}; }
  };

  int ends() const { return int(node_of_.size()); }
  Branch& branch(int end) { return branches_.list[end / 2]; }
  Node& node(int end) { return nodes_[node_of_[end]]; }
  int steps(int end) { return branch(end).end - branch(end).begin - 1; }

  int pixel_from(int end, int step) {
    return branches_.pixels[end % 2 ? branch(end).end - 1 - step : branch(end).begin + step];
  }

  // An end of each such branch, in rising order of `key`.
  std::vector<int> shorter_than(float length, float Branch::* key) {
    std::vector<int> found;
    for (int end = 0; end < ends(); end += 2)
      if (branch(end).length < length) found.push_back(end);
    std::ranges::stable_sort(found, {}, [&](int end) { return branch(end).*key; });
    return found;
  }

  void drop(int end) {
    branch(end).dropped = true;
    for (const int side : {end, far_end(end)}) {
      Node& at = node(side);
      at.degree = int(std::remove(at.ends, at.ends + at.degree, side) - at.ends);
    }
  }

  // Whether a way of under `budget` leads from the far end of `entry` to `goal`, but not along the
  // branch of `avoided`.
  bool leads_to(int goal, int entry, int avoided, float budget) {
    const int exit = far_end(entry);
    if (node_of_[exit] == goal) return true;
    return std::ranges::any_of(node(exit).all(), [&](int next) {
      const float left = budget - branch(next).length;
      return next != exit && next / 2 != avoided / 2 && left > 0 &&
             leads_to(goal, next, avoided, left);
    });
  }

  Point heading(int end) {
    const int along = pixel_from(end, std::min(steps(end), kHeadingSteps));
    return unit(lines_.place(along) - lines_.place(pixel_from(end, 0)));
  }

  float straightness(int a, int b) { return -dot(heading(a), heading(b)); }

  // A stroke likes to close, to stay strong and to go straight, in that order.
  void pair_ends(const Node& node) {
    if (node.degree < 2) return;
    float strongest = 1e-12f;
    for (const int end : node.all()) strongest = std::max(strongest, branch(end).strength);
    const auto merit = [&](int a, int b) {
      const float strength = std::min(branch(a).strength, branch(b).strength) / strongest;
      return 4 * (a == far_end(b)) + 2 * strength + straightness(a, b);
    };
    const auto pair = [&](int a, int b) {
      onward_[a] = b;
      onward_[b] = a;
    };

    std::pair best{node.ends[0], node.ends[1]};
    float best_merit = -INFINITY;
    for (const int a : node.all()) {
      for (const int b : node.all()) {
        if (a >= b || !(merit(a, b) > best_merit)) continue;
        best = {a, b};
        best_merit = merit(a, b);
      }
    }
    pair(best.first, best.second);
    if (node.degree < 4) return;
    int rest[4];
    std::ranges::copy_if(node.all(), rest, [&](int end) { return onward_[end] == kNone; });
    if (rest[0] == far_end(rest[1]) || straightness(rest[0], rest[1]) > 0) pair(rest[0], rest[1]);
  }

  Lines& lines_;
  Branches branches_;
  std::vector<Node> nodes_;
  std::vector<int> node_of_;  // for each end
  std::vector<int> onward_;   // for each end, the one through which its stroke goes on
};

}  // namespace

std::vector<int> trace_contours(const TraceParams& p) {
  Lines lines(p);
  Graph(lines).break_small_loops();
  Graph(lines).prune_spurs(p.min_length);
  while (true) {
    Graph graph(lines);
    std::vector<Stroke> strokes = graph.strokes();
    if (!graph.drop_short(strokes, p.min_length)) return graph.pixels_of(strokes);
  }
}

}  // namespace edgekit
