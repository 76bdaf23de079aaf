#pragma once

#include <cstdint>
#include <vector>

namespace edgekit {

// A largest matching, and of least total distance among those, between one person's boundary pixels
// and a set of predicted pixels that changes.
class Matcher {
 public:
  // `candidates` marks every pixel that will ever be predicted.
  Matcher(const uint8_t* truth, const uint8_t* candidates, int height, int width, double radius);

  void add(int pixel);
  void remove(int pixel);

  // Calls `visit(predicted pixel, true pixel)` for each pair.
  template <class Visit>
  void each_pair(const Visit& visit) const {
    for (int node = 0; node < truths_; ++node)
      if (nodes_[node].mate != kNone) visit(pixels_[nodes_[node].mate], pixels_[node]);
  }

 private:
  static constexpr int kNone = -1;

  struct Edge {
    int node;
    uint32_t length;
  };
  struct Node {
    int64_t dual = 0;
    int64_t distance = 0;  // from the search's root, if `search` is the current one
    int mate = kNone, parent = kNone, search = 0;
    int first = 0, last = 0;  // its edges, shortest first, to nodes that are present
  };
  struct Entry {
    int64_t distance;
    int node;
  };

  void settle(int root);

  int truths_ = 0, search_ = 0;
  std::vector<int> node_of_, pixels_;  // true pixels are the first nodes
  std::vector<Node> nodes_;
  std::vector<Edge> edges_;
  std::vector<Entry> heap_;
  std::vector<int> reached_, level_;
};

}  // namespace edgekit
