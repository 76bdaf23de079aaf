// The steps of training that torch is slow at on a CPU, since it is tuned for wider layers.
//
// A convolution's weight gradient is inputᵀ × gradient, which the matrix kernel reads in place. The
// depthwise filter works on 16 channels of an image at a time, copied side by side.
#include "common/depthwise.h"
#include "common/matmul.h"
#include "common/threads.h"
#include "gradients/params.h"

namespace edgekit::EDGEKIT_ISA {
namespace {

constexpr int kDepth = 192;  // pixels in one product, about

// `rows` rows of `count` pixels, from `first` on in the gradient and from `input` on in the input.
void add_products(const ConvGradientParams& p, const float* input, int64_t first, int rows,
                  int count, float* sums) {
  using V = NarrowFloats;
  const int pixels = rows * count;
  const ptrdiff_t outputs = p.outputs;
  float* panels = static_cast<float*>(
      scratch(sizeof(float) * matrix_size(Arithmetic::kFloat32, pixels, outputs)));
  for (unsigned c = 0; c < outputs; c += kNarrowLanes)
    for (int i = 0; i < pixels; ++i)
      store(panels + (c / kPanel * pixels + i) * kPanel + c % kPanel,
            load<V>(p.gradient + (first + i) * outputs + c));

  const ptrdiff_t line = ptrdiff_t(p.width) * p.inputs;
  const int run = p.kernel * p.inputs;
  for (int y = 0; y < p.kernel; ++y) {
    const Product product{.input = input + y * line,
                          .rows = run,
                          .row_stride = p.stride * p.inputs,
                          .depth = count,
                          .weights = panels,
                          .columns = p.outputs,
                          .panel_depth = pixels,
                          .runs = rows,
                          .input_run_stride = p.stride * line,
                          .weight_run_stride = count};
    multiply<Transposed>(
        product, [=, to = sums + y * run * outputs]<class W>(int i, int c, W v) EDGEKIT_LAMBDA {
          float* at = to + i * outputs + c;
          store(at, load<W>(at) + v);
        });
  }
}

// A panel of an image's channels, in rows of `length` pixels, with `margin` zeros around it.
void copy_panel(const DepthwiseParams& p, const float* from, int margin, int length, float* to) {
  __builtin_memset(to, 0, sizeof(float) * kPanel * length * (p.height + 2 * margin));
  for (int y = 0; y < p.height; ++y)
    for (int x = 0; x < p.width; ++x, from += p.channels)
      __builtin_memcpy(to + (ptrdiff_t(y + margin) * length + x + margin) * kPanel, from,
                       sizeof(float) * kPanel);
}

constexpr int kPartners = 4;  // pixels that share their loads

// One row of the taps' gradient, for one vector of channels.
void correlate(const float* map, int length, const float* partner, int height, int width,
               float* out) {
  Floats sums[kTaps] = {};
  for (ptrdiff_t y = 0; y < height; ++y)
    for (int x = 0; x < width; x += kPartners) {
      Floats partners[kPartners];
      EDGEKIT_UNROLL for (int i = 0; i < kPartners; ++i) {
        partners[i] = load(partner + (y * width + x + i) * kPanel);
      }
      EDGEKIT_UNROLL for (int j = 0; j < kPartners + kTaps - 1; ++j) {
        const Floats v = load(map + (y * length + x + j) * kPanel);
        EDGEKIT_UNROLL for (int i = 0; i < kPartners; ++i) {
          if (j >= i && j - i < kTaps) sums[j - i] += v * partners[i];
        }
      }
    }
  EDGEKIT_UNROLL for (int k = 0; k < kTaps; ++k) store(out + k * kPanel, sums[k]);
}

}  // namespace

void conv_gradient(const ConvGradientParams& p, int threads) {
  const int64_t size = int64_t(p.kernel) * p.kernel * p.inputs * p.outputs;
  const int band = larger(kDepth / p.out_width, 1);
  const int bands = ceil_div(p.out_height, band);
  const int64_t total = int64_t(p.batch) * bands;
  parallel_for(p.parts, threads, [&](int64_t part) {
    float* sums = p.sums + part * size;
    __builtin_memset(sums, 0, sizeof(float) * size);
    for (int64_t i = total * part / p.parts; i < total * (part + 1) / p.parts; ++i) {
      const int64_t image = i / bands;
      const int y = i % bands * band;
      const float* input = p.input + (image * p.height + y * p.stride) * p.width * p.inputs;
      const int64_t first = (image * p.out_height + y) * p.out_width;
      add_products(p, input, first, smaller(band, p.out_height - y), p.out_width, sums);
    }
  });
}

void depthwise(const DepthwiseParams& p, int threads) {
  const int panels = p.channels / kPanel;
  const int width = ceil_div(p.width, kPartners) * kPartners;
  const int length = width + 2 * kReach;
  const ptrdiff_t row = ptrdiff_t(length) * kPanel;
  const size_t size = row * (p.height + 2 * kReach);
  parallel_for(int64_t(p.batch) * panels, threads, [&](int64_t task) {
    const int panel = task % panels;
    const int64_t start = task / panels * p.height * p.width * p.channels + panel * kPanel;
    float* map = static_cast<float*>(scratch(2 * sizeof(float) * size));
    float* partner = map + size;
    copy_panel(p, p.input + start, kReach, length, map);
    if (p.sums) copy_panel(p, p.partner + start, 0, width, partner);
    for (int lane = 0; lane < kPanel; lane += kLanes) {
      for (ptrdiff_t y = 0; p.output && y < p.height; ++y)
        depthwise_row(map + y * row + lane, row, kTaps,
                      p.taps + panel * kTaps * kTaps * kPanel + lane, p.width,
                      p.output + start + y * p.width * p.channels + lane, p.channels);
      for (int y = 0; p.sums && y < kTaps; ++y)
        correlate(map + y * row + lane, length, partner + lane, p.height, width,
                  p.sums + (task * kTaps + y) * kTaps * kPanel + lane);
    }
  });
}

void star(const StarParams& params, int threads) {
  parallel_for(params.parts, threads, [&](int64_t part) {
    const StarParams p = params;
    const int64_t first = p.count / kPanel * part / p.parts * kPanel;
    const int64_t last = p.count / kPanel * (part + 1) / p.parts * kPanel;
    if (!p.gradient) {
      for (int64_t i = first; i < last; i += kLanes)
        store(p.output + i, star_relu(load(p.input + i), p.scale, p.bias));
      return;
    }
    Floats of_scale{}, of_bias{};
    for (int64_t i = first; i < last; i += kLanes) {
      const Floats positive = relu(load(p.input + i));
      const Floats gradient = load(p.gradient + i);
      store(p.output + i, 2 * p.scale * (positive * gradient));
      of_scale += positive * (positive * gradient);
      of_bias += gradient;
    }
    p.sums[2 * part] = sum(of_scale);
    p.sums[2 * part + 1] = sum(of_bias);
  });
}

}  // namespace edgekit::EDGEKIT_ISA
