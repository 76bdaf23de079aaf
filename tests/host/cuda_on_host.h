// Plays a CUDA kernel on the host, so that sanitizers can watch its source run without a GPU.
//
// A block's threads are fibers. Warps run one after another, each as far as the next block barrier,
// and lanes likewise between warp barriers, so a missing barrier shows as a wrong result. Shared
// memory is allocated at its exact size and starts as NaN. Fragment layouts are those of the PTX
// manual.
#pragma once

#include <ucontext.h>

#include <bit>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <vector>

#define __global__
#define __device__
#define __forceinline__ inline
#define __launch_bounds__(...)

namespace edgekit {

struct alignas(16) uint4 {
  uint32_t x, y, z, w;
};

struct Bfloat16 {
  uint16_t bits;
  Bfloat16() = default;
  explicit Bfloat16(float v) {
    const auto word = std::bit_cast<uint32_t>(v);
    bits = uint16_t((uint64_t(word) + 0x7fff + (word >> 16 & 1)) >> 16);
  }
  explicit operator float() const { return std::bit_cast<float>(uint32_t(bits) << 16); }
};
using Float16 = _Float16;

struct Index {
  unsigned x;
};
inline Index threadIdx, blockIdx;

namespace host {

enum class Wait { kNothing, kWarp, kBlock, kDone };

struct Fiber {
  ucontext_t context;
  Wait wait;
  std::vector<char> stack = std::vector<char>(1 << 15);
};

inline Fiber fibers[256];
inline ucontext_t scheduler;
inline std::function<void()> body;
inline std::vector<char> shared;

inline void wait_for(Wait wait) {
  // Not swapcontext, at each of which AddressSanitizer would clear a stack's shadow.
  Fiber& fiber = fibers[threadIdx.x];
  fiber.wait = wait;
  getcontext(&fiber.context);
  if (fiber.wait != Wait::kNothing) setcontext(&scheduler);
}

inline void resume(unsigned thread) {
  threadIdx.x = thread;
  fibers[thread].wait = Wait::kNothing;
  getcontext(&scheduler);
  if (fibers[thread].wait == Wait::kNothing) setcontext(&fibers[thread].context);
}

// Runs threads [first, last) once each, and returns what all of them then wait for.
inline Wait step(unsigned first, unsigned last) {
  for (unsigned thread = first; thread < last; ++thread) resume(thread);
  for (unsigned thread = first; thread < last; ++thread)
    if (fibers[thread].wait != fibers[first].wait)
      throw std::logic_error("a warp diverged at a barrier");
  return fibers[first].wait;
}

inline void run_block(unsigned threads) {
  for (unsigned thread = 0; thread < threads; ++thread) {
    Fiber& fiber = fibers[thread];
    getcontext(&fiber.context);
    fiber.context.uc_stack = {fiber.stack.data(), 0, fiber.stack.size()};
    makecontext(&fiber.context, [] { body(), wait_for(Wait::kDone); }, 0);
  }
  do {
    for (unsigned first = 0; first < threads; first += 32) {
      while (step(first, first + 32) == Wait::kWarp) {
      }
      if (fibers[first].wait != fibers[0].wait)
        throw std::logic_error("a block diverged at a barrier");
    }
  } while (fibers[0].wait != Wait::kDone);
}

// Every lane's value. Two sets take turns, so that a lane may go on before the others have read.
template <class T>
const T* exchange(const T& value) {
  static T values[2][32];
  static unsigned turns[32];
  const unsigned lane = threadIdx.x % 32;
  T* set = values[turns[lane]++ % 2];
  set[lane] = value;
  wait_for(Wait::kWarp);
  return set;
}

}  // namespace host

// Small, so that small tests reach the large tiles.
inline DeviceLimits device_limits(int) { return {2, 100 * 1024}; }

template <class Params>
void launch(void (*kernel)(Params), int64_t blocks, int threads, size_t shared_bytes, int device,
            void*, const Params& params) {
  if (shared_bytes > size_t(device_limits(device).shared_bytes))
    throw std::length_error("shared memory");
  host::body = [&] { kernel(params); };
  for (blockIdx.x = 0; blockIdx.x < blocks; ++blockIdx.x) {
    host::shared = std::vector<char>(shared_bytes, char(0xff));
    host::run_block(threads);
  }
}

inline char* shared_memory() { return host::shared.data(); }
inline void __syncthreads() { host::wait_for(host::Wait::kBlock); }
inline void __syncwarp() { host::wait_for(host::Wait::kWarp); }
inline float __fdividef(float a, float b) { return a / b; }
inline float rsqrtf(float v) { return 1 / std::sqrt(v); }
inline int atomicAdd(int* to, int change) { return (*to += change) - change; }

template <class T>
T __shfl_xor_sync(unsigned, T value, int distance) {
  return host::exchange(value)[threadIdx.x % 32 ^ distance];
}

inline void load_matrices(uint32_t (&a)[4], const void* row) {
  if (reinterpret_cast<uintptr_t>(row) % 16) std::abort();
  const uint4* rows = host::exchange(*static_cast<const uint4*>(row));
  const unsigned lane = threadIdx.x % 32;
  for (int i = 0; i < 4; ++i)
    std::memcpy(a + i, reinterpret_cast<const char*>(rows + 8 * i + lane / 4) + lane % 4 * 4, 4);
}

template <class T>
void mma(float (&c)[4], const uint32_t (&a)[4], uint32_t b0, uint32_t b1) {
  struct Operands {
    float a[4][2], b[2][2];
  } mine;
  const uint32_t words[] = {a[0], a[1], a[2], a[3], b0, b1};
  for (int i = 0; i < 12; ++i)
    (i < 8 ? mine.a[i / 2] : mine.b[i / 2 - 4])[i % 2] =
        float(std::bit_cast<T>(uint16_t(words[i / 2] >> i % 2 * 16)));
  const Operands* all = host::exchange(mine);
  const unsigned lane = threadIdx.x % 32;
  for (int i = 0; i < 4; ++i) {
    const int row = lane / 4 + i / 2 * 8, column = lane % 4 * 2 + i % 2;
    for (int k = 0; k < 16; ++k)
      c[i] += all[row % 8 * 4 + k % 8 / 2].a[k / 8 * 2 + row / 8][k % 2] *
              all[column * 4 + k % 8 / 2].b[k / 8][k % 2];
  }
}

}  // namespace edgekit
