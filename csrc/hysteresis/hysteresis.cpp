// Grey reconstruction of the gradient under gradient / low: one sweep each way settles most pixels,
// and a queue finishes the contours that double back.
#include "hysteresis/hysteresis.h"

#include <algorithm>
#include <cstddef>
#include <deque>
#include <vector>

namespace edgekit {

void hysteresis(float* edges, int height, int width, float low) {
  const ptrdiff_t w = width, size = w * height;
  std::vector<float> ceiling(size);
  std::vector<ptrdiff_t> pixels(std::count_if(edges, edges + size, [](float v) { return v > 0; }) +
                                1);
  size_t count = 0;
  for (ptrdiff_t i = w + 1; i < size - w - 1; ++i) {
    ceiling[i] = edges[i] / low;
    pixels[count] = i;
    count += edges[i] > 0;
  }
  const auto pull = [&](ptrdiff_t i, ptrdiff_t side) {
    const float* row = edges + i + side * w;
    edges[i] = std::min(std::max({edges[i], edges[i + side], row[-1], row[0], row[1]}), ceiling[i]);
  };
  const auto raises = [&](ptrdiff_t from, ptrdiff_t to) {
    return edges[to] < std::min(edges[from], ceiling[to]);
  };

  for (size_t j = 0; j < count; ++j) pull(pixels[j], -1);
  std::deque<ptrdiff_t> queue;
  for (size_t j = count; j-- > 0;) {
    const ptrdiff_t i = pixels[j];
    pull(i, 1);
    if (raises(i, i + 1) | raises(i, i + w - 1) | raises(i, i + w) | raises(i, i + w + 1))
      queue.push_back(i);
  }
  for (; !queue.empty(); queue.pop_front()) {
    const ptrdiff_t i = queue.front();
    for (const ptrdiff_t to :
         {i - w - 1, i - w, i - w + 1, i - 1, i + 1, i + w - 1, i + w, i + w + 1}) {
      if (!raises(i, to)) continue;
      edges[to] = std::min(edges[i], ceiling[to]);
      queue.push_back(to);
    }
  }
}

}  // namespace edgekit
