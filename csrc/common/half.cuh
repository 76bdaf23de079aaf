// Moving 16-bit values two or eight at a time, to and from float32.
#pragma once

#include "common/cuda.cuh"

namespace edgekit {

template <class T>
struct alignas(2 * sizeof(T)) Pair {
  T first, second;
};

template <class T>
__device__ __forceinline__ Pair<float> load_pair(const T* from) {
  const Pair<T> pair = *reinterpret_cast<const Pair<T>*>(from);
  return {float(pair.first), float(pair.second)};
}

template <class T>
__device__ __forceinline__ void store_pair(T* to, float first, float second) {
  if constexpr (sizeof(T) == 2)
    *reinterpret_cast<uint32_t*>(to) = packed<T>(first, second);
  else
    *reinterpret_cast<Pair<T>*>(to) = {first, second};
}

constexpr int kVector = 8;

template <class T>
struct Vector {
  T values[kVector];
};

__device__ __forceinline__ void add(Vector<float>& total, Vector<float> v, float weight = 1) {
#pragma unroll
  for (int k = 0; k < kVector; ++k) total.values[k] += weight * v.values[k];
}

// Through uint4, since the 16-bit types' own copies would be eight accesses.
template <class T>
__device__ __forceinline__ Vector<float> load_vector(const void* from, int64_t vector) {
  const uint4 bits = static_cast<const uint4*>(from)[vector];
  Vector<T> narrow;
  memcpy(static_cast<void*>(&narrow), &bits, sizeof bits);
  Vector<float> wide;
#pragma unroll
  for (int k = 0; k < kVector; ++k) wide.values[k] = float(narrow.values[k]);
  return wide;
}

template <class T>
__device__ __forceinline__ void store_vector(void* to, int64_t vector, Vector<float> wide,
                                             bool relu = false) {
  const auto value = [&](int k) { return relu && wide.values[k] < 0 ? 0 : wide.values[k]; };
  const auto pair = [&](int k) { return packed<T>(value(k), value(k + 1)); };
  static_cast<uint4*>(to)[vector] = {pair(0), pair(2), pair(4), pair(6)};
}

}  // namespace edgekit
