// The extension `_edgekit`: a Python function for each entry that the `binding.cpp` files describe.
//
// It does not link libtorch. It asks a tensor for its address, and holds the tensor until the call
// returns. It checks each tensor's device, layout and element size, and trusts `edgekit.ops` for
// the shapes.
#include <pybind11/pybind11.h>

#include <cctype>
#include <cstring>
#include <sstream>
#include <utility>

#include "common/binding.h"

namespace py = pybind11;
using namespace edgekit;
using namespace edgekit::binding;

namespace {

constexpr int kHost = -1;  // as `Tensor.get_device` has it
constexpr uintptr_t kGpuAlignment = 16;

std::vector<std::string> split(const char* names) {
  std::vector<std::string> words;
  std::istringstream text(names);
  for (std::string word; std::getline(text >> std::ws, word, ',');) words.push_back(word);
  return words;
}

// kLargeTile becomes "large_tile".
std::string python_name(const std::string& enumerator) {
  std::string name;
  for (const char letter : enumerator.substr(1)) {
    if (std::isupper(letter) && !name.empty()) name += '_';
    name += char(std::tolower(letter));
  }
  return name;
}

struct Argument : Field {
  std::string name;
  std::vector<std::string> choice_names;
};

std::vector<Argument> arguments_of(const Entry& entry) {
  const std::vector<std::string> names = split(entry.field_names);
  if (names.size() != entry.fields.size())
    throw std::logic_error(std::string(entry.name) + " needs a name for each argument");
  std::vector<Argument> arguments;
  for (size_t i = 0; i < names.size(); ++i) {
    Argument& argument = arguments.emplace_back(Argument{entry.fields[i], names[i], {}});
    for (const std::string& choice : split(argument.choices.names))
      argument.choice_names.push_back(python_name(choice));
  }
  return arguments;
}

// One call's arguments, as the C++ function takes them.
class Call {
 public:
  Call(const Entry& entry, const Target& target)
      : storage_(entry.size / sizeof(uint64_t) + 1), on_gpu_(target.form == "cuda") {
#ifndef EDGEKIT_HOST_TEST
    if (on_gpu_) device_ = target.device;
#endif
  }

  void* data() { return storage_.data(); }

  void set(const Argument& argument, py::handle value) {
    char* place = static_cast<char*>(data()) + argument.offset;
    if (!argument.length) return write(argument, value, place);
    if (py::len(value) > argument.length) throw py::value_error("too many " + argument.name);
    for (py::handle element : value) {
      write(argument, element, place);
      place += argument.size;
    }
  }

 private:
  void write(const Argument& argument, py::handle value, char* place) {
    const auto put = [&](auto typed) { std::memcpy(place, &typed, sizeof typed); };
    const bool wide = argument.size == 8;
    switch (argument.kind) {
      case Kind::kBool:
        return put(value.cast<bool>());
      case Kind::kInteger:
        return wide ? put(value.cast<int64_t>()) : put(value.cast<int>());
      case Kind::kReal:
        return wide ? put(value.cast<double>()) : put(value.cast<float>());
      case Kind::kEnum:
        return put(choice(argument, value.cast<std::string>()));
      case Kind::kStrided:
        return put(strided(argument, value));
      case Kind::kInput:
      case Kind::kOutput:
        if (value.is_none()) return;
        return put(PyObject_CheckBuffer(value.ptr()) ? array(argument, value)
                                                     : tensor(argument, value));
    }
  }

  static int choice(const Argument& argument, const std::string& name) {
    for (size_t i = 0; i < argument.choice_names.size(); ++i)
      if (argument.choice_names[i] == name) return argument.choices.values[i];
    throw py::value_error("there is no " + argument.name + " named " + name);
  }

  void check(const Argument& argument, int device, size_t element_size) const {
    if (device != device_) throw py::value_error(argument.name + " is on the wrong device");
    if (argument.element_size && element_size != argument.element_size)
      throw py::type_error(argument.name + " has elements of the wrong size");
  }

  uintptr_t array(const Argument& argument, py::handle value) {
    const auto buffer = py::reinterpret_borrow<py::buffer>(value);
    py::buffer_info info = buffer.request(argument.kind == Kind::kOutput);
    check(argument, kHost, info.itemsize);
    if (!PyBuffer_IsContiguous(info.view(), 'C'))
      throw py::value_error(argument.name + " is not contiguous");
    held_.push_back(buffer);
    return reinterpret_cast<uintptr_t>(info.ptr);
  }

  uintptr_t address(const Argument& argument, py::handle tensor) {
    check(argument, tensor.attr("get_device")().cast<int>(),
          tensor.attr("element_size")().cast<size_t>());
    held_.push_back(py::reinterpret_borrow<py::object>(tensor));
    return tensor.attr("data_ptr")().cast<uintptr_t>();
  }

