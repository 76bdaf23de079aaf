// Dijkstra's search over alternating paths, with vectors in place of a heap.
//
// Along a line nearly every edge shortens some distance, so a heap would take most of the time.
// Here a block's distances are updated together, and the next node is found by scanning the least
// distance of each block in the frontier.
#include "common/simd.h"
#include "matching/benchmark.h"

namespace edgekit::EDGEKIT_ISA {
namespace {

constexpr int kWidth = kLanes / 2;
using Doubles = Vector<double, kWidth>;
using Longs = Vector<int64_t, kWidth>;
using NarrowInts = Vector<int32_t, kNarrowLanes>;

template <class V>
EDGEKIT_INLINE double least_lane(V v) {
  if constexpr (sizeof(V) == 2 * sizeof(double)) {
    return smaller(v, V{v[1], v[0]})[0];
  } else {
    using Half = Vector<double, sizeof(V) / sizeof(double) / 2>;
    const char* halves = reinterpret_cast<const char*>(&v);
    return least_lane(smaller(load<Half>(halves), load<Half>(halves + sizeof(Half))));
  }
}

EDGEKIT_INLINE double least_of_block(const double* values) {
  Doubles least = load<Doubles>(values);
  for (int i = kWidth; i < kBlock; i += kWidth) least = smaller(least, load<Doubles>(values + i));
  return least_lane(least);
}

// The first of `count` values that equals `value`. One does, and vectors may read past the end.
EDGEKIT_INLINE int find(const double* values, int count, double value) {
  Doubles places;
  for (int lane = 0; lane < kWidth; ++lane) places[lane] = lane;
  Doubles first = kFar - Doubles{};
  for (int i = 0; i < count; i += kWidth, places += kWidth)
    first = smaller(first, load<Doubles>(values + i) == value ? places : kFar - Doubles{});
  return int(least_lane(first));
}

// The edges from one pixel to a block's: their lengths, which are infinite out of reach.
struct Edges {
  float lengths[kBlock];

  EDGEKIT_INLINE Edges(const Graph& graph, int x, int y, const Block& to) {
    const float weight = graph.weighted;
    for (int i = 0; i < kBlock; i += kNarrowLanes) {
      const auto dx = __builtin_convertvector(load<NarrowInts>(to.x + i) - x, NarrowFloats);
      const auto dy = __builtin_convertvector(load<NarrowInts>(to.y + i) - y, NarrowFloats);
      const NarrowFloats squared = dx * dx + dy * dy;
      const NarrowFloats far = __builtin_inff() - NarrowFloats{};
      store(lengths + i, squared <= graph.squared_radius ? root(squared) * weight : far);
    }
  }

  EDGEKIT_INLINE Doubles from(int first) const {
    Doubles wide;
    for (int lane = 0; lane < kWidth; ++lane) wide[lane] = lengths[first + lane];
    return wide;
  }
};

double cover(const Graph& graph, int node) {
  const Block& own = graph.blocks[node / kBlock];
  const int lane = node % kBlock;
  Doubles least = graph.pair_value - Doubles{};
  for (int link = own.first_link; link < own.last_link; ++link) {
    const Block& to = graph.blocks[graph.links[link]];
    const Edges edges(graph, own.x[lane], own.y[lane], to);
    for (int i = 0; i < kBlock; i += kWidth)
      least = smaller(least, edges.from(i) + load<Doubles>(to.dual + i));
  }
  return graph.pair_value - least_lane(least);
}

class Search {
 public:
  explicit Search(const Graph& graph) : graph_(graph) {}

