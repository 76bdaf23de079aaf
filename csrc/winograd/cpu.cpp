// output = relu(norm(conv3x3([coarse, resized bilinearly to the size of fine; fine])))
//
// The norm is InstanceNorm, or the bias that a folded BatchNorm leaves. Winograd's F(4×4, 3×3)
// takes a quarter of the multiplications: each 6×6 patch is transformed, 36 matrix products mix the
// channels, and the result is transformed back into 4×4 pixels. Resizing and concatenation happen
// as a patch is gathered, and InstanceNorm's sums as its pixels are stored.
#include "common/matmul.h"
#include "common/threads.h"
#include "winograd/params.h"

namespace edgekit::EDGEKIT_ISA {
namespace {

using V = NarrowFloats;
constexpr int kPatches = 12, kSpan = 4 * kPatches + 2;  // at a time, side by side

// Bᵀ d
EDGEKIT_INLINE void forward(V (&d)[6]) {
  const V a = d[4] - 4 * d[2], b = d[3] - 4 * d[1], c = d[4] - d[2], e = 2 * (d[3] - d[1]);
  d[0] = 4 * (d[0] - d[2]) + c, d[5] = d[5] - d[3] - 2 * e;
  d[1] = a + b, d[2] = a - b, d[3] = c + e, d[4] = c - e;
}

// Aᵀ m, in the first four.
EDGEKIT_INLINE void backward(V (&m)[6]) {
  const V a = m[1] + m[2], b = m[1] - m[2], c = m[3] + m[4], e = m[3] - m[4];
  m[0] += a + c, m[1] = b + 2 * e, m[2] = a + 4 * c, m[3] = b + 8 * e + m[5];
}

// A transform down the columns of `get(y, x)`, then along the first `Kept` rows.
template <int Kept, void (*Transform)(V (&)[6]), class Get, class Put>
EDGEKIT_INLINE void both_ways(const Get& get, const Put& put) {
  V half[Kept][6], line[6];
  EDGEKIT_UNROLL for (int x = 0; x < 6; ++x) {
    EDGEKIT_UNROLL for (int y = 0; y < 6; ++y) line[y] = get(y, x);
    Transform(line);
    EDGEKIT_UNROLL for (int y = 0; y < Kept; ++y) half[y][x] = line[y];
  }
  EDGEKIT_UNROLL for (int y = 0; y < Kept; ++y) {
    Transform(half[y]);
    EDGEKIT_UNROLL for (int x = 0; x < Kept; ++x) put(y, x, half[y][x]);
  }
}

// `count` pixels of row y from `left` on, with zeros outside the image.
void gather(const WinogradParams& p, int64_t image, int y, int left, int count, float* to) {
  const int wide = p.coarse_channels, fine = p.channels;
  const Between rows(y, p.height, p.coarse_height);
  for (int x = left; x < left + count; ++x, to += wide + fine) {
    if (y < 0 || y >= p.height || x < 0 || x >= p.width) {
      __builtin_memset(to, 0, sizeof(float) * (wide + fine));
      continue;
    }
    const float* own = p.fine + ((image * p.height + y) * p.width + x) * fine;
    for (int c = 0; c < fine; c += kNarrowLanes) store(to + wide + c, load<V>(own + c));
    if (!wide) continue;
    const Between columns(x, p.width, p.coarse_width);
    const auto at = [&](int row, int column) {
      return p.coarse + ((image * p.coarse_height + row) * p.coarse_width + column) * wide;
    };
    const float *a = at(rows.before, columns.before), *b = at(rows.before, columns.after);
    const float *d = at(rows.after, columns.before), *e = at(rows.after, columns.after);
    for (int c = 0; c < wide; c += kNarrowLanes) {
      const V above = load<V>(a + c) + columns.share * (load<V>(b + c) - load<V>(a + c));
      const V below = load<V>(d + c) + columns.share * (load<V>(e + c) - load<V>(d + c));
      store(to + c, above + rows.share * (below - above));
    }
  }
}

// Four rows of the convolution, and each channel's sum and sum of squares over them.
template <bool Biased>
void convolve_band(const WinogradParams& p, int64_t image, int top, double* sums) {
  const int inputs = p.coarse_channels + p.channels;
  const int outputs = p.outputs;
  const int rows = smaller(4, p.height - top);
  // An odd number of cache lines apart, so that the 36 planes fall in different sets.
  const ptrdiff_t in_plane = kPatches * inputs + 16, out_plane = kPatches * outputs + 16;
  const ptrdiff_t matrix = ptrdiff_t(inputs) * ceil_div(outputs, kPanel) * kPanel;
  float* pixels = static_cast<float*>(
      scratch(sizeof(float) * (6 * kSpan * inputs + 36 * (in_plane + out_plane))));
  float *spectra = pixels + 6 * kSpan * inputs, *products = spectra + 36 * in_plane;
  for (int c = 0; c < 2 * outputs; ++c) sums[c] = 0;

  for (int left = 0; left < p.width; left += 4 * kPatches) {
    const int patches = smaller(kPatches, ceil_div(p.width - left, 4));
    // Away from the borders a lone map is read where it lies.
    const bool in_place = !p.coarse_channels && top > 0 && top + 4 < p.height && left > 0 &&
                          left + 4 * patches < p.width;
    const float* source =
        in_place ? p.fine + ((image * p.height + top - 1) * p.width + left - 1) * inputs : pixels;
    const ptrdiff_t span = in_place ? p.width : kSpan;
    for (int y = 0; y < 6 && !in_place; ++y)
      gather(p, image, top - 1 + y, left - 1, 4 * patches + 2, pixels + y * kSpan * inputs);
    for (int i = 0; i < patches; ++i)
      for (int c = 0; c < inputs; c += kNarrowLanes)
        both_ways<6, forward>(
            [&](int y, int x)
                EDGEKIT_LAMBDA { return load<V>(source + (y * span + 4 * i + x) * inputs + c); },
            [&](int y, int x, V v)
                EDGEKIT_LAMBDA { store(spectra + (6 * y + x) * in_plane + i * inputs + c, v); });
    for (int k = 0; k < 36; ++k)
      multiply(Product{spectra + k * in_plane, patches, inputs, inputs, p.weights + k * matrix,
                       outputs, inputs},
               [=, to = products + k * out_plane](int i, int c, auto v)
                   EDGEKIT_LAMBDA { store(to + ptrdiff_t(i) * outputs + c, v); });
    const ptrdiff_t row_stride = ptrdiff_t(p.width) * outputs;
    for (int c = 0; c < outputs; c += kNarrowLanes) {
      V total{}, squares{};
      const V bias = Biased ? load<V>(p.bias + c) : V{};
      for (int i = 0; i < patches; ++i) {
        const int columns = p.width - left - 4 * i;
        float* to = p.output + (image * p.height + top) * row_stride +
                    (left + 4 * i) * ptrdiff_t(outputs) + c;
        both_ways<4, backward>(
            [&](int y, int x) EDGEKIT_LAMBDA {
              return load<V>(products + (6 * y + x) * out_plane + i * outputs + c);
            },
            [&](int y, int x, V v) EDGEKIT_LAMBDA {
              if (y >= rows || x >= columns) return;
              store(to + y * row_stride + x * outputs, Biased ? relu(v + bias) : v);
              if (!Biased) total += v, squares += v * v;
            });
      }
      for (int j = 0; j < kNarrowLanes; ++j)
        sums[c + j] += total[j], sums[outputs + c + j] += squares[j];
    }
  }
}

}  // namespace

void winograd(const WinogradParams& p, int threads) {
  const int bands = ceil_div(p.height, 4);
  const int outputs = p.outputs;
  const double area = double(p.height) * p.width;
  for (int64_t image = 0; image < p.batch; ++image) {
    parallel_for(bands, threads, [&](int64_t band) {
      (p.norm == Norm::kBias
           ? convolve_band<true>
           : convolve_band<false>)(p, image, 4 * band, p.sums + band * 2 * outputs);
    });
    if (p.norm == Norm::kBias) continue;
    for (int64_t i = 2 * outputs; i < int64_t(bands) * 2 * outputs; ++i)
      p.sums[i % (2 * outputs)] += p.sums[i];
    float* mean = static_cast<float*>(scratch(2 * sizeof(float) * outputs));
    float* scale = mean + outputs;
    for (int c = 0; c < outputs; ++c) {
      const double average = p.sums[c] / area;
      const double variance = p.sums[outputs + c] / area - average * average;
      mean[c] = average;
      scale[c] = 1 / root(float(larger(variance, 0.0) + kInstanceNormEpsilon));
    }
    parallel_for(p.height, threads, [=](int64_t y) {
      float* pixel = p.output + (image * p.height + y) * p.width * outputs;
      for (int x = 0; x < p.width; ++x, pixel += outputs)
        for (int c = 0; c < outputs; c += kNarrowLanes)
          store(pixel + c, relu((load<V>(pixel + c) - load<V>(mean + c)) * load<V>(scale + c)));
    });
  }
}

}  // namespace edgekit::EDGEKIT_ISA
