#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "contours/contours.h"
#include "contours/point.h"

namespace edgekit {

// A run of pixels from a junction or a free end to another, or around a loop.
struct Branch {
  int begin, end;  // in `Branches::pixels`
  float length;
  float strength;  // the map's mean
  bool dropped = false;
};

struct Branches {
  std::vector<int> pixels;
  std::vector<Branch> list;

  std::span<const int> pixels_of(const Branch& branch) const {
    return std::span(pixels).subspan(branch.begin, branch.end - branch.begin);
  }
};

// A mask's lines as links between pixels, with their small gaps bridged. Pixels are indices into an
// image with a frame.
class Lines {
 public:
  explicit Lines(const TraceParams&);

  // Removes all links, and returns them as branches.
  Branches take();
  // Restores the branches that are not dropped. Two that are left alone at a junction become one.
  void put_back(const Branches&);

  Point place(int pixel) const;
  int unframed(int pixel) const;

 private:
  uint8_t touching(int pixel) const;
  Point heading(int end) const;
  void bridge_from(int end);
  void take_branch(int pixel, Branches&);

  const TraceParams& p_;
  int stride_;
  int steps_[8];
  std::vector<int> pixels_;
  std::vector<uint8_t> image_;  // At first the mask; then a bit for each of a pixel's links.
  std::vector<bool> is_node_;
};

}  // namespace edgekit
