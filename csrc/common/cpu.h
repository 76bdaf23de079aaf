// The CPU kernels. Each `cpu.cpp` is compiled once for each instruction set, into the namespace
// EDGEKIT_ISA, and `table.cpp` lists that namespace's entry points.
#pragma once

#include <string>
#include <vector>

#include "attention/params.h"
#include "combine/params.h"
#include "conv/params.h"
#include "conv_norm/params.h"
#include "edge_nms/params.h"
#include "halfdisc/params.h"
#include "meta_block/params.h"
#include "nearest/params.h"

namespace edgekit {

struct CpuKernels {
  void (*attention)(const AttentionParams&, int threads);
  void (*combine)(const CombineParams&, int threads);
  void (*conv)(const ConvParams&, int threads);
  void (*conv_norm)(const ConvNormParams&, int threads);
  void (*edge_nms)(const EdgeNmsParams&, int threads);
  void (*halfdisc)(const HalfdiscParams&, int threads);
  void (*meta_block)(const MetaBlockParams&, int threads);
  void (*nearest)(const NearestParams&, int threads);
};

// The instruction sets that both this build and this processor have, the best first.
std::vector<std::string> instruction_sets();

// Whether the processor multiplies bfloat16 matrices faster than float32 ones.
bool has_bfloat16();

const CpuKernels& cpu_kernels(const std::string& instruction_set);

}  // namespace edgekit
