#include "common/binding.h"

#include "matching/benchmark.h"

namespace edgekit {

EDGEKIT_HOST_KERNEL(count_matches, CountParams, levels, truths, counts, people, height, width,
                    thresholds, radius);
EDGEKIT_FUNCTION(match, predicted, truth, height, width, radius);
EDGEKIT_FUNCTION(thin, map, height, width);

}  // namespace edgekit
