// The matrix micro-kernel under the meta blocks and the convolutions: pixels × weights, with a tile
// of sums in registers and the caller's epilogue applied before anything is stored.
//
// The arithmetic is its parameter. The weights lie as `matrix.h` says, and the number of columns is
// a multiple of 8.
#pragma once

#include "common/arithmetic.h"

namespace edgekit::EDGEKIT_ISA {

// An int8 input i stands for low + i · step.
struct Grid {
  float low, step;
};

// A row of the left operand is `runs` runs of `depth` words: a convolution has one a kernel row.
struct Product {
  const float* input;
  int rows, row_stride, depth;
  const float* weights;
  int columns, panel_depth;
  int runs = 1;
  ptrdiff_t input_run_stride = 0;
  int weight_run_stride = 0;
  const Grid* grids = nullptr;  // in int8
  int grid_stride = 0;          // 1 if each row has its own
};

// The narrow forms compute whole tiles, so their input needs this many readable rows past its end.
constexpr int kSpareRows = 8;

template <class Math, class V, int Rows, int Vectors, class Epilogue>
EDGEKIT_INLINE void multiply_tile(const Product& p, int row, int column, const Epilogue& epilogue) {
  constexpr int lanes = kLanesOf<V>;
  const ptrdiff_t panel = ptrdiff_t(p.panel_depth) * kPanel;
  constexpr bool transposed = std::is_same_v<Math, Transposed>;
  const ptrdiff_t stride = transposed ? 1 : p.row_stride;
  const ptrdiff_t depth_stride = transposed ? p.row_stride : 1;
  const float* const top = p.weights + column / kPanel * panel + column % kPanel;
  const auto vector_at = [&](const float* weights, int j) EDGEKIT_LAMBDA {
    return load<V>(weights + j * lanes / kPanel * panel + j * lanes % kPanel);
  };

  typename Math::template Sum<V> sums[Rows][Vectors] = {};
  for (int run = 0; run < p.runs; ++run) {
    const float* input = p.input + row * stride + run * p.input_run_stride;
    const float* weights = top + run * p.weight_run_stride * kPanel;
    _Pragma("GCC unroll 2") for (int k = 0; k < p.depth; k += Math::kStep) {
      V w[Vectors][Math::kStep];
      EDGEKIT_UNROLL for (int j = 0; j < Vectors; ++j) {
        EDGEKIT_UNROLL for (int s = 0; s < Math::kStep; ++s) {
          w[j][s] = vector_at(weights + s * kPanel, j);
        }
      }
      weights += Math::kStep * kPanel;
      EDGEKIT_UNROLL for (int i = 0; i < Rows; ++i) {
        EDGEKIT_UNROLL for (int j = 0; j < Vectors; ++j) {
          sums[i][j] = Math::add(sums[i][j], input + i * stride + k * depth_stride, w[j]);
        }
      }
    }
  }

  EDGEKIT_UNROLL for (int i = 0; i < Rows; ++i) {
    if (Math::kArithmetic != Arithmetic::kFloat32 && row + i >= p.rows) break;
    EDGEKIT_UNROLL for (int j = 0; j < Vectors; ++j) {
      V value = __builtin_convertvector(sums[i][j], V);
      if constexpr (Math::kArithmetic == Arithmetic::kInt8) {
        const Grid grid = p.grids[(row + i) * p.grid_stride];
        const V steps = vector_at(top + panel - 2 * kPanel, j);
        const V totals = vector_at(top + panel - kPanel, j);
        value = steps * (grid.step * value + grid.low * totals);
      }
      epilogue(row + i, column + j * lanes, value);
    }
  }
}

// Does as many columns from `column` on as this tile's width divides, and returns the next one.
// The arguments are copies, which the compiler knows that no store can change.
template <class Math, class V, int Rows, int Vectors, class Epilogue>
__attribute__((noinline)) int multiply_columns(const Product p, int column,
                                               const Epilogue epilogue) {
  constexpr int width = Vectors * kLanesOf<V>;
  constexpr bool whole_tiles = Math::kArithmetic != Arithmetic::kFloat32;
  const int last_row = p.rows - (whole_tiles ? 1 : Rows);
  for (; column + width <= p.columns; column += width) {
    int row = 0;
    for (; row <= last_row; row += Rows)
      multiply_tile<Math, V, Rows, Vectors>(p, row, column, epilogue);
    if constexpr (!whole_tiles)
      with_constant<Rows - 1>(p.rows - row, [&](auto rest) EDGEKIT_LAMBDA {
        multiply_tile<Math, V, rest.value, Vectors>(p, row, column, epilogue);
      });
  }
  return column;
}

// Calls `epilogue(row, column, sums)` for each vector of the product.
template <class Math = Float32, class Epilogue>
void multiply(const Product& p, const Epilogue& epilogue) {
  // Where there are 16 registers, the narrow forms need more of them for their operands.
  constexpr int rows = Math::kArithmetic == Arithmetic::kFloat32 ? 6 : 4;
  int column = 0;
  if constexpr (kLanes == 16) {
    column = multiply_columns<Math, Floats, 8, 2>(p, column, epilogue);
    column = multiply_columns<Math, Floats, 8, 1>(p, column, epilogue);
    multiply_columns<Math, NarrowFloats, 8, 1>(p, column, epilogue);
  } else if constexpr (kLanes == 8) {
    column = multiply_columns<Math, Floats, rows, 2>(p, column, epilogue);
    multiply_columns<Math, Floats, 8, 1>(p, column, epilogue);
  } else {
#ifdef __aarch64__  // It has 32 registers.
    column = multiply_columns<Math, Floats, rows, 4>(p, column, epilogue);
#endif
    multiply_columns<Math, Floats, rows, 2>(p, column, epilogue);
  }
}

template <class Epilogue>
void multiply(Arithmetic arithmetic, const Product& p, const Epilogue& epilogue) {
  if (arithmetic == Arithmetic::kInt8) return multiply<Int8>(p, epilogue);
  if (arithmetic == Arithmetic::kBfloat16) return multiply<Bfloat16>(p, epilogue);
  multiply<Float32>(p, epilogue);
}

}  // namespace edgekit::EDGEKIT_ISA