  uintptr_t tensor(const Argument& argument, py::handle value) {
    if (argument.kind == Kind::kOutput) {
      if (!value.attr("is_contiguous")().cast<bool>())
        throw py::value_error(argument.name + " is not contiguous");
      return address(argument, value);
    }
    const py::object dense = value.attr("contiguous")();
    const uintptr_t start = address(argument, dense);
    // The CUDA kernels read their 16-bit maps, which are untyped, 16 bytes at a time.
    const bool misaligned = on_gpu_ && !argument.element_size && start % kGpuAlignment;
    return misaligned ? address(argument, dense.attr("clone")()) : start;
  }

  Strided strided(const Argument& argument, py::handle value) {
    Strided view{reinterpret_cast<const void*>(address(argument, value)), {}};
    const py::tuple strides = value.attr("stride")();
    if (strides.size() > std::size(view.strides))
      throw py::value_error(argument.name + " has too many axes");
    for (size_t axis = 0; axis < strides.size(); ++axis)
      view.strides[axis] = strides[axis].cast<int64_t>();
    return view;
  }

  std::vector<uint64_t> storage_;
  std::vector<py::object> held_;
  bool on_gpu_;
  int device_ = kHost;
};

Target target_of(py::handle value) {
  const auto [form, threads, device, stream] =
      value.cast<std::tuple<std::string, int, int, uintptr_t>>();
  return {form, threads, device, reinterpret_cast<void*>(stream)};
}

py::object to_python(const Value& value) {
  return std::visit(
      []<class T>(const T& held) -> py::object {
        if constexpr (std::is_same_v<T, std::monostate>)
          return py::none();
        else if constexpr (std::is_same_v<T, Bytes>)
          return py::bytearray(held.data(), held.size());
        else
          return py::cast(held);
      },
      value);
}

std::string annotation(const Argument& argument) {
  std::string choices;
  for (const std::string& name : argument.choice_names)
    choices += (choices.empty() ? "\"" : ", \"") + name + "\"";
  const std::string of_kind[] = {"bool",    "int",     "float", "Literal[" + choices + "]",
                                 "_Memory", "_Memory", "Tensor"};
  const std::string& one = of_kind[int(argument.kind)];
  return argument.length ? "Sequence[" + one + "]" : one;
}

// The function's entry in `_edgekit.pyi`, which is also its docstring.
std::string signature(const Entry& entry, const std::vector<Argument>& arguments) {
  std::string lines = entry.takes_target ? "    target: _Target,\n    /,\n" : "";
  if (!arguments.empty()) lines += "    *,\n";
  for (const Argument& argument : arguments)
    lines += "    " + argument.name + ": " + annotation(argument) + ",\n";
  const char* results[] = {"None", "bool", "int", "float", "str", "bytearray"};
  return entry.name + ("(" + (lines.empty() ? "" : "\n" + lines)) + ") -> " +
         results[entry.result.index()];
}

// A kernel's call, kept to be run again.
struct Step {
  const Entry* entry;
  Target target;
  Call call;
};

using Steps = std::vector<Step>;
thread_local Steps* recording = nullptr;

py::tuple record(const py::function& function) {
  auto* steps = new Steps;
  const py::capsule owner(steps, [](void* owned) { delete static_cast<Steps*>(owned); });
  struct Restore {
    Steps* earlier;
    ~Restore() { recording = earlier; }
  } restore{std::exchange(recording, steps)};
  return py::make_tuple(owner, function());
}

void replay(const py::capsule& owner, int threads) {
  Steps& steps = *owner.get_pointer<Steps>();
  const py::gil_scoped_release released;
  for (Step& step : steps) {
    step.target.threads = threads;
    step.entry->call(step.target, step.call.data());
  }
}

void define(py::module_& module, const Entry& entry) {
  const std::vector<Argument> arguments = arguments_of(entry);
  const std::string usage = signature(entry, arguments);
  const auto function = [&entry, arguments, usage](py::args positional, py::kwargs named) {
    if (positional.size() != size_t(entry.takes_target) || named.size() != arguments.size())
      throw py::type_error("expected " + usage);
    const Target target = entry.takes_target ? target_of(positional[0]) : Target{};
    Call call(entry, target);
    for (const Argument& argument : arguments) {
      PyObject* value = PyDict_GetItemString(named.ptr(), argument.name.c_str());
      if (!value) throw py::type_error("expected " + usage);
      call.set(argument, value);
    }
    Value result;
    {
      const py::gil_scoped_release released;
      result = entry.call(target, call.data());
    }
    if (recording && entry.takes_target) recording->push_back({&entry, target, std::move(call)});
    return to_python(result);
  };
  module.def(entry.name, function, usage.c_str());
}

}  // namespace

PYBIND11_MODULE(_edgekit, module) {
  py::options options;
  options.disable_function_signatures();
  for (const Entry& entry : entries) define(module, entry);
  module.def("record", record, py::kw_only(), py::arg("function"),
             "record(*, function: Callable[[], Tensor]) -> tuple[object, Tensor]");
  module.def("replay", replay, py::kw_only(), py::arg("steps"), py::arg("threads"),
             "replay(*, steps: object, threads: int) -> None");
  for (const Constant& constant : constants) module.attr(constant.name) = to_python(constant.value);
}
