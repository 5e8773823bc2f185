#pragma once

#include <fmt/format.h>

#include <functional>
#include <set>
#include <string>
#include <vector>

#include "ir/type.h"

namespace wholestep::codegen::llvm {

/// A scalar type of LLVM, or a vector of one.
struct ValueType {
  DType dtype = DType::int64;
  /// 0 for a scalar.
  int lanes = 0;
  /// A bool takes a byte in memory and a bit in a register.
  bool in_memory = false;

  [[nodiscard]] ValueType element() const { return {dtype, 0, in_memory}; }
  [[nodiscard]] ValueType with(DType other) const { return {other, lanes}; }
  [[nodiscard]] ValueType stored() const { return {dtype, lanes, true}; }
  /// Such as "<4 x double>".
  [[nodiscard]] std::string text() const;
  /// As in the names of intrinsics: "v4f64".
  [[nodiscard]] std::string suffix() const;
};

/// A register or a constant.
struct Operand {
  ValueType type;
  std::string name;

  /// With its type in front.
  [[nodiscard]] std::string typed() const { return type.text() + " " + name; }
};

[[nodiscard]] Operand literal(const Array& scalar, int lanes = 0);
[[nodiscard]] Operand literal(double value, const ValueType& type);
/// The constant vector of element(0), element(1), ..., each an integer.
[[nodiscard]] Operand sequence(const ValueType& type, const std::function<int(int)>& element);

/// Writes the body of one function as LLVM assembly.
class Writer {
 public:
  explicit Writer(std::set<std::string>& declarations) : declarations_(declarations) {}

  template <class... Arguments>
  void line(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    text_ += "  " + fmt::format(format, std::forward<Arguments>(arguments)...) + "\n";
  }

  /// Writes an instruction that has a result, and returns the result's name.
  template <class... Arguments>
  std::string define(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    std::string name = fmt::format("%r{}", registers_++);
    line("{} = {}", name, fmt::format(format, std::forward<Arguments>(arguments)...));
    return name;
  }

  void label(std::string_view name) { text_ += fmt::format("{}:\n", name); }

  /// Defines the next value of a loop's counter.
  void count_on(std::string_view next, std::string_view counter);

  /// An instruction of the form "opcode type a, b" whose result has the type of a.
  Operand binary(std::string_view opcode, const Operand& a, const Operand& b);
  Operand compare(std::string_view opcode, const Operand& a, const Operand& b);
  Operand select(const Operand& condition, const Operand& if_true, const Operand& if_false);
  Operand cast(std::string_view opcode, const Operand& x, const ValueType& to);
  Operand splat(const Operand& scalar, int lanes);
  Operand first_lane(const Operand& vector);
  /// Lane i of the result is lane source(i) of a followed by b.
  Operand shuffle(const Operand& a, const Operand& b, int lanes, const std::function<int(int)>& source);

  /// As `select`, but the code of `if_true` runs only if the condition holds in some lane.
  Operand rarely(const Operand& condition, const std::function<Operand()>& if_true, const Operand& if_false);
  Operand any_lane(const Operand& condition);

  /// Declares and calls a function. Each argument is a type and a name.
  using Argument = std::pair<std::string, std::string>;
  std::string call(std::string_view result, std::string_view function, const std::vector<Argument>& arguments);
  Operand call(const ValueType& result, std::string_view function, const std::vector<Operand>& arguments);

  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  std::set<std::string>& declarations_;
  std::string text_;
  int registers_ = 0;
};

}  // namespace wholestep::codegen::llvm
