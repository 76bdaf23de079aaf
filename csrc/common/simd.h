// Vectors of the compiler's own kind, EDGEKIT_LANES floats wide in this instruction set.
#pragma once

#include <type_traits>

#include "common/portable.h"

#define EDGEKIT_UNROLL _Pragma("GCC unroll 16")
#define EDGEKIT_LAMBDA __attribute__((always_inline))

namespace edgekit::EDGEKIT_ISA {

constexpr int kLanes = EDGEKIT_LANES;

template <class T, int N>
struct VectorOf {
  typedef T type __attribute__((vector_size(sizeof(T) * N)));
};
template <class T, int N>
using Vector = typename VectorOf<T, N>::type;

using Floats = Vector<float, kLanes>;
// Channel counts are multiples of 8, which AVX-512's vectors do not always divide.
constexpr int kNarrowLanes = kLanes < 8 ? kLanes : 8;
using NarrowFloats = Vector<float, kNarrowLanes>;

template <class V>
constexpr int kLanesOf = sizeof(V) / sizeof(float);

template <class V = Floats>
EDGEKIT_INLINE V load(const void* from) {
  V v;
  __builtin_memcpy(&v, from, sizeof v);
  return v;
}

template <class V>
EDGEKIT_INLINE void store(void* to, V v) {
  __builtin_memcpy(to, &v, sizeof v);
}

// Stores at most `count` lanes.
template <class V>
EDGEKIT_INLINE void store_some(float* to, V v, int64_t count) {
  if (count >= kLanesOf<V>) return store(to, v);
  for (int i = 0; i < count; ++i) to[i] = v[i];
}

template <class V>
EDGEKIT_INLINE V relu(V v) {
  return v > 0 ? v : V{};
}

template <class V>
EDGEKIT_INLINE float sum(V v) {
  if constexpr (kLanesOf<V> == 4) {
    return (v[0] + v[2]) + (v[1] + v[3]);
  } else {
    using Half = Vector<float, kLanesOf<V> / 2>;
    return sum(load<Half>(&v) + load<Half>(reinterpret_cast<const char*>(&v) + sizeof(Half)));
  }
}

constexpr float kLog2E = 1.44269504f;

// For x ≤ 0, to about 2e-7: 2ⁿ times a Taylor series of what is left. It stops short of denormals.
template <class V>
EDGEKIT_INLINE V exponential(V x) {
  using Ints = Vector<int32_t, kLanesOf<V>>;
  x = larger(x, -60.0f - V{});
  const Ints n = __builtin_convertvector(x * kLog2E - 0.5f, Ints);
  const V whole = __builtin_convertvector(n, V),
          r = x - whole * 0.693359375f + whole * 2.12194440e-4f;
  const V series =
      1 + r * (1 + r * (0.5f + r * (1 / 6.f + r * (1 / 24.f + r * (1 / 120.f + r * (1 / 720.f))))));
  return V(Ints(series) + n * (1 << 23));
}

EDGEKIT_INLINE Floats sigmoid(Floats x) {
  const Floats e = exponential(-magnitude(x));
  return (x < 0 ? e : 1 + Floats{}) / (1 + e);
}

// top · 2ˣ for x ≤ 0, to 0.3%. The parabola is exact at whole x.
template <class V>
EDGEKIT_INLINE V rough_power_of_two(V x, float top) {
  using Ints = Vector<int32_t, kLanesOf<V>>;
  x = larger(x, -60.0f - V{});
  const Ints n = __builtin_convertvector(x, Ints);
  const V r = x - __builtin_convertvector(n, V);
  const V parabola = top + r * (0.6699f * top + r * (0.1699f * top));
  return V(Ints(parabola) + n * (1 << 23));
}

// Lane i of the result is `join` folded over the lanes of vector i. Each round halves the number of
// vectors, which takes a third of the shuffles that reducing them one by one would.
template <class V, class Join>
EDGEKIT_INLINE V reduce_each(const V (&v)[kLanesOf<V>], const Join& join) {
  if constexpr (kLanesOf<V> == 4) {
    const auto pairs = [&](V a, V b) EDGEKIT_LAMBDA {
      return join(__builtin_shufflevector(a, b, 0, 2, 4, 6),
                  __builtin_shufflevector(a, b, 1, 3, 5, 7));
    };
    return pairs(pairs(v[0], v[1]), pairs(v[2], v[3]));
  } else {
    const auto pairs = [&](V a, V b) EDGEKIT_LAMBDA {
      return join(__builtin_shufflevector(a, b, 0, 2, 8, 10, 4, 6, 12, 14),
                  __builtin_shufflevector(a, b, 1, 3, 9, 11, 5, 7, 13, 15));
    };
    const V first = pairs(pairs(v[0], v[1]), pairs(v[2], v[3]));
    const V second = pairs(pairs(v[4], v[5]), pairs(v[6], v[7]));
    return join(__builtin_shufflevector(first, second, 0, 1, 2, 3, 8, 9, 10, 11),
                __builtin_shufflevector(first, second, 4, 5, 6, 7, 12, 13, 14, 15));
  }
}

// Calls `body` with `count`, from 1 to Most, as a compile-time constant.
template <int Most, class Body>
EDGEKIT_INLINE void with_constant(int count, const Body& body) {
  if (count == Most) return body(std::integral_constant<int, Most>{});
  if constexpr (Most > 1) with_constant<Most - 1>(count, body);
}

}  // namespace edgekit::EDGEKIT_ISA
