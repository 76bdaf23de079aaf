// How a folder's `binding.cpp` offers its kernels to Python. Arguments cross by name.
//
// A binding only describes: it lists names, and the compiler supplies their types. `module.cpp`
// turns the descriptions into Python functions, so pybind11 is compiled once.
//
// | C++                    | Python                                                         |
// | ---------------------- | -------------------------------------------------------------- |
// | bool, integers, floats | bool, int, float                                               |
// | an EDGEKIT_ENUM        | a string: kBfloat16 is "bfloat16"                              |
// | const T*               | a tensor, an array or None; a strided tensor is copied         |
// | T*                     | the same, but it must be contiguous                            |
// | Strided                | a tensor as it lies                                            |
// | T[N]                   | a sequence of up to N; zeros follow it                         |
// | std::vector<T> result  | a bytearray, for `np.frombuffer`                               |
#pragma once

#include <stdexcept>
#include <string>
#include <tuple>
#include <type_traits>
#include <variant>
#include <vector>

#include "common/matrix.h"

namespace edgekit::binding {

enum class Kind { kBool, kInteger, kReal, kEnum, kInput, kOutput, kStrided };

struct Choices {
  const char* names = "";  // as written, with commas
  std::vector<int> values;
};

struct Field {
  Kind kind;
  size_t offset;
  size_t size;
  size_t element_size = 0;  // of what a pointer points to; 0 for void
  size_t length = 0;        // of an array; 0 for a single value
  Choices choices{};
};

// Where a kernel runs: `form` is "cuda" or an instruction set.
struct Target {
  std::string form;
  int threads, device;
  void* stream;
};

using Bytes = std::vector<char>;
using Value = std::variant<std::monostate, bool, int64_t, double, std::string, Bytes>;

struct Entry {
  const char* name;
  const char* field_names;  // as written, with commas
  std::vector<Field> fields;
  size_t size;  // of the arguments
  bool takes_target;
  Value result;  // a value of the result's type
  Value (*call)(const Target&, void* arguments);
};

struct Constant {
  const char* name;
  Value value;
};

inline std::vector<Entry> entries;
inline std::vector<Constant> constants;

template <class Enum>
Choices choices();

template <class T>
Value to_value(const T& value) {
  if constexpr (std::is_same_v<T, bool>) {
    return value;
  } else if constexpr (std::is_integral_v<T>) {
    return int64_t(value);
  } else if constexpr (std::is_floating_point_v<T>) {
    return double(value);
  } else if constexpr (std::is_convertible_v<T, std::string>) {
    return std::string(value);
  } else {
    const auto* start = reinterpret_cast<const char*>(value.data());
    return Bytes(start, start + value.size() * sizeof(value[0]));
  }
}

template <class T>
Field field_at(size_t offset) {
  Field field{Kind::kInteger, offset, sizeof(T)};
  if constexpr (std::is_array_v<T>) {
    field = field_at<std::remove_extent_t<T>>(offset);
    field.length = std::extent_v<T>;
  } else if constexpr (std::is_pointer_v<T>) {
    using Element = std::remove_pointer_t<T>;
    field.kind = std::is_const_v<Element> ? Kind::kInput : Kind::kOutput;
    if constexpr (!std::is_void_v<Element>) field.element_size = sizeof(Element);
  } else if constexpr (std::is_enum_v<T>) {
    static_assert(sizeof(T) == sizeof(int));
    field.kind = Kind::kEnum;
    field.choices = choices<T>();
  } else if constexpr (std::is_same_v<T, Strided>) {
    field.kind = Kind::kStrided;
  } else if constexpr (std::is_same_v<T, bool>) {
    field.kind = Kind::kBool;
  } else if constexpr (std::is_floating_point_v<T>) {
    field.kind = Kind::kReal;
  } else {
    static_assert(std::is_integral_v<T> && sizeof(T) >= sizeof(int));
  }
  return field;
}

// Describes `members`, which lie inside `whole`.
template <class Members>
std::vector<Field> fields_of(const void* whole, Members&& members) {
  const auto offset = [&](const void* member) {
    return size_t(static_cast<const char*>(member) - static_cast<const char*>(whole));
  };
  return std::apply(
      [&]<class... T>(T&... member) { return std::vector<Field>{field_at<T>(offset(&member))...}; },
      members);
}

template <class Result, class Call>
Value result_of(const Call& call) {
  if constexpr (std::is_void_v<Result>)
    return call(), Value{};
  else
    return to_value(call());
}

template <class Result>
Value example_of() {
  return result_of<Result>([] { return Result(); });
}

template <auto Function, class Result, class... Arguments>
bool add_function(const char* name, const char* names, Result (*)(Arguments...)) {
  using Tuple = std::tuple<Arguments...>;
  Tuple tuple;
  entries.push_back({name, names, fields_of(&tuple, tuple), sizeof tuple, false,
                     example_of<Result>(), [](const Target&, void* arguments) {
                       return result_of<Result>(
                           [&] { return std::apply(Function, *static_cast<Tuple*>(arguments)); });
                     }});
  return true;
}

// `Named` is a parameter struct that can list its fields. `Run` takes it, after any target.
template <class Named, auto Run>
bool add_struct(const char* name, const char* names) {
  constexpr bool targeted = std::is_invocable_v<decltype(Run), Target, Named>;
  static constexpr auto run = [](const Target& target, const Named& params) {
    if constexpr (targeted)
      return Run(target, params);
    else
      return Run(params);
  };
  using Result = decltype(run(Target{}, Named{}));
  Named named{};
  entries.push_back({name, names, fields_of(&named, named.edgekit_fields()), sizeof named, targeted,
                     example_of<Result>(), [](const Target& target, void* arguments) {
                       return result_of<Result>(
                           [&] { return run(target, *static_cast<Named*>(arguments)); });
                     }});
  return true;
}

// The instruction sets that both this build and this processor have, the best first.
const std::vector<std::string>& instruction_sets();

// Whether this processor has the instructions that the AVX-512 form uses for an arithmetic.
bool avx512_has(Arithmetic);

// Runs the form of a kernel that the target names. A form that it lacks is null.
template <class Params, void (*Cuda)(const Params&, int device, void* stream),
          void (*Baseline)(const Params&, int threads) = nullptr,
          void (*Better)(const Params&, int threads) = nullptr,
          void (*Avx512)(const Params&, int threads) = nullptr>
void dispatch(const Target& target, const Params& params) {
  const auto cuda = Cuda;
  auto cpu = Baseline;
  if (target.form == "avx2" || target.form == "dotprod") cpu = Better;
  if (target.form == "avx512") {
    cpu = Avx512;
    if constexpr (requires { params.arithmetic; })
      if (!avx512_has(params.arithmetic)) cpu = Better;
  }
  if (target.form == "cuda" && cuda) return cuda(params, target.device, target.stream);
  for (const std::string& available : instruction_sets())
    if (target.form == available && cpu) return cpu(params, target.threads);
  throw std::invalid_argument("this kernel has no form for " + target.form + " here");
}

}  // namespace edgekit::binding

