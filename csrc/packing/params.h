#pragma once

#include "common/matrix.h"

namespace edgekit {

// Rounds a matrix that lies in panels of floats.
struct NarrowMatrixParams {
  float* panels;  // overwritten
  float* output;  // of `matrix_size` words
  int depth, columns;
  Arithmetic arithmetic;
  bool linear;  // each row of the other operand lies in one piece, so it can be spread
};

}  // namespace edgekit
