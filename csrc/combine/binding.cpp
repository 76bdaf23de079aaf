#include "common/binding.h"

#include "combine/params.h"

namespace edgekit {

EDGEKIT_CPU_KERNEL(combine, CombineParams, derivatives, steering, cues, coarse, first, first_bias,
                   second, second_bias, output, batch, height, width, orientations, basis, filters,
                   cue_count, handed, hidden, outputs);

}  // namespace edgekit
