#include "common/binding.h"

#include "planes/params.h"

namespace edgekit {

EDGEKIT_KERNEL(shrink, ShrinkParams, input, output, planes, height, width);
EDGEKIT_KERNEL(strongest, StrongestParams, logits, output, batch, planes, padded_height,
               padded_width, height, width);

}  // namespace edgekit
