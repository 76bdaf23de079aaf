// The multiply-add of each arithmetic, on each instruction set.
//
// `add` takes `kStep` words of one input row, and as many vectors of weights, a column to a lane.
// The forms without an instruction of their own give the same sums: exactly so in int8. AVX-512's
// extensions are written in assembly, so that the compiler uses them nowhere else: a processor that
// lacks them still runs that form in float32.
#pragma once

#include "common/matrix.h"
#include "common/simd.h"

#if defined(__AVX2__)
#include <immintrin.h>
#elif defined(__ARM_FEATURE_DOTPROD)
#include <arm_neon.h>
#endif

namespace edgekit::EDGEKIT_ISA {

template <class V>
using IntsLike = Vector<int32_t, kLanesOf<V>>;

template <class V>
EDGEKIT_INLINE IntsLike<V> repeated(const float* word) {
  return load<int32_t>(word) + IntsLike<V>{};
}

struct Float32 {
  static constexpr Arithmetic kArithmetic = Arithmetic::kFloat32;
  static constexpr int kStep = 1;
  template <class V>
  using Sum = V;

  template <class V>
  EDGEKIT_INLINE static V add(V sum, const float* input, const V* weights) {
    return sum + *input * *weights;
  }
};

// Float32 whose left operand is transposed: `row_stride` then lies between depths.
struct Transposed : Float32 {};

struct Bfloat16 {
  static constexpr Arithmetic kArithmetic = Arithmetic::kBfloat16;
  static constexpr int kStep = 1;
  template <class V>
  using Sum = V;

  template <class V>
  EDGEKIT_INLINE static V add(V sum, const float* input, const V* weights) {
    const auto pair = repeated<V>(input);
#ifdef __AVX512F__
    asm("vdpbf16ps %2, %1, %0" : "+v"(sum) : "v"(pair), "v"(*weights));
    return sum;
#else
    constexpr int32_t kHighHalf = -65536;
    const auto others = IntsLike<V>(*weights);
    sum += V(pair & kHighHalf) * V(others & kHighHalf);
    return sum + V(pair << 16) * V(others << 16);
#endif
  }
};

// Inputs run from 0 to kLevels. AVX2 adds four products in 16 bits before it widens them, which
// saves a quarter of its multiplications. So among the four weights, those of either sign may add
// up to kMostWeight at most.
constexpr int kLevels = 127;
constexpr int kMostWeight = 32767 / kLevels;

struct Int8 {
  static constexpr Arithmetic kArithmetic = Arithmetic::kInt8;
  static constexpr int kStep = 2;
  template <class V>
  using Sum = IntsLike<V>;

  template <class V>
  EDGEKIT_INLINE static Sum<V> add(Sum<V> sum, const float* input, const V* weights) {
#if defined(__AVX2__) && !defined(__AVX512F__)
    const __m256i first = _mm256_maddubs_epi16(__m256i(repeated<V>(input)), __m256i(weights[0]));
    const __m256i second =
        _mm256_maddubs_epi16(__m256i(repeated<V>(input + 1)), __m256i(weights[1]));
    sum += Sum<V>(_mm256_madd_epi16(_mm256_add_epi16(first, second), _mm256_set1_epi16(1)));
    asm("" : "+x"(sum));  // Or the compiler reorders the integer sums, and runs out of registers.
    return sum;
#else
    sum = add_word<V>(sum, repeated<V>(input), Sum<V>(weights[0]));
    return add_word<V>(sum, repeated<V>(input + 1), Sum<V>(weights[1]));
#endif
  }

  template <class V>
  EDGEKIT_INLINE static Sum<V> add_word(Sum<V> sum, Sum<V> inputs, Sum<V> weights) {
#if defined(__AVX512F__)
    asm("vpdpbusd %2, %1, %0" : "+v"(sum) : "v"(inputs), "v"(weights));
    return sum;
#elif defined(__ARM_FEATURE_DOTPROD)
    return Sum<V>(vdotq_s32(int32x4_t(sum), int8x16_t(inputs), int8x16_t(weights)));
#else
    using Shorts = Vector<int16_t, 2 * kLanesOf<V>>;
    const Shorts even = (Shorts(inputs) & 255) * (Shorts(weights << 8) >> 8);
    const Shorts odd = (Shorts(inputs) >> 8) * (Shorts(weights) >> 8);
    const auto pairs = Sum<V>(even + odd);
    return sum + (pairs << 16 >> 16) + (pairs >> 16);
#endif
  }
};

}  // namespace edgekit::EDGEKIT_ISA
