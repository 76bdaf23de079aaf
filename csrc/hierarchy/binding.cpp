#include "common/binding.h"

#include "hierarchy/hierarchy.h"

namespace edgekit {

EDGEKIT_HOST_KERNEL(watershed, WatershedParams, terrain, basins, height, width, stop);
EDGEKIT_HOST_KERNEL(average_linkage, LinkageParams, edges, basins, height, width, count, pairs,
                    strengths, areas, contour_map, stop);

}  // namespace edgekit
