#include "common/binding.h"

#include "hysteresis/hysteresis.h"

namespace edgekit {

EDGEKIT_FUNCTION(hysteresis, edges, height, width, low);

}  // namespace edgekit
