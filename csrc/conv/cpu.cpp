// output = relu(convolution(input) + bias + coarse, resized bilinearly to twice its size)
//
// For the narrow layers near full resolution, which are bound by memory: the sum and the ReLU
// happen in registers, and nothing is reordered. With channels last, a kernel row covers one
// contiguous run of the input, so an output row is a matrix product that reads the input in place.
// At the borders the runs are cut short in place of padding.
//
// In a narrow arithmetic a band of rows is first rounded, and padded as it is. Windows overlap, so
// in int8 the whole band shares a grid; under a 1×1 kernel each pixel has its own.
#include "common/layers.h"
#include "common/resize.h"
#include "conv/params.h"

namespace edgekit::EDGEKIT_ISA {
namespace {

constexpr int kSpan = 96;  // pixels, so that the input stays in L1 from one panel to the next
constexpr int kBand = 8;   // rows

// The epilogue, for a row of pixels.
struct Finish {
  const float* addend;
  ptrdiff_t addend_stride;
  float* output;
  ptrdiff_t outputs;
  float floor;

  Finish from(int64_t pixel) const {
    return {addend + pixel * addend_stride, addend_stride, output + pixel * outputs, outputs,
            floor};
  }

  template <class V>
  EDGEKIT_INLINE void operator()(int i, int c, V v) const {
    v += load<V>(addend + i * addend_stride + c);
    store(output + i * outputs + c, larger(v, floor - V{}));
  }
};

// Row y of the resized coarse map, plus the bias, in this thread's scratch memory.
const float* resized_row(const ConvParams& p, int64_t image, int y) {
  using V = NarrowFloats;
  const int height = p.out_height / 2;
  const int width = p.out_width / 2;
  const size_t length = size_t(p.out_width) * p.outputs;
  float* row =
      static_cast<float*>(scratch(sizeof(float) * (length + size_t(width + 2) * p.outputs)));
  const float* map = static_cast<const float*>(p.coarse) + image * height * width * p.outputs;
  const float* bias = static_cast<const float*>(p.bias);
  doubled_row<V>(map, height, width, p.outputs, y, row + length,
                 [=](ptrdiff_t i, int c, V v)
                     EDGEKIT_LAMBDA { store(row + i, v + load<V>(bias + c)); });
  return row;
}

Finish finish_of(const ConvParams& p, int64_t image, int y) {
  const int64_t first = (image * p.out_height + y) * p.out_width;
  return {.addend = p.coarse ? resized_row(p, image, y) : static_cast<const float*>(p.bias),
          .addend_stride = p.coarse ? p.outputs : 0,
          .output = static_cast<float*>(p.output) + first * p.outputs,
          .outputs = p.outputs,
          .floor = p.relu ? 0 : -__builtin_inff()};
}

const float* pixel_at(const ConvParams& p, int64_t image, int y, int x) {
  return static_cast<const float*>(p.input) + ((image * p.height + y) * p.width + x) * p.inputs;
}

void pointwise(const ConvParams& p, int threads) {
  const Matrix matrix{p.arithmetic, static_cast<const float*>(p.weights), p.inputs, p.outputs};
  if (!p.coarse) {
    const Finish finish = finish_of(p, 0, 0);
    parallel_runs(int64_t(p.batch) * p.height * p.width, threads, [&](int64_t start, int count) {
      multiply(pixel_at(p, 0, 0, 0) + start * p.inputs, count, matrix, finish.from(start));
    });
    return;
  }
  parallel_for(int64_t(p.batch) * p.height, threads, [&](int64_t row) {
    const int64_t image = row / p.height;
    const int y = row % p.height;
    const Finish finish = finish_of(p, image, y);
    for (int x = 0; x < p.width; x += kSpan)
      multiply(pixel_at(p, image, y, x), smaller(kSpan, p.width - x), matrix, finish.from(x));
  });
}

// `count` pixels of row y from x on, all of whose windows the borders cut alike.
Product windows_in_place(const ConvParams& p, int64_t image, int y, int x, int count) {
  const int top = y * p.stride - p.padding;
  const int left = x * p.stride - p.padding;
  const int y0 = larger(-top, 0), y1 = smaller(p.kernel, p.height - top);
  const int x0 = larger(-left, 0), x1 = smaller(p.kernel, p.width - left);
  const int run = p.kernel * p.inputs;
  const int columns = p.outputs == 1 ? 1 : kPanel;
  return {.input = pixel_at(p, image, top + y0, left + x0),
          .rows = count,
          .row_stride = p.stride * p.inputs,
          .depth = (x1 - x0) * p.inputs,
          .weights = static_cast<const float*>(p.weights) + (y0 * run + x0 * p.inputs) * columns,
          .columns = p.outputs,
          .panel_depth = p.kernel * run,
          .runs = y1 - y0,
          .input_run_stride = ptrdiff_t(p.width) * p.inputs,
          .weight_run_stride = run};
}

// One output would fill one lane of the matrix kernel, so here the lanes are inputs.
void multiply_by_column(const Product p, const Finish finish) {
  using V = NarrowFloats;
  for (int first = 0; first < p.rows; first += kNarrowLanes) {
    const float* windows[kNarrowLanes];
    for (int i = 0; i < kNarrowLanes; ++i)
      windows[i] = p.input + ptrdiff_t(smaller(first + i, p.rows - 1)) * p.row_stride;
    V sums[kNarrowLanes] = {};
    for (int run = 0; run < p.runs; ++run)
      for (int k = 0; k < p.depth; k += kNarrowLanes) {
        const V weights = load<V>(p.weights + run * p.weight_run_stride + k);
        const ptrdiff_t at = run * p.input_run_stride + k;
        EDGEKIT_UNROLL for (int i = 0; i < kNarrowLanes; ++i) {
          sums[i] += weights * load<V>(windows[i] + at);
        }
      }
    const V totals = reduce_each(sums, [](V a, V b) EDGEKIT_LAMBDA { return a + b; });
    const V values = larger(totals + *finish.addend, finish.floor - V{});
    store_some(finish.output + first, values, p.rows - first);
  }
}

void float_row(const ConvParams& p, int64_t image, int y) {
  // The windows of pixels [first, last) lie inside the row.
  const int first = smaller(ceil_div(p.padding, p.stride), p.out_width);
  const int last = larger((p.width + p.padding - p.kernel + p.stride) / p.stride, first);
  const Finish finish = finish_of(p, image, y);
  for (int x = 0, count; x < p.out_width; x += count) {
    count = x >= first && x < last ? smaller(kSpan, last - x) : 1;
    const Product product = windows_in_place(p, image, y, x, count);
    if (p.outputs == 1)
      multiply_by_column(product, finish.from(x));
    else
      multiply(product, finish.from(x));
  }
}

// Rounds `rows` rows from `top` on, with the padding, into lines of `line` words.
Grid round_rows(const ConvParams& p, int64_t image, int top, int rows, ptrdiff_t line, float* out) {
  const int first = larger(top, 0);
  const int last = smaller(top + rows, p.height);
  const int64_t length = int64_t(p.width) * p.inputs;
  Grid grid{0, 1};
  if (p.arithmetic == Arithmetic::kInt8)
    grid = grid_of(pixel_at(p, image, first, 0), (last - first) * length);
  const int zero = int(0.5f - grid.low / grid.step);
  __builtin_memset(out, zero, sizeof(float) * rows * line);
  out += p.padding * words_of(p.arithmetic, p.inputs);
  for (int y = first; y < last; ++y)
    narrow_values(p.arithmetic, pixel_at(p, image, y, 0), length, grid, out + (y - top) * line);
  return grid;
}

void narrow_band(const ConvParams& p, int64_t image, int first_row) {
  const int out_rows = smaller(kBand, p.out_height - first_row);
  const int rows = (out_rows - 1) * p.stride + p.kernel;
  const int pixel = words_of(p.arithmetic, p.inputs);
  const ptrdiff_t line = ptrdiff_t(p.width + 2 * p.padding) * pixel;
  const size_t size = rows * line + kSpareRows * p.stride * pixel;
  float* band = static_cast<float*>(scratch(sizeof(float) * size, Scratch::kOperand));
  const Grid grid = round_rows(p, image, first_row * p.stride - p.padding, rows, line, band);

  Product product{.row_stride = p.stride * pixel,
                  .depth = p.kernel * pixel,
                  .weights = static_cast<const float*>(p.weights),
                  .columns = p.outputs,
                  .panel_depth = panel_rows(p.arithmetic, p.kernel * p.kernel * p.inputs),
                  .runs = p.kernel,
                  .input_run_stride = line,
                  .weight_run_stride = p.kernel * pixel,
                  .grids = &grid};
  for (int y = 0; y < out_rows; ++y) {
    const Finish finish = finish_of(p, image, first_row + y);
    for (int x = 0; x < p.out_width; x += kSpan) {
      product.input = band + y * p.stride * line + ptrdiff_t(x) * product.row_stride;
      product.rows = smaller(kSpan, p.out_width - x);
      multiply(p.arithmetic, product, finish.from(x));
    }
  }
}

}  // namespace

void conv(const ConvParams& p, int threads) {
  if (p.kernel == 1 && p.stride == 1 && p.padding == 0 && p.outputs > 1)
    return pointwise(p, threads);
  if (p.arithmetic == Arithmetic::kFloat32)
    return parallel_for(int64_t(p.batch) * p.out_height, threads,
                        [&](int64_t row) { float_row(p, row / p.out_height, row % p.out_height); });
  const int bands = ceil_div(p.out_height, kBand);
  parallel_for(int64_t(p.batch) * bands, threads,
               [&](int64_t band) { narrow_band(p, band / bands, band % bands * kBand); });
}

}  // namespace edgekit::EDGEKIT_ISA
