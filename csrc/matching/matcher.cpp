// A pair is worth `pair_value` less its length, so the matching of greatest worth is a largest one
// of least length. Duals prove it best: they are not negative, cover each edge's worth, equal it on
// pairs, and are 0 on single nodes. Adding or removing a pixel leaves at most one single node with
// a positive dual, and one shortest-path search from it mends that. Neighbouring thresholds share
// most of their pixels, so this costs far less than solving each afresh.
#include "matching/matcher.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>

#include "common/portable.h"
#include "common/stop.h"

namespace edgekit {
namespace {

Block empty_block() {
  Block block{};
  std::fill_n(block.dual, kBlock, kFar);
  std::fill_n(block.toll, kBlock, kFar);
  std::fill_n(block.distance, kBlock, kFar);
  std::fill_n(block.x, kBlock, kNone);
  std::fill_n(block.mate, kBlock, kNone);
  block.place = kNone;
  return block;
}

// The greatest squared distance between pixels that are within `radius`.
double squared_reach(double radius) {
  double squared = std::floor(radius * radius) + 1;
  while (std::sqrt(squared) > radius) --squared;
  return squared;
}

// The distance between two spans of whole numbers, each with both its ends.
int gap(int low, int high, int other_low, int other_high) {
  return std::max({low - other_high, other_low - high, 0});
}

}  // namespace

Grid::Grid(int height, int width, double radius, std::span<const Change> changes,
           const uint8_t* stop)
    : height(height), width(width), radius(std::min(radius, std::hypot(height, width))), shift(3) {
  // Smaller cells leave their blocks half empty, and larger ones reach far past the radius.
  while ((int64_t(4) << shift) < this->radius) ++shift;
  columns = ((width - 1) >> shift) + 1;
  capacity.resize(cell_of(width - 1, height - 1) + 1);
  std::vector<int> held(capacity.size());
  for (const Change& change : changes) {
    check_stop(stop);
    for (const int pixel : change.removed) --held[cell_of(pixel)];
    for (const int pixel : change.added) {
      const int cell = cell_of(pixel);
      capacity[cell] = std::max(capacity[cell], ++held[cell]);
    }
  }
}

Matcher::Matcher(const uint8_t* truth, const Grid& grid, bool weighted, Searches searches,
                 const uint8_t* stop)
    : grid_(grid), searches_(searches), first_node_(grid.capacity.size(), kNone) {
  graph_.squared_radius = float(squared_reach(grid.radius));
  place_truth(truth);
  link_blocks(stop);
  frontier_.resize(blocks_.size() + kBlock);
  least_.resize(frontier_.size(), kFar);
  reached_.resize(true_pixels_);
  // More than the length of any matching.
  graph_.pair_value = weighted ? std::ceil(true_pixels_ * grid.radius) + 1 : 1;
  graph_.weighted = weighted;
  graph_.blocks = blocks_.data();
  graph_.links = links_.data();
  graph_.frontier = frontier_.data();
  graph_.least = least_.data();
  graph_.reached = reached_.data();
}

// Puts a single pixel with a dual of 0 in the first empty lane from `node` on, and returns that.
int Matcher::place(int node, Point point) {
  while (blocks_[node / kBlock].present == kBlock) node += kBlock;
  Block& block = blocks_[node / kBlock];
  const int lane = int(std::find(block.x, block.x + kBlock, kNone) - block.x);
  block.x[lane] = point.x;
  block.y[lane] = point.y;
  block.dual[lane] = 0;
  block.toll[lane] = -kSingleLead;
  ++block.present;
  return node + lane;
}

void Matcher::place_truth(const uint8_t* truth) {
  std::vector<int> open_block(grid_.capacity.size(), kNone);  // of each cell
  const uint8_t* end = truth + size_t(grid_.height) * grid_.width;
  for (const uint8_t* at = truth; (at = (const uint8_t*)std::memchr(at, 1, end - at)); ++at) {
    const int pixel = int(at - truth);
    int& open = open_block[grid_.cell_of(pixel)];
    if (open == kNone || blocks_[open].present == kBlock) {
      open = true_blocks_++;
      blocks_.push_back(empty_block());
    }
    place(open * kBlock, {pixel % grid_.width, pixel / grid_.width});
    ++true_pixels_;
  }
}

// The cells that ever hold a predicted pixel within reach of a true block's bounding box.
std::vector<int> Matcher::cells_near(const Block& block) const {
  const auto [left, right] = std::ranges::minmax(std::span(block.x, block.present));
  const auto [top, bottom] = std::ranges::minmax(std::span(block.y, block.present));
  const int64_t reach = int64_t(grid_.radius);
  const int side = 1 << grid_.shift;
  const int64_t last_x = std::min<int64_t>(right + reach, grid_.width - 1);
  const int64_t last_y = std::min<int64_t>(bottom + reach, grid_.height - 1);
  std::vector<int> cells;
  for (int64_t y = std::max<int64_t>(top - reach, 0) & -side; y <= last_y; y += side) {
    for (int64_t x = std::max<int64_t>(left - reach, 0) & -side; x <= last_x; x += side) {
      const double dx = gap(left, right, x, x + side - 1);
      const double dy = gap(top, bottom, y, y + side - 1);
      const int cell = grid_.cell_of(x, y);
      if (grid_.capacity[cell] && std::sqrt(dx * dx + dy * dy) <= grid_.radius)
        cells.push_back(cell);
    }
  }
  return cells;
}

// Gives each cell in reach of the truth its blocks, and lists each block's neighbours.
void Matcher::link_blocks(const uint8_t* stop) {
  std::vector<std::pair<int, int>> near;  // a cell and a true block
  for (int index = 0; index < true_blocks_; ++index) {
    check_stop(stop);
    blocks_[index].first_link = int(links_.size());
    for (const int cell : cells_near(blocks_[index])) {
      const int count = ceil_div(grid_.capacity[cell], kBlock);
      if (first_node_[cell] == kNone) {
        first_node_[cell] = int(blocks_.size()) * kBlock;
        blocks_.insert(blocks_.end(), count, empty_block());
      }
      for (int i = 0; i < count; ++i) links_.push_back(first_node_[cell] / kBlock + i);
      near.emplace_back(cell, index);
    }
    blocks_[index].last_link = int(links_.size());
  }
  std::ranges::sort(near);
  for (auto at = near.begin(); at != near.end();) {
    const int cell = at->first;
    const int first_link = int(links_.size());
    for (; at != near.end() && at->first == cell; ++at) links_.push_back(at->second);
    for (int i = 0; i < ceil_div(grid_.capacity[cell], kBlock); ++i) {
      Block& block = blocks_[first_node_[cell] / kBlock + i];
      block.first_link = first_link;
      block.last_link = int(links_.size());
    }
  }
}

void Matcher::record(int root, int end) {
  if (is_predicted(root)) matched_.added.push_back(pixel_of(root));
  if (is_predicted(end))
    (is_predicted(root) ? matched_.removed : matched_.added).push_back(pixel_of(end));
}

void Matcher::settle(int root) {
  const int end = searches_.settle(graph_, root);
  if (end == kNone)
    deferred_.push_back(root);
  else
    record(root, end);
}

void Matcher::settle_deferred(const uint8_t* stop) {
  const int count = int(deferred_.size());
  std::vector<int> ends(count, kNone);
  // Searches that always leaned the same way would keep blocking one another.
  for (bool backwards = false;
       searches_.sweep(graph_, deferred_.data(), ends.data(), count, backwards);
       backwards = !backwards)
    check_stop(stop);
  for (int i = 0; i < count; ++i) record(deferred_[i], ends[i]);
  deferred_.clear();
}

void Matcher::add(int pixel) {
  const Point point{pixel % grid_.width, pixel / grid_.width};
  const int first = first_node_[grid_.cell_of(point.x, point.y)];
  if (first == kNone) return;
  const int node = place(first, point);
  const double dual = searches_.cover(graph_, node);
  if (dual <= 0) return;
  blocks_[node / kBlock].dual[node % kBlock] = dual;
  settle(node);
}

// Returns the true node that it leaves single, or kNone.
int Matcher::remove(int pixel) {
  const Point point{pixel % grid_.width, pixel / grid_.width};
  const int first = first_node_[grid_.cell_of(point.x, point.y)];
  if (first == kNone) return kNone;
  for (Block* block = &blocks_[first / kBlock];; ++block) {
    int found = 0;
    for (int lane = 0; lane < kBlock; ++lane)
      found += (lane + 1) * ((block->x[lane] == point.x) & (block->y[lane] == point.y));
    if (!found) continue;
    const int lane = found - 1;
    block->x[lane] = kNone;
    block->dual[lane] = kFar;
    block->toll[lane] = kFar;
    --block->present;
    const int mate = std::exchange(block->mate[lane], kNone);
    if (mate != kNone) {
      blocks_[mate / kBlock].mate[mate % kBlock] = kNone;
      blocks_[mate / kBlock].toll[mate % kBlock] -= kSingleLead;
    }
    return mate;
  }
}

Change Matcher::update(const Change& change, const uint8_t* stop) {
  // Most removed pixels have only moved. Their mates wait, so that the added ones find them nearby.
  std::vector<int> waiting;
  for (const int pixel : change.removed) {
    check_stop(stop);
    const int mate = remove(pixel);
    if (mate == kNone) continue;
    waiting.push_back(mate);
    matched_.removed.push_back(pixel);
  }
  for (const int pixel : change.added) {
    check_stop(stop);
    add(pixel);
  }
  settle_deferred(stop);
  for (const int node : waiting) {
    check_stop(stop);
    const Block& block = blocks_[node / kBlock];
    if (block.mate[node % kBlock] == kNone && block.dual[node % kBlock] > 0) settle(node);
  }
  settle_deferred(stop);
  return std::exchange(matched_, {});
}

}  // namespace edgekit
