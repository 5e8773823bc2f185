#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>
#include <wholestep/wholestep.h>

// The compiled part of the package, wholestep._core. It is private: the Python around it takes nests of tensors apart,
// and gives the public names their signatures and documentation.

namespace wholestep::python {

namespace nb = nanobind;
using namespace nb::literals;
using detail::Body;
using detail::Leaves;

/// A Python number becomes a weak scalar, and an array is shared if its layout allows.
[[nodiscard]] Tensor to_tensor(nb::handle object);
/// Here a Python number is a literal.
[[nodiscard]] Operand to_operand(nb::handle object);
[[nodiscard]] Leaves to_leaves(nb::handle sequence);
[[nodiscard]] DType to_dtype(nb::handle object);
[[nodiscard]] nb::object to_python(const Tensor& tensor);
[[nodiscard]] nb::object to_python(const Leaves& leaves);
[[nodiscard]] nb::object to_python(DType dtype);

/// The innermost line of Python outside the package.
[[nodiscard]] Location user_line();

/// As a call guard, it makes an operation's errors name that line.
struct AtUserLine {
  CallSite site{user_line()};
};

/// While it lives, other threads may run Python, and Ctrl-C ends a loop of a program.
class Running {
 public:
  Running();
  ~Running();
  Running(const Running&) = delete;
  Running& operator=(const Running&) = delete;

 private:
  InterruptCheck check_;
  PyThreadState* state_ = nullptr;
};

/// Has the interpreter stop the daemon threads that are running, before it ends.
void watch_for_exit();

/// A Python function from a list of tensors to another, which the caller keeps alive. It may be called without the GIL.
/// Its arguments are weak where those of `like` are.
[[nodiscard]] Body body_of(nb::handle function, const Leaves& like = {});

void bind_tensor(nb::module_& module);
void bind_ops(nb::module_& module);
void bind_transforms(nb::module_& module);
void bind_program(nb::module_& module);
void bind_methods(nb::module_& module);
void bind_solvers(nb::module_& module);
void bind_optimisers(nb::module_& module);
void bind_machine(nb::module_& module);
void bind_cases(nb::module_& module);
void bind_experiments(nb::module_& module);
void bind_geometry(nb::module_& module);

/// Converts as the function is called, and not as it is chosen, so that a failure can say what is wrong. Such a type
/// therefore cannot be an argument inside an optional or another container, nor choose among overloads.
template <class T, T (*convert)(nb::handle)>
struct LateCaster {
  using Value = T;
  template <class>
  using Cast = T;
  template <class>
  static constexpr bool can_cast() {
    return true;
  }

  bool from_python(nb::handle object, std::uint32_t /*flags*/, nb::detail::cleanup_list* /*cleanup*/) noexcept {
    source = object;
    return true;
  }
  explicit operator T() const { return convert(source); }

  static nb::handle from_cpp(const T& value, nb::rv_policy /*policy*/, nb::detail::cleanup_list* /*cleanup*/) noexcept {
    try {
      return to_python(value).release();
    } catch (...) {
      return PyErr_NoMemory();
    }
  }

  nb::handle source;
};

}  // namespace wholestep::python

namespace nanobind::detail {

template <>
struct type_caster<ws::Tensor> : ws::python::LateCaster<ws::Tensor, ws::python::to_tensor> {
  static constexpr auto Name = io_name("object", "wholestep.Tensor");
};
template <>
struct type_caster<ws::Operand> : ws::python::LateCaster<ws::Operand, ws::python::to_operand> {
  static constexpr auto Name = const_name("object");
};
template <>
struct type_caster<ws::detail::Leaves> : ws::python::LateCaster<ws::detail::Leaves, ws::python::to_leaves> {
  static constexpr auto Name = io_name("collections.abc.Sequence[object]", "list[wholestep.Tensor]");
};
template <>
struct type_caster<ws::DType> : ws::python::LateCaster<ws::DType, ws::python::to_dtype> {
  static constexpr auto Name = io_name("object", "numpy.dtype");
};

}  // namespace nanobind::detail
