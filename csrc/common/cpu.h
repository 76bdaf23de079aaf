// The CPU kernels. Each `cpu.cpp` is compiled once for each instruction set, into the namespace
// EDGEKIT_ISA, and `table.cpp` lists that namespace's entry points.
#pragma once

#include <string>
#include <vector>

#include "attention/params.h"
#include "combine/params.h"
#include "conv/params.h"
#include "edge_nms/params.h"
#include "halfdisc/params.h"
#include "meta_block/params.h"
#include "nearest/params.h"
#include "pixelwise/params.h"
#include "winograd/params.h"

namespace edgekit {

// clang-format off
#define EDGEKIT_CPU_KERNELS(X)       \
  X(attention, AttentionParams)      \
  X(channel_norm, ChannelNormParams) \
  X(combine, CombineParams)          \
  X(conv, ConvParams)                \
  X(edge_nms, EdgeNmsParams)         \
  X(halfdisc, HalfdiscParams)        \
  X(meta_block, MetaBlockParams)     \
  X(nearest, NearestParams)          \
  X(prepare, PrepareParams)          \
  X(sharpen, SharpenParams)          \
  X(winograd, WinogradParams)
// clang-format on

struct CpuKernels {
#define EDGEKIT_FIELD(name, Params) void (*name)(const Params&, int threads);
  EDGEKIT_CPU_KERNELS(EDGEKIT_FIELD)
#undef EDGEKIT_FIELD
};

// The instruction sets that both this build and this processor have, the best first.
std::vector<std::string> instruction_sets();

// Whether the processor multiplies bfloat16 matrices faster than float32 ones.
bool has_bfloat16();

const CpuKernels& cpu_kernels(const std::string& instruction_set);

}  // namespace edgekit
