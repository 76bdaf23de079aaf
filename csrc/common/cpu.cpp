#include "common/cpu.h"

#include <stdexcept>

namespace edgekit {

namespace baseline {
extern const CpuKernels kKernels;
}
namespace avx2 {
extern const CpuKernels kKernels;
}
namespace avx512 {
extern const CpuKernels kKernels;
}

namespace {

struct Choice {
  const char* name;
  const CpuKernels* kernels;
};

std::vector<Choice> detect() {
  std::vector<Choice> found;
#if defined(EDGEKIT_HOST_TEST)
  found.push_back({"avx512", &avx512::kKernels});  // Its vectors, in baseline instructions.
#elif defined(__x86_64__)
  if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl"))
    found.push_back({"avx512", &avx512::kKernels});
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
    found.push_back({"avx2", &avx2::kKernels});
#endif
#ifdef __aarch64__
  found.push_back({"neon", &baseline::kKernels});
#else
  found.push_back({"baseline", &baseline::kKernels});
#endif
  return found;
}

const std::vector<Choice>& choices() {
  static const std::vector<Choice> found = detect();
  return found;
}

}  // namespace

std::vector<std::string> instruction_sets() {
  std::vector<std::string> names;
  for (const Choice& choice : choices()) names.emplace_back(choice.name);
  return names;
}

bool has_bfloat16() {
#ifdef __x86_64__
  return __builtin_cpu_supports("avx512bf16");
#else
  return false;
#endif
}

const CpuKernels& cpu_kernels(const std::string& instruction_set) {
  for (const Choice& choice : choices())
    if (instruction_set == choice.name) return *choice.kernels;
  throw std::invalid_argument("this processor has no instruction set named " + instruction_set);
}

}  // namespace edgekit
