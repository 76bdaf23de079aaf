#pragma once

#include <bit>
#include <cstdint>
#include <vector>

namespace edgekit {

// A binary image, 64 pixels a word, with a frame of empty words.
class Bitmap {
 public:
  Bitmap(int height, int width)
      : height_(height),
        width_(width),
        stride_((width + 63) / 64 + 1),
        words_((height + 2) * stride_ + 2) {}

  void set(int x, int y) { words_[word(y) + x / 64] |= uint64_t(1) << x % 64; }
  void set(int pixel) { set(pixel % width_, pixel / width_); }

  // Guo and Hall's thinning until nothing changes: MATLAB's bwmorph(…, 'thin', Inf).
  void thin(const uint8_t* stop);

  // Calls `visit(pixel)` for each pixel that this has and `other` lacks, in raster order.
  template <class Visit>
  void each_not_in(const Bitmap& other, const Visit& visit) const {
    for (int y = 0; y < height_; ++y)
      for (int j = 0; j < stride_ - 1; ++j)
        for (uint64_t bits = words_[word(y) + j] & ~other.words_[word(y) + j]; bits;
             bits &= bits - 1)
          visit(y * width_ + j * 64 + std::countr_zero(bits));
  }

 private:
  int word(int y) const { return (y + 1) * stride_ + 1; }

  int height_;
  int width_;
  int stride_;
  std::vector<uint64_t> words_;
};

}  // namespace edgekit
