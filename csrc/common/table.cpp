#include "common/cpu.h"

namespace edgekit::EDGEKIT_ISA {

#define EDGEKIT_DECLARE(name, Params) void name(const Params&, int threads);
EDGEKIT_CPU_KERNELS(EDGEKIT_DECLARE)

#define EDGEKIT_ENTRY(name, Params) name,
extern const CpuKernels kKernels{EDGEKIT_CPU_KERNELS(EDGEKIT_ENTRY)};

}  // namespace edgekit::EDGEKIT_ISA
