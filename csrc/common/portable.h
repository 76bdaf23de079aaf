// What CPU and CUDA code both use.
#pragma once

#include <math.h>

#include <cstddef>
#include <cstdint>

// Always inlined, so that no copy built for one instruction set is linked into another's code.
#ifdef __CUDACC__
#define EDGEKIT_INLINE __host__ __device__ __forceinline__
#else
#define EDGEKIT_INLINE inline __attribute__((always_inline))
#endif

namespace edgekit {

enum class Precision { kFloat32, kBfloat16, kFloat16 };

constexpr double kLayerNormEpsilon = 1e-6;
constexpr double kInstanceNormEpsilon = 1e-5;

// A tensor that is read where it lies. Strides count elements.
struct Strided {
  const void* data;
  int64_t strides[4];
};

template <class T>
EDGEKIT_INLINE T smaller(T a, T b) {
  return a < b ? a : b;
}

template <class T>
EDGEKIT_INLINE T larger(T a, T b) {
  return a > b ? a : b;
}

template <class T>
EDGEKIT_INLINE T magnitude(T v) {
  return larger(v, -v);
}

EDGEKIT_INLINE float root(float v) { return sqrtf(v); }

template <class T>
EDGEKIT_INLINE T root(T v) {
  for (unsigned i = 0; i < sizeof v / sizeof(float); ++i) v[i] = root(v[i]);
  return v;
}

EDGEKIT_INLINE constexpr int ceil_div(int a, int b) { return (a + b - 1) / b; }

// aa|abc|cc
EDGEKIT_INLINE int clamped(int i, int size) { return smaller(larger(i, 0), size - 1); }

template <class V>
EDGEKIT_INLINE V star_relu(V v, float scale, float bias) {
  v = larger(v, V{});
  return scale * v * v + bias;
}

// The two coarse pixels that a bilinear resize reads for pixel i, and the second one's share.
struct Between {
  int before, after;
  float share;

  EDGEKIT_INLINE Between(int i, int size, int coarse_size) {
    const float place = larger((i + 0.5f) * (float(coarse_size) / size) - 0.5f, 0.0f);
    before = smaller(int(place), coarse_size - 1);
    after = smaller(before + 1, coarse_size - 1);
    share = place - before;
  }
};

// cba|abc|cba, however far outside.
EDGEKIT_INLINE int reflect(int i, int size) {
  if (i >= 0 && i < size) return i;
  i = i < 0 ? -i - 1 : i;
  if (i >= 2 * size) i %= 2 * size;  // Rare, and slow on a GPU.
  return i < size ? i : 2 * size - 1 - i;
}

// cb|abc|ba, however far outside.
EDGEKIT_INLINE int reflect_101(int i, int size) {
  if (i >= 0 && i < size) return i;
  if (size == 1) return 0;
  i = (i < 0 ? -i : i) % (2 * size - 2);
  return i < size ? i : 2 * size - 2 - i;
}

}  // namespace edgekit
