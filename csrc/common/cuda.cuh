// What the CUDA kernels ask of the device: launching, shared memory and the tensor cores. The tests
// swap in a header that plays all of these on the host.
#pragma once

#include <stdexcept>
#include <string>

#include "common/device.h"
#include "common/portable.h"

#ifdef EDGEKIT_HOST_TEST
#include "cuda_on_host.h"
#else
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_runtime.h>

#include <type_traits>

namespace edgekit {

using Bfloat16 = __nv_bfloat16;
using Float16 = __half;

inline void check(cudaError_t status) {
  if (status != cudaSuccess)
    throw std::runtime_error(std::string("CUDA: ") + cudaGetErrorString(status));
}

inline DeviceLimits device_limits(int device) {
  DeviceLimits limits;
  check(cudaDeviceGetAttribute(&limits.multiprocessors, cudaDevAttrMultiProcessorCount, device));
  check(cudaDeviceGetAttribute(&limits.shared_bytes, cudaDevAttrMaxSharedMemoryPerBlockOptin,
                               device));
  return limits;
}

template <class Params>
void launch(void (*kernel)(Params), int64_t blocks, int threads, size_t shared_bytes, int device,
            void* stream, const Params& params) {
  if (blocks > INT32_MAX) throw std::length_error("the input is too large for one launch");
  check(cudaSetDevice(device));
  // Always the device's limit, so that threads launching different sizes agree.
  if (shared_bytes > 48 * 1024)
    check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                               device_limits(device).shared_bytes));
  kernel<<<unsigned(blocks), threads, shared_bytes, static_cast<cudaStream_t>(stream)>>>(params);
  check(cudaGetLastError());
  ++launches_by_thread;
}

__device__ __forceinline__ char* shared_memory() {
  extern __shared__ __align__(16) char bytes[];
  return bytes;
}

// Two values, rounded to 16 bits in one instruction.
template <class T>
__device__ __forceinline__ uint32_t packed(float first, float second) {
  uint32_t bits;
  if constexpr (std::is_same_v<T, Float16>) {
    const __half2 pair = __floats2half2_rn(first, second);
    memcpy(&bits, &pair, sizeof bits);
  } else {
    const __nv_bfloat162 pair = __floats2bfloat162_rn(first, second);
    memcpy(&bits, &pair, sizeof bits);
  }
  return bits;
}

// Four 8×8 matrices of 16-bit values; lane i gives the address of row i % 8 of matrix i / 8.
__device__ __forceinline__ void load_matrices(uint32_t (&a)[4], const void* row) {
#if __CUDA_ARCH__ >= 750
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(a[0]), "=r"(a[1]), "=r"(a[2]), "=r"(a[3])
               : "r"(uint32_t(__cvta_generic_to_shared(row)))
               : "memory");
#else
  __trap();
#endif
}

__device__ __forceinline__ constexpr bool is_turing() {
#if __CUDA_ARCH__ >= 800
  return false;
#else
  return true;
#endif
}

// c += a × b, for 16×8 and 8×8 fragments. Python never asks Turing for bfloat16, which it lacks.
template <class T>
__device__ __forceinline__ void mma_k8(float (&c)[4], uint32_t a0, uint32_t a1, uint32_t b) {
#if __CUDA_ARCH__ >= 750
  if constexpr (std::is_same_v<T, Float16>)
    asm volatile(
        "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 "
        "{%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
        : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
        : "r"(a0), "r"(a1), "r"(b));
  else
#endif
    __trap();
}

// c += a × b, for 16×16 and 16×8 fragments, from Ampere on.
template <class T>
__device__ __forceinline__ void mma_k16(float (&c)[4], const uint32_t (&a)[4], uint32_t b0,
                                        uint32_t b1) {
#if __CUDA_ARCH__ >= 800
#define EDGEKIT_MMA(type)                                                        \
  asm volatile("mma.sync.aligned.m16n8k16.row.col.f32." type "." type            \
               ".f32 "                                                           \
               "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" \
               : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])                  \
               : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1))
  if constexpr (std::is_same_v<T, Bfloat16>)
    EDGEKIT_MMA("bf16");
  else
    EDGEKIT_MMA("f16");
#undef EDGEKIT_MMA
#else
  __trap();
#endif
}

}  // namespace edgekit
#endif

namespace edgekit {

constexpr int kWarp = 32;
constexpr unsigned kAllLanes = 0xffffffff;

// The blocks that cover `count` things.
inline int64_t blocks_for(int64_t count, int per_block) {
  return (count + per_block - 1) / per_block;
}

template <class Kernel>
Kernel for_precision(Precision precision, Kernel float32, Kernel bfloat16, Kernel float16) {
  return precision == Precision::kFloat32    ? float32
         : precision == Precision::kBfloat16 ? bfloat16
                                             : float16;
}

// c += a × b, for 16×16 and 16×8 fragments. Turing takes the depth in two halves.
template <class T>
__device__ __forceinline__ void mma(float (&c)[4], const uint32_t (&a)[4], uint32_t b0,
                                    uint32_t b1) {
  if (is_turing()) {
    mma_k8<T>(c, a[0], a[1], b0);
    mma_k8<T>(c, a[2], a[3], b1);
  } else {
    mma_k16<T>(c, a, b0, b1);
  }
}

// Calls `body(y, x, weight)` for the four coarse pixels that a bilinear resize reads.
template <class Body>
__device__ __forceinline__ void each_corner(const Between& rows, const Between& columns,
                                            const Body& body) {
#pragma unroll
  for (int corner = 0; corner < 4; ++corner) {
    const bool below = corner / 2, right = corner % 2;
    body(below ? rows.after : rows.before, right ? columns.after : columns.before,
         (below ? rows.share : 1 - rows.share) * (right ? columns.share : 1 - columns.share));
  }
}

// The sum over each aligned group of `Width` lanes, in all of them.
template <int Width = kWarp, class T>
__device__ __forceinline__ T warp_sum(T v) {
#pragma unroll
  for (int distance = Width / 2; distance; distance /= 2)
    v += __shfl_xor_sync(kAllLanes, v, distance);
  return v;
}

}  // namespace edgekit
