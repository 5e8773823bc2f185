#pragma once

#include <complex>
#include <concepts>
#include <memory>
#include <optional>
#include <string_view>
#include <type_traits>
#include <utility>

#include <wholestep/array.h>

namespace wholestep {

namespace detail {
struct TensorState;
template <class T>
concept Number = std::is_arithmetic_v<T> || Element<T>;

/// Integers widen to int64, so that a step count has one type however it is written.
template <Number T>
Array number_to_array(T number) {
  if constexpr (std::is_integral_v<T> && !std::is_same_v<T, bool>) {
    return Array::scalar(static_cast<std::int64_t>(number));
  } else {
    return Array::scalar(number);
  }
}
}  // namespace detail

/// A line of the caller's source. Functions take it as a defaulted last argument, to name it in errors.
struct Location {
  Location(const char* file_name = __builtin_FILE(), int line_number = __builtin_LINE())
      : file(file_name), line(line_number) {}
  const char* file;
  int line;
};

/// An immutable array value, cheap to copy.
///
/// Inside a function that is being compiled, operations on tensors are recorded and the results have a type but no
/// elements yet. Anywhere else they are evaluated at once by the reference interpreter, which suits set-up and tests.
/// A tensor with elements that compiled code uses becomes a hidden argument: its values are never built into the code.
class Tensor {
 public:
  Tensor() : Tensor(Array()) {}
  Tensor(Array array);
  template <detail::Number T>
  Tensor(T number) : Tensor(detail::number_to_array(number)) {}
  explicit Tensor(std::shared_ptr<const detail::TensorState> state) : state_(std::move(state)) {}

  [[nodiscard]] DType dtype() const;
  [[nodiscard]] const Shape& shape() const;
  [[nodiscard]] int ndim() const { return static_cast<int>(shape().size()); }
  [[nodiscard]] std::int64_t size() const;

  /// The elements, for as long as the tensor lives. It is an error to ask while they are only being recorded.
  [[nodiscard]] const Array& array(Location where = {}) const&;
  [[nodiscard]] Array array(Location where = {}) const&& { return array(where); }
  template <Element T = double>
  [[nodiscard]] T item(Location where = {}) const {
    return array(where).item<T>();
  }

  [[nodiscard]] const std::shared_ptr<const detail::TensorState>& state() const { return state_; }

 private:
  std::shared_ptr<const detail::TensorState> state_;
};

/// What operations take: a tensor, an array or a C++ number, with the line that it was written on.
/// A number is a literal. It is built into the code, and takes the precision of the tensor that it meets.
struct Operand {
  Operand(Tensor value, Location at = {}) : tensor(std::move(value)), where(at) {}
  Operand(Array value, Location at = {}) : tensor(std::move(value)), where(at) {}
  template <detail::Number T>
  Operand(T number, Location at = {}) : tensor(number), literal(true), where(at) {}

  Tensor tensor;
  bool literal = false;
  Location where;
};

/// While it lives, errors name this line rather than the lines of the library code that works on its behalf.
class CallSite {
 public:
  explicit CallSite(Location where);
  ~CallSite();
  CallSite(const CallSite&) = delete;
  CallSite& operator=(const CallSite&) = delete;

 private:
  bool outermost_;
};

/// The same scalar, which like a literal takes the precision of the tensor that it meets. So does arithmetic on such
/// scalars and literals alone.
[[nodiscard]] Tensor weak(const Tensor& scalar);
[[nodiscard]] bool is_weak(const Tensor& x);

/// The elements, if they are known already: while a function is recorded, that is if they follow from literals and
/// captured tensors, with no loop or branch on the way.
[[nodiscard]] std::optional<Tensor> known_now(const Tensor& x);

/// Names the operations recorded during its lifetime. Kernels take these names in profiles and dumps.
class Label {
 public:
  explicit Label(std::string_view name);
  ~Label();
  Label(const Label&) = delete;
  Label& operator=(const Label&) = delete;
};

}  // namespace wholestep
