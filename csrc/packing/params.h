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

// Has each thread multiply operands that stay in its L1 cache, to measure the peak rate.
struct PeakParams {
  int rounds;  // of kPeakRows × kPeakDepth × kPeakColumns multiply-adds
  Arithmetic arithmetic;
};

constexpr int kPeakRows = 24, kPeakDepth = 128, kPeakColumns = 32;  // the depth is in words

}  // namespace edgekit
