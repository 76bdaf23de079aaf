#include "common/binding.h"

#include "matching/benchmark.h"

namespace edgekit {

EDGEKIT_CPU_KERNEL(count_matches, CountParams, levels, truths, counts, people, height, width,
                   thresholds, radius, stop);
EDGEKIT_CPU_KERNEL(match, MatchParams, predicted, truth, pairs, height, width, radius, stop);
EDGEKIT_FUNCTION(thin, map, height, width, stop);

}  // namespace edgekit
