// output = relu(convolution(input) + bias + coarse, resized bilinearly to twice its size)
//
// For the narrow layers near full resolution, which are bound by memory: the sum and the ReLU
// happen in registers, and nothing is reordered. With channels last, a kernel row covers one
// contiguous run of the input, so an output row is a matrix product that reads the input in place.
// At the borders the runs are cut short in place of padding.
#include "common/matmul.h"
#include "common/resize.h"
#include "common/threads.h"
#include "conv/params.h"

namespace edgekit::EDGEKIT_ISA {
namespace {

// Row y of the resized coarse map, plus the bias, in this thread's scratch memory.
const float* resized_row(const ConvParams& p, int64_t image, int y) {
  using V = NarrowFloats;
  const int height = p.out_height / 2, width = p.out_width / 2;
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

// `count` pixels of row y from x on, all of whose windows the borders cut alike.
void pixels(const ConvParams& p, int64_t image, int y, int x, int count, const float* resized) {
  const int top = y * p.stride_y - p.padding, left = x * p.stride_x - p.padding;
  const int y0 = larger(-top, 0), y1 = smaller(p.kernel_y, p.height - top);
  const int x0 = larger(-left, 0), x1 = smaller(p.kernel_x, p.width - left);
  const int run = p.kernel_x * p.inputs;
  const Product product{
      .input = static_cast<const float*>(p.input) +
               ((image * p.height + top + y0) * p.width + left + x0) * p.inputs,
      .rows = count,
      .row_stride = p.stride_x * p.inputs,
      .depth = (x1 - x0) * p.inputs,
      .weights = static_cast<const float*>(p.weights) + (y0 * run + x0 * p.inputs) * kPanel,
      .columns = p.outputs,
      .panel_depth = p.kernel_y * run,
      .runs = y1 - y0,
      .input_run_stride = ptrdiff_t(p.width) * p.inputs,
      .weight_run_stride = run};
  const ptrdiff_t outputs = p.outputs;
  const ptrdiff_t addend_stride = resized ? outputs : 0;
  const float* addend = resized ? resized + x * outputs : static_cast<const float*>(p.bias);
  const float floor = p.relu ? 0 : -__builtin_inff();
  float* output =
      static_cast<float*>(p.output) + ((image * p.out_height + y) * p.out_width + x) * outputs;
  multiply(product, [=]<class V>(int i, int c, V v) EDGEKIT_LAMBDA {
    v += load<V>(addend + i * addend_stride + c);
    store(output + i * outputs + c, larger(v, floor - V{}));
  });
}

}  // namespace

void conv(const ConvParams& p, int threads) {
  // The windows of pixels [first, last) lie inside the row.
  const int first = smaller(ceil_div(p.padding, p.stride_x), p.out_width);
  const int last = larger((p.width + p.padding - p.kernel_x + p.stride_x) / p.stride_x, first);
  constexpr int kSpan = 96;  // So that the input stays in L1 from one panel to the next.
  parallel_for(int64_t(p.batch) * p.out_height, threads, [&](int64_t row) {
    const int64_t image = row / p.out_height;
    const int y = row % p.out_height;
    const float* resized = p.coarse ? resized_row(p, image, y) : nullptr;
    for (int x = 0, count; x < p.out_width; x += count) {
      count = x >= first && x < last ? smaller(kSpan, last - x) : 1;
      pixels(p, image, y, x, count, resized);
    }
  });
}

}  // namespace edgekit::EDGEKIT_ISA
