#include "common/binding.h"

#include "halfdisc/params.h"

namespace edgekit {

EDGEKIT_ENUM(Reduction, kNone, kMean, kMax)
EDGEKIT_KERNEL(halfdisc, HalfdiscParams, labels, wedges, output, batch, height, width, bins,
               orientations, radii, radius, reach, reduction);
EDGEKIT_CONSTANT(MAX_RADIUS, kMaxRadius);
EDGEKIT_CONSTANT(MAX_RADII, kMaxRadii);
EDGEKIT_CONSTANT(MAX_ORIENTATIONS, kMaxOrientations);

}  // namespace edgekit
