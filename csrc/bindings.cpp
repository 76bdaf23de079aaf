// The extension `_edgekit`. It takes addresses, shapes and a stream, and trusts `edgekit.ops` to
// have checked them. It does not link libtorch.
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <algorithm>
#include <array>
#include <tuple>

#include "common/cpu.h"
#include "common/device.h"
#include "decoder/params.h"
#include "hysteresis/hysteresis.h"
#include "matching/benchmark.h"

namespace py = pybind11;
using namespace edgekit;

namespace {

using Address = uintptr_t;
template <size_t N>
using Ints = std::array<int, N>;
// ("cuda", device, stream), or (instruction set, threads, 0).
using Target = std::tuple<std::string, int, Address>;

template <class T>
T* at(Address address) {
  return reinterpret_cast<T*>(address);
}

#ifdef EDGEKIT_WITH_CUDA
#define EDGEKIT_CUDA_KERNEL(name) name
#else
#define EDGEKIT_CUDA_KERNEL(name) nullptr
#endif

template <class Params>
using CudaKernel = std::type_identity_t<void (*)(const Params&, int, void*)>;

template <class Params>
void run_cuda(const Target& target, const Params& params, CudaKernel<Params> cuda) {
  if (!cuda) throw std::invalid_argument("there is no CUDA kernel for this op");
  cuda(params, std::get<1>(target), at<void>(std::get<2>(target)));
}

template <class Params>
void run(const Target& target, const Params& params, void (*CpuKernels::*cpu)(const Params&, int),
         CudaKernel<Params> cuda = nullptr) {
  const std::string& name = std::get<0>(target);
  if (name == "cuda") return run_cuda(target, params, cuda);
  (cpu_kernels(name).*cpu)(params, std::get<1>(target));
}

void bind_attention(const Target& target, Address input, Address output, Address workspace,
                    Address weights, Ints<4> shape, int hidden, int blocks, int head, int pool,
                    bool gelu) {
  run(target,
      AttentionParams{at<float>(input), at<float>(output), at<float>(workspace), at<float>(weights),
                      shape[0], shape[1], shape[2], shape[3], hidden, blocks, head, pool, gelu},
      &CpuKernels::attention);
}

void bind_combine(const Target& target, std::array<Address, 8> in, Address output, Ints<4> shape,
                  Ints<6> sizes) {
  run(target,
      CombineParams{at<float>(in[0]), at<float>(in[1]), at<float>(in[2]), at<float>(in[3]),
                    at<float>(in[4]), at<float>(in[5]), at<float>(in[6]), at<float>(in[7]),
                    at<float>(output), shape[0], shape[1], shape[2], shape[3], sizes[0], sizes[1],
                    sizes[2], sizes[3], sizes[4], sizes[5]},
      &CpuKernels::combine);
}

void bind_conv(const Target& target, Address input, Address weights, Address bias, Address coarse,
               Address output, Ints<4> shape, Ints<3> out_shape, Ints<2> kernel, Ints<2> stride,
               int padding, bool relu) {
  run(target,
      ConvParams{at<float>(input), at<float>(weights), at<float>(bias), at<float>(coarse),
                 at<float>(output), shape[0], shape[1], shape[2], shape[3], out_shape[0],
                 out_shape[1], out_shape[2], kernel[0], kernel[1], stride[0], stride[1], padding,
                 relu},
      &CpuKernels::conv);
}

void bind_winograd(const Target& target, Address fine, Address coarse, Address weights,
                   Address bias, Address output, Address sums, Ints<4> shape, Ints<3> coarse_shape,
                   int outputs) {
  run(target,
      WinogradParams{at<float>(fine), at<float>(coarse), at<float>(weights), at<float>(bias),
                     at<float>(output), at<double>(sums), shape[0], shape[1], shape[2], shape[3],
                     coarse_shape[0], coarse_shape[1], coarse_shape[2], outputs},
      &CpuKernels::winograd);
}

void bind_merge(const Target& target, Address fine, Address coarse, Address bias, Address output,
                Ints<4> shape, Ints<3> coarse_shape, bool relu, int precision) {
  run_cuda(target,
           MergeParams{at<void>(fine), at<void>(coarse), at<void>(bias), at<void>(output), shape[0],
                       shape[1], shape[2], shape[3], coarse_shape[0], coarse_shape[1],
                       coarse_shape[2], relu, Precision(precision)},
           EDGEKIT_CUDA_KERNEL(merge_cuda));
}

void bind_instance_norm(const Target& target, Address input, Address output, Address moments,
                        int64_t pixels, int batch, int channels, int precision) {
  run_cuda(target,
           InstanceNormParams{at<void>(input), at<void>(output), at<float>(moments), pixels, batch,
                              channels, Precision(precision)},
           EDGEKIT_CUDA_KERNEL(instance_norm_cuda));
}

void bind_edge_nms(const Target& target, Address input, Address output, Ints<3> shape, bool bsds) {
  run(target,
      EdgeNmsParams{at<float>(input), at<float>(output), shape[0], shape[1], shape[2], bsds},
      &CpuKernels::edge_nms, EDGEKIT_CUDA_KERNEL(edge_nms_cuda));
}

void bind_halfdisc(const Target& target, Address labels, Address wedges, Address output,
                   Ints<3> shape, int bins, const std::vector<int>& radii, int orientations,
                   int reduction) {
  if (radii.empty() || radii.size() > kMaxRadii) throw std::invalid_argument("the number of radii");
  HalfdiscParams params{at<uint8_t>(labels),
                        at<uint8_t>(wedges),
                        at<float>(output),
                        shape[0],
                        shape[1],
                        shape[2],
                        bins,
                        orientations,
                        int(radii.size()),
                        {},
                        *std::max_element(radii.begin(), radii.end()),
                        Reduction(reduction)};
  std::copy(radii.begin(), radii.end(), params.radius);
  run(target, params, &CpuKernels::halfdisc, EDGEKIT_CUDA_KERNEL(halfdisc_cuda));
}

void bind_meta_block(const Target& target, Address input, Address output, Address workspace,
                     Address matrices, Address filters, Ints<4> shape, int hidden, int blocks,
                     int precision) {
  run(target,
      MetaBlockParams{at<void>(input), at<void>(output), at<void>(workspace), at<void>(matrices),
                      at<float>(filters), shape[0], shape[1], shape[2], shape[3], hidden, blocks,
                      Precision(precision)},
      &CpuKernels::meta_block, EDGEKIT_CUDA_KERNEL(meta_block_cuda));
}

void bind_nearest(const Target& target, Address points, Address centres, Address labels,
                  int64_t count, int dimensions, int clusters) {
  run(target,
      NearestParams{at<float>(points), at<float>(centres), at<uint8_t>(labels), count, dimensions,
                    clusters},
      &CpuKernels::nearest);
}

void bind_prepare(const Target& target, Address pixels, Address rows, Address columns,
                  Address output, std::array<int64_t, 4> strides, Ints<3> shape, bool bytes,
                  std::array<float, 3> scale, std::array<float, 3> shift) {
  run(target,
      PrepareParams{at<void>(pixels),
                    at<int>(rows),
                    at<int>(columns),
                    at<float>(output),
                    {strides[0], strides[1], strides[2], strides[3]},
                    shape[0],
                    shape[1],
                    shape[2],
                    bytes,
                    {scale[0], scale[1], scale[2]},
                    {shift[0], shift[1], shift[2]}},
      &CpuKernels::prepare);
}

void bind_channel_norm(const Target& target, Address input, Address gain, Address output,
                       int64_t count, int channels) {
  run(target,
      ChannelNormParams{at<float>(input), at<float>(gain), at<float>(output), count, channels},
      &CpuKernels::channel_norm);
}

void bind_sharpen(const Target& target, Address logits, Address output,
                  std::array<int64_t, 2> strides, Ints<3> shape, int power) {
  run(target,
      SharpenParams{at<float>(logits), at<float>(output), strides[0], strides[1], shape[0],
                    shape[1], shape[2], power},
      &CpuKernels::sharpen);
}

void bind_count_matches(Address levels, Address truths, Address counts, Ints<3> shape,
                        int thresholds, double radius) {
  count_matches({at<uint16_t>(levels), at<uint8_t>(truths), at<int64_t>(counts), shape[0], shape[1],
                 shape[2], thresholds, radius});
}

auto bind_match(Address predicted, Address truth, Ints<2> shape, double radius) {
  return match(at<uint8_t>(predicted), at<uint8_t>(truth), shape[0], shape[1], radius);
}

void bind_thin(Address map, Ints<2> shape) { thin(at<uint8_t>(map), shape[0], shape[1]); }

void bind_hysteresis(Address edges, Ints<2> shape, float low) {
  hysteresis(at<float>(edges), shape[0], shape[1], low);
}

std::tuple<std::string, bool, int> bind_device_status([[maybe_unused]] int device) {
#ifdef EDGEKIT_WITH_CUDA
  const DeviceStatus status = device_status(device);
  return {status.problem, status.tensor_cores, status.shared_bytes};
#else
  return {"edgekit was built without CUDA", false, 0};
#endif
}

}  // namespace

