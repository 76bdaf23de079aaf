// Rounding the two operands of a product to a narrow arithmetic. `packing/cpu.cpp` defines these.
#pragma once

#include "common/matmul.h"

namespace edgekit::EDGEKIT_ISA {

struct Matrix {
  Arithmetic arithmetic;
  const float* panels;
  int depth, columns;
  bool spread = spreads(arithmetic, depth);
};

// Rounds one panel of floats, [depth][16], which it may overwrite.
void narrow_panel(Arithmetic, float* panel, int depth, bool spread, float* out);

// The grid that spans these values, and has a point at 0. `count` is a multiple of 8.
Grid grid_of(const float* values, int64_t count);

// Rounds values to words; in int8, to the points of `grid`. `count` is a multiple of 8.
void narrow_values(Arithmetic, const float* values, int64_t count, Grid grid, float* out);

// The product of some rows with a matrix. In a narrow arithmetic it reads a rounded copy of them,
// each on its own grid, which is valid until this thread makes another.
Product product_of(const float* input, int rows, int row_stride, const Matrix&);

// Calls `epilogue(row, column, sums)` for each vector of input × matrix.
template <class Epilogue>
void multiply(const float* input, int rows, const Matrix& matrix, const Epilogue& epilogue) {
  multiply(matrix.arithmetic, product_of(input, rows, matrix.depth, matrix), epilogue);
}

}  // namespace edgekit::EDGEKIT_ISA
