#include "common/binding.h"

#include "nearest/params.h"

namespace edgekit {

EDGEKIT_KERNEL(nearest, NearestParams, points, centres, labels, count, dimensions, clusters);
EDGEKIT_CONSTANT(MAX_DIMENSIONS, kMaxDimensions);

}  // namespace edgekit
