#include "common/binding.h"

#include "packing/params.h"

namespace edgekit {

EDGEKIT_CPU_KERNEL(narrow_matrix, NarrowMatrixParams, panels, output, depth, columns, arithmetic,
                   linear);
EDGEKIT_CPU_KERNEL(peak_products, PeakParams, rounds, arithmetic);
EDGEKIT_CONSTANT(PEAK_WORDS, kPeakRows * kPeakDepth * kPeakColumns);
EDGEKIT_FUNCTION(matrix_size, arithmetic, depth, columns);

}  // namespace edgekit
