// Plays a CUDA kernel on the host, so that sanitizers can watch its source run without a GPU.
//
// A block's threads are fibers. Warps run one after another, each as far as the next block barrier,
// and lanes likewise between warp barriers, so a missing barrier shows as a wrong result. Shared
// memory is allocated at its exact size and starts as NaN. Fragment layouts are those of the PTX
// manual. Device 0 plays an Ampere, and device 1 a Turing.
#pragma once

#include <ucontext.h>

#include <bit>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <mutex>
#include <vector>

#define __global__
#define __device__
#define __forceinline__ inline
#define __launch_bounds__(...)
// For the emulator's own hot paths, which touch none of a kernel's memory.
#define EDGEKIT_UNWATCHED __attribute__((noinline, no_sanitize("address", "alignment")))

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
inline Index threadIdx, blockIdx, blockDim;

namespace host {

constexpr int kTuring = 1, kMostThreads = 512;

enum class Wait { kNothing, kWarp, kBlock, kDone };

using Registers = void* [5];  // as `__builtin_setjmp` keeps them

struct Fiber {
  Registers registers;
  Wait wait;
  std::vector<char> stack;
};

inline Fiber fibers[kMostThreads];
inline Registers scheduler;
inline std::function<void()> body;
inline std::vector<char> shared;
inline int device;
inline std::mutex busy;

inline void require(bool condition, const char* failure) {
  if (condition) return;
  std::fprintf(stderr, "CUDA on the host: %s\n", failure);
  std::abort();
}

// Not swapcontext, which makes a system call, and at which AddressSanitizer clears a stack's
// shadow.
EDGEKIT_UNWATCHED inline void jump(void** to) { __builtin_longjmp(to, 1); }

EDGEKIT_UNWATCHED inline void transfer(void** from, void** to) {
  if (!__builtin_setjmp(from)) jump(to);
}

inline void wait_for(Wait wait) {
  Fiber& fiber = fibers[threadIdx.x];
  fiber.wait = wait;
  transfer(fiber.registers, scheduler);
}

// A fiber plays the same thread of every block.
inline void play_blocks() {
  for (;;) {
    body();
    wait_for(Wait::kDone);
  }
}

EDGEKIT_UNWATCHED inline void start(Fiber& fiber) {
  fiber.stack.resize(1 << 16);
  ucontext_t context;
  getcontext(&context);
  context.uc_stack = {fiber.stack.data(), 0, fiber.stack.size()};
  makecontext(&context, play_blocks, 0);
  if (!__builtin_setjmp(scheduler)) setcontext(&context);
}

// Runs a warp's lanes once each, and returns what all of them then wait for.
inline Wait step(unsigned first) {
  for (threadIdx.x = first; threadIdx.x < first + 32; ++threadIdx.x) {
    Fiber& fiber = fibers[threadIdx.x];
    fiber.stack.empty() ? start(fiber) : transfer(scheduler, fiber.registers);
    require(fiber.wait == fibers[first].wait, "a warp diverged at a barrier");
  }
  return fibers[first].wait;
}

inline void run_block(unsigned threads) {
  do {
    for (unsigned first = 0; first < threads; first += 32) {
      while (step(first) == Wait::kWarp) {
      }
      require(fibers[first].wait == fibers[0].wait, "a block diverged at a barrier");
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

// A lane's part of the operands of a product of depth 8·Halves.
template <int Halves>
struct Fragments {
  float a[Halves][2][2];  // [k / 8][row / 8][k % 2]
  float b[Halves][2];     // [k / 8][k % 2]
};

template <class T>
EDGEKIT_UNWATCHED void widen(const uint32_t* words, int count, float* to) {
  static const std::vector<float> table = [] {
    std::vector<float> values;
    for (int bits = 0; bits < 1 << 16; ++bits)
      values.push_back(float(std::bit_cast<T>(uint16_t(bits))));
    return values;
  }();
  const float* values = table.data();
  for (int i = 0; i < 2 * count; ++i) to[i] = values[uint16_t(words[i / 2] >> i % 2 * 16)];
}

template <class T, int Halves>
EDGEKIT_UNWATCHED void multiply(float (&c)[4], const uint32_t* a, const uint32_t* b) {
  Fragments<Halves> mine;
  widen<T>(a, 2 * Halves, &mine.a[0][0][0]);
  widen<T>(b, Halves, &mine.b[0][0]);
  const Fragments<Halves>* all = exchange(mine);
  const unsigned lane = threadIdx.x % 32;
  for (unsigned i = 0; i < 4; ++i) {
    const unsigned row = lane / 4 + i / 2 * 8, column = lane % 4 * 2 + i % 2;
    float sum = c[i];
#pragma GCC unroll 16
    for (unsigned k = 0; k < 8 * Halves; ++k)
      sum += all[row % 8 * 4 + k % 8 / 2].a[k / 8][row / 8][k % 2] *
             all[column * 4 + k % 8 / 2].b[k / 8][k % 2];
    c[i] = sum;
  }
}

}  // namespace host

// Few multiprocessors, so that small inputs reach the large tiles.
inline DeviceLimits device_limits(int device) {
  return {2, (device == host::kTuring ? 64 : 100) * 1024};
}

template <class Params>
void launch(void (*kernel)(Params), int64_t blocks, int threads, size_t shared_bytes, int device,
            void*, const Params& params) {
  if (shared_bytes > size_t(device_limits(device).shared_bytes))
    throw std::length_error("shared memory");
  host::require(blocks > 0 && threads % 32 == 0 && threads <= host::kMostThreads,
                "a launch's size");
  const std::lock_guard lock(host::busy);
  ++launches_by_thread;
  host::device = device;
  blockDim.x = threads;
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

template <class T>
uint32_t packed(float first, float second) {
  return std::bit_cast<uint16_t>(T(first)) | uint32_t(std::bit_cast<uint16_t>(T(second))) << 16;
}

inline void load_matrices(uint32_t (&a)[4], const void* row) {
  host::require(reinterpret_cast<uintptr_t>(row) % 16 == 0, "ldmatrix is misaligned");
  const uint4* rows = host::exchange(*static_cast<const uint4*>(row));
  const unsigned lane = threadIdx.x % 32;
  for (int i = 0; i < 4; ++i)
    std::memcpy(a + i, reinterpret_cast<const char*>(rows + 8 * i + lane / 4) + lane % 4 * 4, 4);
}

inline bool is_turing() { return host::device == host::kTuring; }

template <class T>
void mma_k8(float (&c)[4], uint32_t a0, uint32_t a1, uint32_t b) {
  host::require(std::is_same_v<T, Float16>, "Turing has no bfloat16");
  const uint32_t a[] = {a0, a1};
  host::multiply<T, 1>(c, a, &b);
}

template <class T>
void mma_k16(float (&c)[4], const uint32_t (&a)[4], uint32_t b0, uint32_t b1) {
  const uint32_t b[] = {b0, b1};
  host::multiply<T, 2>(c, a, b);
}

}  // namespace edgekit
