// The network's cheap steps, each in one pass. In torch they take a pass for every operation, on
// one or three channels, and together cost the `fast` model as much as a stage.
#include "common/layers.h"
#include "common/threads.h"
#include "pixelwise/params.h"

namespace edgekit::EDGEKIT_ISA {
namespace {

// Bytes are divided as a caller would divide them, so that both forms give the same bits.
constexpr auto kShades = [] {
  struct {
    float of[256];
  } shades{};
  for (int i = 0; i < 256; ++i) shades.of[i] = i / 255.0f;
  return shades;
}();

EDGEKIT_INLINE float shade(uint8_t value) { return kShades.of[value]; }
EDGEKIT_INLINE float shade(float value) { return value; }

template <class T>
void prepare_row(const PrepareParams p, int64_t row) {
  const int64_t* strides = p.pixels.strides;
  const int y = source_of(row % p.out_height, p.margin, p.height, p.padded_height);
  const T* from =
      static_cast<const T*>(p.pixels.data) + row / p.out_height * strides[0] + y * strides[2];
  float* to = static_cast<float*>(p.output) + row * p.out_width * 3;
  const auto copy = [&](int x, int source) EDGEKIT_LAMBDA {
    for (int c = 0; c < 3; ++c)
      to[3 * x + c] = shade(from[source * strides[3] + c * strides[1]]) * p.scale[c] + p.shift[c];
  };
  const auto mirror = [&](int x) { copy(x, source_of(x, p.margin, p.width, p.padded_width)); };
  for (int x = 0; x < p.margin; ++x) mirror(x);
  for (int x = 0; x < p.width; ++x) copy(p.margin + x, x);
  for (int x = p.margin + p.width; x < p.out_width; ++x) mirror(x);
}

}  // namespace

void prepare(const PrepareParams& p, int threads) {
  parallel_for(int64_t(p.batch) * p.out_height, threads,
               [&](int64_t row) { (p.bytes ? prepare_row<uint8_t> : prepare_row<float>)(p, row); });
}

void channel_norm(const ChannelNormParams& p, int threads) {
  parallel_runs(p.count, threads, [&](int64_t start, int pixels) {
    const float* gain = static_cast<const float*>(p.gain);
    float* to = static_cast<float*>(p.output) + start * p.channels;
    layer_norm(static_cast<const float*>(p.input) + start * p.channels, to, pixels, p.channels);
    for (int i = 0; i < pixels; ++i, to += p.channels)
      for (int c = 0; c < p.channels; c += kNarrowLanes)
        store(to + c, load<NarrowFloats>(to + c) * load<NarrowFloats>(gain + c));
  });
}

// output = e · (e / the largest e of the 3×3 around it)^power, with e = sigmoid(logits)
void sharpen(const SharpenParams& p, int threads) {
  constexpr int kRows = 16;
  const int bands = ceil_div(p.height, kRows), width = p.width;
  const ptrdiff_t stride = (ceil_div(width, kLanes) + 2) * kLanes;
  parallel_for(int64_t(p.batch) * bands, threads, [&](int64_t task) {
    const int64_t image = task / bands;
    const int top = task % bands * kRows, rows = smaller(kRows, p.height - top);
    const float* logits = static_cast<const float*>(p.logits.data) + image * p.logits.strides[0];
    float* band =
        static_cast<float*>(scratch(sizeof(float) * (kRows + 2) * stride)) + stride + kLanes;
    for (int y = -1; y <= rows; ++y) {
      float* row = band + y * stride;
      const int source = clamped(top + y, p.height);
      __builtin_memset(row + width, 0, sizeof(float) * kLanes);
      __builtin_memcpy(row, logits + source * p.logits.strides[1], sizeof(float) * width);
      for (int x = 0; x < width; x += kLanes) store(row + x, sigmoid(load(row + x)));
      row[-1] = row[width] = 0;
    }
    for (int y = 0; y < rows; ++y) {
      float* to = p.output + (image * p.height + top + y) * width;
      for (int x = 0; x < width; x += kLanes) {
        const float* at = band + y * stride + x;
        Floats value = load(at), peak = float(kLeastPeak) + Floats{};
        EDGEKIT_UNROLL for (int i = 0; i < 9; ++i) peak =
            larger(peak, load(at + (i / 3 - 1) * stride + i % 3 - 1));
        const Floats ratio = value / peak;
        for (int i = 0; i < p.power; ++i) value *= ratio;
        store_some(to + x, value, width - x);
      }
    }
  });
}

}  // namespace edgekit::EDGEKIT_ISA
