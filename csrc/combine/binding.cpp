#include "common/binding.h"

#include "combine/params.h"

namespace edgekit {

EDGEKIT_KERNEL(combine, CombineParams, derivatives, steering, cues, coarse, first, first_bias,
               second, second_bias, output, batch, height, width, orientations, basis, filters,
               cue_count, handed, hidden, outputs);
EDGEKIT_CONSTANT(COMBINE_ORIENTATIONS, kCombineOrientations);
EDGEKIT_CONSTANT(COMBINE_BASIS, kCombineBasis);
EDGEKIT_CONSTANT(COMBINE_OUTPUTS, kCombineOutputs);
EDGEKIT_CONSTANT(COMBINE_HIDDEN, kCombineHidden);
EDGEKIT_CONSTANT(COMBINE_INPUTS, kCombineInputs);

}  // namespace edgekit
