// `cuda.cu` has the formulas. A row is a task, and the compiler vectorises its loops.
#include "common/simd.h"
#include "common/threads.h"
#include "planes/params.h"

namespace edgekit::EDGEKIT_ISA {

void shrink(const ShrinkParams& p, int threads) {
  parallel_for(int64_t(p.planes) * p.height, threads, [&](int64_t row) {
    const ptrdiff_t width = p.width;
    const float* upper = p.input + 4 * row * width;
    const float* lower = upper + 2 * width;
    float* __restrict to = p.output + row * width;
    for (ptrdiff_t x = 0; x < width; ++x)
      to[x] = 0.25f * ((upper[2 * x] + lower[2 * x]) + (upper[2 * x + 1] + lower[2 * x + 1]));
  });
}

void strongest(const StrongestParams& p, int threads) {
  const int64_t area = int64_t(p.padded_height) * p.padded_width;
  parallel_for(int64_t(p.batch) * p.height, threads, [&](int64_t row) {
    const ptrdiff_t width = p.width;
    const float* logits =
        p.logits + row / p.height * p.planes * area + row % p.height * p.padded_width;
    float* __restrict peaks = static_cast<float*>(scratch(sizeof(float) * (width + kLanes)));
    __builtin_memcpy(peaks, logits, sizeof(float) * width);
    store(peaks + width, Floats{});
    for (int plane = 1; plane < p.planes; ++plane)
      for (ptrdiff_t x = 0; x < width; ++x) peaks[x] = larger(peaks[x], logits[plane * area + x]);
    for (ptrdiff_t x = 0; x < width; x += kLanes)
      store_some(p.output + row * width + x, sigmoid(load(peaks + x)), width - x);
  });
}

}  // namespace edgekit::EDGEKIT_ISA
