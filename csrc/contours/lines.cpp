#include "contours/lines.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "common/stop.h"

namespace edgekit {
namespace {

// The longest bridge, from a pixel's centre to another's. The frame is as wide.
constexpr int kReach = 6;
// The cosines of how far a bridge may turn aside, to another free end and to a line's flank.
constexpr float kTurnToEnd = 0.5f;
constexpr float kTurnToFlank = 0.85f;
// How many pixels give a free end its heading.
constexpr int kHeadingSteps = 6;

// The eight neighbours, clockwise from the east. The even ones share a side with the pixel.
constexpr int kRingX[8] = {1, 1, 0, -1, -1, -1, 0, 1};
constexpr int kRingY[8] = {0, 1, 1, 1, 0, -1, -1, -1};

uint8_t bit(int direction) { return uint8_t(1 << direction); }
uint8_t opposite_bit(int direction) { return bit(direction ^ 4); }

}  // namespace

Lines::Lines(const TraceParams& p)
    : p_(p),
      stride_(p.width + 2 * kReach),
      image_(size_t(stride_) * (p.height + 2 * kReach)),
      is_node_(image_.size()) {
  for (int i = 0; i < 8; ++i) steps_[i] = kRingY[i] * stride_ + kRingX[i];
  for (int y = 0; y < p.height; ++y) {
    const uint8_t* row = p.mask + size_t(y) * p.width;
    for (int x = 0; x < p.width; ++x) {
      const void* found = std::memchr(row + x, 1, p.width - x);
      if (!found) break;
      x = int(static_cast<const uint8_t*>(found) - row);
      pixels_.push_back((y + kReach) * stride_ + x + kReach);
      image_[pixels_.back()] = 1;
    }
  }
  for (size_t i = 0, drawn = pixels_.size(); i < drawn; ++i)
    if (std::has_single_bit(touching(pixels_[i]))) bridge_from(pixels_[i]);

  // A pixel with a link stays true, and one without is nobody's neighbour, so this works in place.
  for (const int pixel : pixels_) image_[pixel] = touching(pixel);
}

Point Lines::place(int pixel) const { return {float(pixel % stride_), float(pixel / stride_)}; }

int Lines::unframed(int pixel) const {
  return (pixel / stride_ - kReach) * p_.width + pixel % stride_ - kReach;
}

// A corner counts only where no side leads there too, so that a staircase has no junctions.
uint8_t Lines::touching(int pixel) const {
  uint8_t around = 0;
  for (int i = 0; i < 8; ++i) around |= (image_[pixel + steps_[i]] != 0) << i;
  const uint8_t sides = around & 0x55;
  return around & ~(std::rotl(sides, 1) | std::rotr(sides, 1));
}

// Where a free end points; zero if its line is too short to tell.
Point Lines::heading(int end) const {
  int pixel = end;
  int steps = 0;
  for (uint8_t ways = touching(end); steps < kHeadingSteps && std::has_single_bit(ways); ++steps) {
    const int direction = std::countr_zero(ways);
    pixel += steps_[direction];
    ways = touching(pixel) & ~opposite_bit(direction);
  }
  return steps < 2 ? Point{} : unit(place(end) - place(pixel));
}

void Lines::bridge_from(int end) {
  check_stop(p_.stop);
  const Point ahead = heading(end);
  Point best;
  float least_cost = INFINITY;
  for (int dy = -kReach; dy <= kReach; ++dy) {
    for (int dx = -kReach; dx <= kReach; ++dx) {
      const int target = end + dy * stride_ + dx;
      if (!image_[target]) continue;
      const Point offset{float(dx), float(dy)};
      const float turn = dot(ahead, unit(offset));
      if (turn < kTurnToEnd || norm(offset) > kReach) continue;
      const bool is_end = std::popcount(touching(target)) < 2;
      const float cost = norm(offset) * (2 - turn) * (is_end ? 0.7f : 1.0f);
      if (cost >= least_cost || (!is_end && turn < kTurnToFlank)) continue;
      least_cost = cost;
      best = offset;
    }
  }
  const float steps = std::max(std::abs(best.x), std::abs(best.y));
  for (int i = 1; i < steps; ++i) {
    const Point offset = i / steps * best;
    const int pixel = end + int(std::lround(offset.y)) * stride_ + int(std::lround(offset.x));
    if (!image_[pixel]) pixels_.push_back(pixel);
    image_[pixel] = 1;
  }
}

// Walks from a pixel along its first link, and removes the links as it goes.
void Lines::take_branch(int pixel, Branches& branches) {
  check_stop(p_.stop);
  const int begin = int(branches.pixels.size());
  float length = 0;
  float sum = p_.edges[unframed(pixel)];
  branches.pixels.push_back(pixel);
  do {
    const int direction = std::countr_zero(image_[pixel]);
    image_[pixel] &= ~bit(direction);
    pixel += steps_[direction];
    image_[pixel] &= ~opposite_bit(direction);
    length += direction % 2 ? std::sqrt(2.0f) : 1.0f;
    sum += p_.edges[unframed(pixel)];
    branches.pixels.push_back(pixel);
  } while (image_[pixel] && !is_node_[pixel]);
  const int end = int(branches.pixels.size());
  branches.list.push_back({begin, end, length, sum / (end - begin)});
}

Branches Lines::take() {
  std::erase_if(pixels_, [&](int pixel) { return !image_[pixel]; });
  std::vector<int> nodes;
  for (const int pixel : pixels_) {
    const uint8_t other_links = image_[pixel] & (image_[pixel] - 1);
    is_node_[pixel] = !std::has_single_bit(other_links);
    if (is_node_[pixel]) nodes.push_back(pixel);
  }
  Branches branches;
  branches.pixels.reserve(pixels_.size() + 4 * nodes.size());
  for (const int node : nodes)
    while (image_[node]) take_branch(node, branches);
  for (const int on_a_loop : pixels_)
    if (image_[on_a_loop]) take_branch(on_a_loop, branches);
  return branches;
}

void Lines::put_back(const Branches& branches) {
  for (const Branch& branch : branches.list) {
    if (branch.dropped) continue;
    const std::span<const int> pixels = branches.pixels_of(branch);
    for (size_t i = 1; i < pixels.size(); ++i) {
      int direction = 0;
      for (int k = 1; k < 8; ++k) direction += k * (steps_[k] == pixels[i] - pixels[i - 1]);
      image_[pixels[i - 1]] |= bit(direction);
      image_[pixels[i]] |= opposite_bit(direction);
    }
  }
}

}  // namespace edgekit
