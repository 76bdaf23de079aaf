#include "common/binding.h"

#include "correlate/params.h"

namespace edgekit {

EDGEKIT_KERNEL(correlate, CorrelateParams, input, taps, sources, output, batch, planes, height,
               width, filters, side);
EDGEKIT_CONSTANT(MAX_CPU_FILTER_SIDE, kMaxCpuFilterSide);
EDGEKIT_CONSTANT(MAX_FILTER_SIDE, kMaxFilterSide);

}  // namespace edgekit