#ifdef EDGEKIT_WITH_CUDA
#define EDGEKIT_CUDA_FORM(name) name##_cuda
#else
#define EDGEKIT_CUDA_FORM(name) nullptr
#endif

#if defined(EDGEKIT_HOST_TEST)
#define EDGEKIT_CPU_FORMS(name) baseline::name, nullptr, avx512::name
#elif defined(__x86_64__)
#define EDGEKIT_CPU_FORMS(name) baseline::name, avx2::name, avx512::name
#elif defined(__aarch64__)
#define EDGEKIT_CPU_FORMS(name) baseline::name, dotprod::name
#else
#define EDGEKIT_CPU_FORMS(name) baseline::name
#endif

#define EDGEKIT_DECLARE_CPU_FORMS(name, Params) \
  namespace baseline {                          \
  void name(const Params&, int threads);        \
  }                                             \
  namespace avx2 {                              \
  void name(const Params&, int threads);        \
  }                                             \
  namespace dotprod {                           \
  void name(const Params&, int threads);        \
  }                                             \
  namespace avx512 {                            \
  void name(const Params&, int threads);        \
  }

// The structured binding does not compile unless every field of the struct is listed.
#define EDGEKIT_BIND_STRUCT(name, Params, run, ...)          \
  struct name##_named : Params {                             \
    auto edgekit_fields() { return std::tie(__VA_ARGS__); }  \
    static void edgekit_count(Params edgekit_params) {       \
      [[maybe_unused]] auto& [__VA_ARGS__] = edgekit_params; \
    }                                                        \
  };                                                         \
  static const bool name##_bound = binding::add_struct<name##_named, run>(#name, #__VA_ARGS__)

// `name(const Params&, int threads)` in `cpu.cpp`, and `name_cuda` in `cuda.cu`.
#define EDGEKIT_KERNEL(name, Params, ...)                                                          \
  EDGEKIT_DECLARE_CPU_FORMS(name, Params)                                                          \
  EDGEKIT_BIND_STRUCT(                                                                             \
      name, Params, (binding::dispatch<Params, EDGEKIT_CUDA_FORM(name), EDGEKIT_CPU_FORMS(name)>), \
      __VA_ARGS__)

#define EDGEKIT_CPU_KERNEL(name, Params, ...)                                                      \
  EDGEKIT_DECLARE_CPU_FORMS(name, Params)                                                          \
  EDGEKIT_BIND_STRUCT(name, Params, (binding::dispatch<Params, nullptr, EDGEKIT_CPU_FORMS(name)>), \
                      __VA_ARGS__)

#define EDGEKIT_CUDA_KERNEL(name, Params, ...)                                            \
  EDGEKIT_BIND_STRUCT(name, Params, (binding::dispatch<Params, EDGEKIT_CUDA_FORM(name)>), \
                      __VA_ARGS__)

// `Result name(const Params&)`, compiled once, on host memory.
#define EDGEKIT_HOST_KERNEL(name, Params, ...) EDGEKIT_BIND_STRUCT(name, Params, name, __VA_ARGS__)

// An ordinary function on host memory, and the names of its arguments in order.
#define EDGEKIT_FUNCTION(name, ...) \
  static const bool name##_bound = binding::add_function<name>(#name, #__VA_ARGS__, name)

#define EDGEKIT_CONSTANT(name, value) \
  static const bool name##_bound =    \
      (binding::constants.push_back({#name, binding::to_value(value)}), true)

// It stands before the kernels that take the enum.
#define EDGEKIT_ENUM(Enum, ...)                                          \
  template <>                                                            \
  inline binding::Choices binding::choices<Enum>() {                     \
    using enum Enum;                                                     \
    Choices found{#__VA_ARGS__, {}};                                     \
    for (Enum value : {__VA_ARGS__}) found.values.push_back(int(value)); \
    return found;                                                        \
  }

namespace edgekit {
EDGEKIT_ENUM(Precision, kFloat32, kBfloat16, kFloat16)
EDGEKIT_ENUM(Arithmetic, kFloat32, kBfloat16, kInt8)
}  // namespace edgekit