  // It ends at a single node of the other side, which gains a mate, or at a node of the root's side
  // whose dual runs out, which loses its own.
  int settle(int root) {
    double best = kFar;
    double distance = 0;
    int end = root;
    bool gains = false;
    for (int from = root;;) {
      if (distance + dual(from) < best) {
        best = distance + dual(from);
        end = from;
      }
      if (best <= distance) break;
      relax(from, distance + dual(from) - graph_.pair_value);
      if (size_ > crowded_) prune(best);
      distance = nearest_distance();
      if (distance >= best) break;
      const int next = take(distance);
      from = mate(next);
      if (from == kNone) {
        best = distance + kSingleLead;
        end = next;
        gains = true;
        break;
      }
      graph_.reached[reached_++] = {next, distance};
      if (!graph_.weighted && reached_ > kPatience) {
        prune(-kFar);
        shift_duals(0);
        return kNone;
      }
    }
    prune(-kFar);
    dual(root) -= best;
    shift_duals(best);
    flip(root, end, gains);
    return end;
  }

  // Pothen and Fan's depth-first searches, of which no two enter the same node. Where both sides
  // are dense and nearly as many, separate searches would each cross most of the image.
  bool sweep(const int* roots, int* ends, int count, bool backwards) {
    bool grew = false;
    for (int i = 0; i < count; ++i) {
      if (ends[i] != kNone) continue;
      ends[i] = dive(roots[i], backwards);
      grew |= ends[i] != kNone;
    }
    // Only a round without gains proves that the nodes that it reached lead nowhere.
    shift_duals(grew ? 0 : graph_.pair_value);
    for (int i = 0; i < count && !grew; ++i) {
      if (ends[i] != kNone) continue;
      dual(roots[i]) = 0;
      toll(roots[i]) = -kSingleLead;
      ends[i] = roots[i];
    }
    return grew;
  }

 private:
  Block& block(int node) const { return graph_.blocks[unsigned(node) / kBlock]; }
  double& dual(int node) const { return block(node).dual[unsigned(node) % kBlock]; }
  double& toll(int node) const { return block(node).toll[unsigned(node) % kBlock]; }
  int32_t& mate(int node) const { return block(node).mate[unsigned(node) % kBlock]; }
  int64_t& parent(int node) const { return block(node).parent[unsigned(node) % kBlock]; }

  // A neighbour with a dual of 0 that no search has entered, and a single one if there is any.
  int open_neighbour(int from, bool backwards) const {
    const Block& own = block(from);
    const int x = own.x[from % kBlock];
    const int y = own.y[from % kBlock];
    const auto measure = [&](int index, double* tolls) EDGEKIT_LAMBDA {
      const Block& to = graph_.blocks[index];
      const Edges edges(graph_, x, y, to);
      for (int i = 0; i < kBlock; i += kWidth)
        store(tolls + i, edges.from(i) + load<Doubles>(to.toll + i));
      return least_of_block(tolls);
    };
    double tolls[kBlock];
    double best = kSingleLead;
    int chosen = kNone;
    for (int i = 0; i < own.last_link - own.first_link && best >= 0; ++i) {
      const int index = graph_.links[backwards ? own.last_link - 1 - i : own.first_link + i];
      if (const double least = measure(index, tolls); least < best) {
        best = least;
        chosen = index;
      }
    }
    if (chosen == kNone) return kNone;
    measure(chosen, tolls);
    return chosen * kBlock + find(tolls, kBlock, best);
  }

  // Returns the single node that gains a mate, or kNone.
  int dive(int root, bool backwards) {
    for (int from = root;;) {
      const int next = open_neighbour(from, backwards);
      if (next == kNone) {
        if (from == root) return kNone;
        from = parent(mate(from));
        continue;
      }
      parent(next) = from;
      from = mate(next);
      if (from == kNone) {
        flip(root, next, true);
        return next;
      }
      toll(next) = kFar;
      graph_.reached[reached_++] = {next, 0};
    }
  }

