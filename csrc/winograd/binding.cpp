#include "common/binding.h"

#include "winograd/params.h"

namespace edgekit {

EDGEKIT_ENUM(Norm, kBias, kInstance)
EDGEKIT_CPU_KERNEL(winograd, WinogradParams, fine, coarse, weights, bias, output, sums, batch,
                   height, width, channels, coarse_height, coarse_width, coarse_channels, outputs,
                   norm);

}  // namespace edgekit
