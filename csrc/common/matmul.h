// The matrix micro-kernel under the meta block and the convolution: pixels × weights, with a tile
// of sums in registers and the caller's epilogue applied before anything is stored.
//
// Weights lie in panels of 16 columns, [column / 16][k][column % 16], so that a tile reads them in
// order. The number of columns is a multiple of 8.
#pragma once

#include "common/simd.h"

namespace edgekit::EDGEKIT_ISA {

constexpr int kPanel = 16;

// A row of the left operand is `runs` runs of `depth` floats: a convolution has one a kernel row.
struct Product {
  const float* input;
  int rows, row_stride, depth;
  const float* weights;
  int columns, panel_depth;
  int runs = 1;
  ptrdiff_t input_run_stride = 0;
  int weight_run_stride = 0;
};

template <class V, int Rows, int Vectors, class Epilogue>
EDGEKIT_INLINE void multiply_tile(const Product& p, int row, int column, const Epilogue& epilogue) {
  constexpr int lanes = kLanesOf<V>;
  const ptrdiff_t panel = ptrdiff_t(p.panel_depth) * kPanel, stride = p.row_stride;
  V sums[Rows][Vectors] = {};
  for (int run = 0; run < p.runs; ++run) {
    const float* input = p.input + row * stride + run * p.input_run_stride;
    const float* weights =
        p.weights + column / kPanel * panel + column % kPanel + run * p.weight_run_stride * kPanel;
    _Pragma("GCC unroll 2") for (int k = 0; k < p.depth; ++k, weights += kPanel) {
      V w[Vectors];
      EDGEKIT_UNROLL for (int j = 0; j < Vectors; ++j) {
        w[j] = load<V>(weights + j * lanes / kPanel * panel + j * lanes % kPanel);
      }
      EDGEKIT_UNROLL for (int i = 0; i < Rows; ++i) {
        EDGEKIT_UNROLL for (int j = 0; j < Vectors; ++j) sums[i][j] += input[i * stride + k] * w[j];
      }
    }
  }
  EDGEKIT_UNROLL for (int i = 0; i < Rows; ++i) {
    EDGEKIT_UNROLL for (int j = 0; j < Vectors; ++j)
        epilogue(row + i, column + j * lanes, sums[i][j]);
  }
}

// Does as many columns from `column` on as this tile's width divides, and returns the next one.
// The arguments are copies, which the compiler knows that no store can change.
template <class V, int Rows, int Vectors, class Epilogue>
__attribute__((noinline)) int multiply_columns(const Product p, int column,
                                               const Epilogue epilogue) {
  constexpr int width = Vectors * kLanesOf<V>;
  for (; column + width <= p.columns; column += width) {
    int row = 0;
    for (; row + Rows <= p.rows; row += Rows)
      multiply_tile<V, Rows, Vectors>(p, row, column, epilogue);
    with_constant<Rows - 1>(p.rows - row, [&](auto rest) EDGEKIT_LAMBDA {
      multiply_tile<V, rest.value, Vectors>(p, row, column, epilogue);
    });
  }
  return column;
}

// Calls `epilogue(row, column, sums)` for each vector of the product.
template <class Epilogue>
void multiply(const Product& p, const Epilogue& epilogue) {
  if constexpr (kLanes == 16) {
    int column = multiply_columns<Floats, 8, 2>(p, 0, epilogue);
    column = multiply_columns<Floats, 8, 1>(p, column, epilogue);
    multiply_columns<NarrowFloats, 8, 1>(p, column, epilogue);
  } else if constexpr (kLanes == 8) {
    multiply_columns<Floats, 8, 1>(p, multiply_columns<Floats, 6, 2>(p, 0, epilogue), epilogue);
  } else {
    int column = 0;
#ifdef __aarch64__  // It has 32 registers.
    column = multiply_columns<Floats, 6, 4>(p, 0, epilogue);
#endif
    multiply_columns<Floats, 6, 2>(p, column, epilogue);
  }
}

}  // namespace edgekit::EDGEKIT_ISA
