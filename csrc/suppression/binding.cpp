#include "common/binding.h"

#include "suppression/climb.h"
#include "suppression/params.h"

namespace edgekit {

EDGEKIT_ENUM(NmsProtocol, kThin, kCrests, kBsds)
EDGEKIT_KERNEL(edge_nms, EdgeNmsParams, input, output, terrain, batch, height, width, protocol);
EDGEKIT_CONSTANT(NMS_CLIMB_STEPS, kClimbSteps);
EDGEKIT_CONSTANT(NMS_CLIMB_RATIO, kClimbRatio);
EDGEKIT_CONSTANT(NMS_CLIMB_FLOOR, kClimbFloor);
EDGEKIT_CONSTANT(NMS_SADDLE_DROP, kSaddleDrop);

}  // namespace edgekit
