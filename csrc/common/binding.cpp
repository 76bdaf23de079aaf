// What this build and this machine can run.
#include "common/binding.h"

#include "build.h"  // CMake writes it.
#include "common/device.h"

#if defined(__aarch64__) && defined(__linux__)
#include <sys/auxv.h>
#endif

namespace edgekit {

[[maybe_unused]] static bool has_dot_product() {
#if defined(__aarch64__) && defined(__linux__)
  return getauxval(AT_HWCAP) & HWCAP_ASIMDDP;
#elif defined(__ARM_FEATURE_DOTPROD)
  return true;
#else
  return false;
#endif
}

bool binding::avx512_has([[maybe_unused]] Arithmetic arithmetic) {
#if defined(__x86_64__) && !defined(EDGEKIT_HOST_TEST)
  if (arithmetic == Arithmetic::kInt8) return __builtin_cpu_supports("avx512vnni");
  if (arithmetic == Arithmetic::kBfloat16) return __builtin_cpu_supports("avx512bf16");
#endif
  return true;
}

const std::vector<std::string>& binding::instruction_sets() {
  static const std::vector<std::string> names = [] {
    std::vector<std::string> found;
#if defined(EDGEKIT_HOST_TEST)
    found.push_back("avx512");  // Its vectors, in baseline instructions.
#elif defined(__x86_64__)
    __builtin_cpu_init();
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
        __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl"))
      found.push_back("avx512");
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) found.push_back("avx2");
#endif
#ifdef __aarch64__
    if (has_dot_product()) found.push_back("dotprod");
    found.push_back("neon");
#else
    found.push_back("baseline");
#endif
    return found;
  }();
  return names;
}

namespace {

// With a space after each.
std::string instruction_sets() {
  std::string names;
  for (const std::string& name : binding::instruction_sets()) names += name + " ";
  return names;
}

bool avx512_has(Arithmetic arithmetic) { return binding::avx512_has(arithmetic); }

DeviceStatus status_of([[maybe_unused]] int device) {
#ifdef EDGEKIT_WITH_CUDA
  return device_status(device);
#else
  return {std::string("edgekit was built without CUDA: ") + kWhyNoCuda, 0, {}};
#endif
}

std::string cuda_problem(int device) { return status_of(device).problem; }
int cuda_architecture(int device) { return status_of(device).architecture; }
int cuda_multiprocessors(int device) { return status_of(device).limits.multiprocessors; }
int cuda_shared_bytes(int device) { return status_of(device).limits.shared_bytes; }
int64_t cuda_launches() { return launches_by_thread; }

#ifdef EDGEKIT_HOST_TEST
constexpr bool kEmulated = true;
#else
constexpr bool kEmulated = false;
#endif

}  // namespace

EDGEKIT_FUNCTION(instruction_sets);
EDGEKIT_FUNCTION(avx512_has, arithmetic);
EDGEKIT_FUNCTION(cuda_problem, device);
EDGEKIT_FUNCTION(cuda_architecture, device);
EDGEKIT_FUNCTION(cuda_multiprocessors, device);
EDGEKIT_FUNCTION(cuda_shared_bytes, device);
EDGEKIT_FUNCTION(cuda_launches);
EDGEKIT_CONSTANT(BUILD, kBuild);
EDGEKIT_CONSTANT(WHY_NO_CUDA, kWhyNoCuda);
EDGEKIT_CONSTANT(EMULATED, kEmulated);
EDGEKIT_CONSTANT(LAYER_NORM_EPSILON, kLayerNormEpsilon);
EDGEKIT_CONSTANT(INSTANCE_NORM_EPSILON, kInstanceNormEpsilon);

}  // namespace edgekit
