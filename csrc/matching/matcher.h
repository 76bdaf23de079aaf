#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "matching/graph.h"

namespace edgekit {

// The pixels that join and leave a set.
struct Change {
  std::vector<int> added;
  std::vector<int> removed;

  int64_t growth() const { return int64_t(added.size()) - int64_t(removed.size()); }
};

// Square cells over the image, and the most predicted pixels that each ever holds.
struct Grid {
  Grid(int height, int width, double radius, std::span<const Change> changes, const uint8_t* stop);

  int cell_of(int x, int y) const { return (y >> shift) * columns + (x >> shift); }
  int cell_of(int pixel) const { return cell_of(pixel % width, pixel / width); }

  int height;
  int width;
  double radius;
  int shift;  // a cell is 1 << shift pixels wide
  int columns;
  std::vector<int> capacity;
};

// A largest matching between one person's boundary pixels and a set of predicted pixels that
// changes. If `weighted`, it is of least total distance among those.
class Matcher {
 public:
  Matcher(const uint8_t* truth, const Grid& grid, bool weighted, Searches searches,
          const uint8_t* stop);

  // Returns the predicted pixels that gained a mate and those that lost one. Some may do both.
  Change update(const Change& change, const uint8_t* stop);

  int64_t true_pixels() const { return true_pixels_; }

  // Calls `visit(predicted pixel, true pixel)` for each pair.
  template <class Visit>
  void each_pair(const Visit& visit) const {
    for (int node = 0; node < true_blocks_ * kBlock; ++node)
      if (const int mate = blocks_[node / kBlock].mate[node % kBlock]; mate != kNone)
        visit(pixel_of(mate), pixel_of(node));
  }

 private:
  struct Point {
    int x;
    int y;
  };

  int pixel_of(int node) const {
    const Block& block = blocks_[node / kBlock];
    return block.y[node % kBlock] * grid_.width + block.x[node % kBlock];
  }
  bool is_predicted(int node) const { return node >= true_blocks_ * kBlock; }

  void place_truth(const uint8_t* truth);
  std::vector<int> cells_near(const Block& block) const;
  void link_blocks(const uint8_t* stop);
  int place(int node, Point point);
  void add(int pixel);
  int remove(int pixel);
  void settle(int root);
  void settle_deferred(const uint8_t* stop);
  void record(int root, int end);

  const Grid& grid_;
  Searches searches_;
  Graph graph_{};
  int64_t true_pixels_ = 0;
  int true_blocks_ = 0;          // they come first
  std::vector<int> first_node_;  // of each cell's predicted pixels; kNone if no truth is in reach
  std::vector<Block> blocks_;
  std::vector<int> links_;
  std::vector<int> frontier_;
  std::vector<double> least_;
  std::vector<Reached> reached_;
  std::vector<int> deferred_;  // roots whose searches gave up
  Change matched_;
};

}  // namespace edgekit
