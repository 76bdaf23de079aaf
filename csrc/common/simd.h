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

// Calls `body` with `count`, from 1 to Most, as a compile-time constant.
template <int Most, class Body>
EDGEKIT_INLINE void with_constant(int count, const Body& body) {
  if (count == Most) return body(std::integral_constant<int, Most>{});
  if constexpr (Most > 1) with_constant<Most - 1>(count, body);
}

}  // namespace edgekit::EDGEKIT_ISA