  void relax(int from, double base) {
    const Graph graph = graph_;  // A copy, which the stores below cannot alias.
    const Block& own = block(from);
    const int x = own.x[from % kBlock];
    const int y = own.y[from % kBlock];
    const int last_link = own.last_link;
    int size = size_;
    for (int link = own.first_link; link < last_link; ++link) {
      const int index = graph.links[link];
      Block& to = graph.blocks[index];
      if (!to.present) continue;
      const Edges edges(graph, x, y, to);
      Doubles least;
      EDGEKIT_UNROLL for (int i = 0; i < kBlock; i += kWidth) {
        const Doubles through = edges.from(i) + (base + load<Doubles>(to.toll + i));
        const Doubles before = load<Doubles>(to.distance + i);
        const Doubles after = smaller(through, before);
        store(to.parent + i, through < before ? from - Longs{} : load<Longs>(to.parent + i));
        store(to.distance + i, after);
        least = i ? smaller(least, after) : after;
      }
      const bool is_new = to.place == kNone;
      const int place = to.place + is_new * (size - kNone);
      size += is_new;
      to.place = place;
      graph.frontier[place] = index;
      graph.least[place] = least_lane(least);
    }
    size_ = size;
  }

  double nearest_distance() const {
    Doubles least = kFar - Doubles{};
    for (int i = 0; i < size_; i += kWidth) least = smaller(least, load<Doubles>(graph_.least + i));
    return least_lane(least);
  }

  // Takes a node at this distance out of the frontier.
  int take(double distance) {
    const int place = find(graph_.least, size_, distance);
    Block& found = graph_.blocks[graph_.frontier[place]];
    const int lane = find(found.distance, kBlock, distance);
    found.distance[lane] = kFar;
    found.toll[lane] = kFar;
    graph_.least[place] = least_of_block(found.distance);
    return graph_.frontier[place] * kBlock + lane;
  }

  // Drops the blocks that have nothing nearer than `bound` from the frontier.
  void prune(double bound) {
    int kept = 0;
    for (int place = 0; place < size_; ++place) {
      const int index = graph_.frontier[place];
      const double least = graph_.least[place];
      Block& touched = graph_.blocks[index];
      graph_.least[place] = kFar;
      if (least < bound) {
        graph_.frontier[kept] = index;
        graph_.least[kept] = least;
        touched.place = kept++;
      } else {
        for (double& distance : touched.distance) distance = kFar;
        touched.place = kNone;
      }
    }
    size_ = kept;
    crowded_ = kept + kept / 2 + kSlack;
  }

  void shift_duals(double best) {
    for (int i = 0; i < reached_; ++i) {
      const auto [node, distance] = graph_.reached[i];
      toll(node) = dual(node) += best - distance;
      toll(mate(node)) = dual(mate(node)) -= best - distance;
    }
  }

  // Exchanges the pairs along the path from `end` back to the root.
  void flip(int root, int end, bool gains) {
    toll(root) = dual(root);
    toll(end) = gains ? dual(end) : dual(end) - kSingleLead;
    int node = end;
    if (!gains) {
      node = mate(end);
      mate(end) = kNone;
    }
    while (node != kNone) {
      const int other = parent(node);
      const int next = mate(other);
      mate(other) = node;
      mate(node) = other;
      node = next;
    }
  }

  // The frontier grows by this many blocks, at least, before it is pruned again.
  static constexpr int kSlack = 32;
  // The nodes that an unweighted search passes before it leaves its root to `sweep`.
  static constexpr int kPatience = 64;

  const Graph& graph_;
  int size_ = 0;
  int crowded_ = kSlack;
  int reached_ = 0;
};

int settle(const Graph& graph, int root) { return Search(graph).settle(root); }

bool sweep(const Graph& graph, const int* roots, int* ends, int count, bool backwards) {
  return Search(graph).sweep(roots, ends, count, backwards);
}

}  // namespace

void count_matches(const CountParams& p, int threads) {
  edgekit::count_matches(p, {cover, settle, sweep}, threads);
}

void match(const MatchParams& p, int) { edgekit::match(p, {cover, settle, sweep}); }

}  // namespace edgekit::EDGEKIT_ISA