PYBIND11_MODULE(_edgekit, module) {
  const py::call_guard<py::gil_scoped_release> released;
  module.def("attention", bind_attention, released);
  module.def("combine", bind_combine, released);
  module.def("conv", bind_conv, released);
  module.def("winograd", bind_winograd, released);
  module.def("merge", bind_merge, released);
  module.def("instance_norm", bind_instance_norm, released);
  module.def("edge_nms", bind_edge_nms, released);
  module.def("halfdisc", bind_halfdisc, released);
  module.def("meta_block", bind_meta_block, released);
  module.def("nearest", bind_nearest, released);
  module.def("prepare", bind_prepare, released);
  module.def("channel_norm", bind_channel_norm, released);
  module.def("sharpen", bind_sharpen, released);
  module.def("count_matches", bind_count_matches, released);
  module.def("match", bind_match, released);
  module.def("thin", bind_thin, released);
  module.def("hysteresis", bind_hysteresis, released);

  module.def("attention_workspace", attention_workspace);
  module.def("expanded_size", expanded_size);
#ifdef EDGEKIT_WITH_CUDA
  module.def("meta_block_shared_bytes", meta_block_shared_bytes);
#endif
  module.def("instruction_sets", instruction_sets);
  module.def("has_bfloat16", has_bfloat16);
  module.def("device_status", bind_device_status);
  module.attr("MAX_RADIUS") = kMaxRadius;
  module.attr("MAX_RADII") = kMaxRadii;
  module.attr("MAX_ORIENTATIONS") = kMaxOrientations;
  module.attr("MAX_DIMENSIONS") = kMaxDimensions;
  module.attr("DECODER_CHANNELS") = kDecoderChannels;
  module.attr("SLABS") = kSlabs;
  module.attr("BUILD") = EDGEKIT_BUILD;
}
