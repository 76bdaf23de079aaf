#include "common/binding.h"

#include "suppression/params.h"

namespace edgekit {

EDGEKIT_KERNEL(edge_nms, EdgeNmsParams, input, output, batch, height, width, bsds);

}  // namespace edgekit
