#include "common/binding.h"

#include "pyramid/params.h"

namespace edgekit {

EDGEKIT_KERNEL(halve, HalveParams, pixels, output, batch, height, width, bytes);
EDGEKIT_KERNEL(roughness, RoughnessParams, pixels, output, batch, height, width, bytes);
EDGEKIT_KERNEL(join, JoinParams, coarse, fine, sharpness, output, batch, height, width,
               coarse_height, coarse_width, step_y, step_x, weight, reach);
EDGEKIT_CONSTANT(CELL, kCell);
EDGEKIT_CONSTANT(JOIN_FLOOR, kFloor);
EDGEKIT_CONSTANT(JOIN_REST, kRest);
EDGEKIT_CONSTANT(JOIN_PULL, kPull);
EDGEKIT_CONSTANT(JOIN_NEAR, kNear);
EDGEKIT_CONSTANT(JOIN_FAR, kFar);
EDGEKIT_CONSTANT(JOIN_LEAST_CURVATURE, kLeastCurvature);
EDGEKIT_CONSTANT(JOIN_ALONG, kAlong);
EDGEKIT_CONSTANT(JOIN_HOLLOW, kHollow);
EDGEKIT_CONSTANT(JOIN_GAIN, kGain);
EDGEKIT_CONSTANT(JOIN_UNSUPPORTED, kUnsupported);
EDGEKIT_CONSTANT(JOIN_SUPPORT, kSupport);
EDGEKIT_CONSTANT(JOIN_SOFT_TRUST, kSoftTrust);

}  // namespace edgekit
