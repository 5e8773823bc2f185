#include "codegen/llvm/writer.h"

#include <bit>

namespace wholestep::codegen::llvm {

std::string ValueType::text() const {
  const std::string scalar = dtype == DType::float64   ? "double"
                             : dtype == DType::float32 ? "float"
                                                       : element().suffix();
  return lanes == 0 ? scalar : fmt::format("<{} x {}>", lanes, scalar);
}

std::string ValueType::suffix() const {
  const std::size_t bits = dtype == DType::boolean && !in_memory ? 1 : 8 * itemsize(dtype);
  return fmt::format("{}{}{}", lanes == 0 ? "" : fmt::format("v{}", lanes), ir::is_float(dtype) ? 'f' : 'i', bits);
}

Operand literal(const Array& scalar, int lanes) {
  const ValueType type{scalar.dtype(), lanes};
  // LLVM spells a float as the bits of the equal double.
  const std::string text = ir::is_float(type.dtype)
                               ? fmt::format("0x{:016X}", std::bit_cast<std::uint64_t>(scalar.item()))
                               : fmt::to_string(scalar.item<std::int64_t>());
  return {type, lanes == 0 ? text : fmt::format("splat ({} {})", type.element().text(), text)};
}

Operand literal(double value, const ValueType& type) {
  return literal(Array::scalar(value).astype(type.dtype), type.lanes);
}

Operand sequence(const ValueType& type, const std::function<int(int)>& element) {
  std::vector<std::string> elements(type.lanes);
  for (int i = 0; i < type.lanes; ++i) elements[i] = fmt::format("{} {}", type.element().text(), element(i));
  return {type, fmt::format("<{}>", fmt::join(elements, ", "))};
}

// The empty assembly hides that it counts. LLVM would otherwise spend half its time on strength reduction, and give
// each array a pointer of its own to advance, for which there are too few registers.
void Writer::count_on(std::string_view next, std::string_view counter) {
  line(R"({} = call i64 asm "", "=r,0"(i64 {}) nounwind willreturn memory(none))", next,
       define("add nsw i64 {}, 1", counter));
}

Operand Writer::binary(std::string_view opcode, const Operand& a, const Operand& b) {
  return {a.type, define("{} {}, {}", opcode, a.typed(), b.name)};
}

Operand Writer::compare(std::string_view opcode, const Operand& a, const Operand& b) {
  return {a.type.with(DType::boolean), binary(opcode, a, b).name};
}

Operand Writer::select(const Operand& condition, const Operand& if_true, const Operand& if_false) {
  return {if_true.type, define("select {}, {}, {}", condition.typed(), if_true.typed(), if_false.typed())};
}

Operand Writer::cast(std::string_view opcode, const Operand& x, const ValueType& to) {
  return {to, define("{} {} to {}", opcode, x.typed(), to.text())};
}

Operand Writer::splat(const Operand& scalar, int lanes) {
  const ValueType type{scalar.type.dtype, lanes};
  const Operand first{type, define("insertelement {} poison, {}, i64 0", type.text(), scalar.typed())};
  return shuffle(first, first, lanes, [](int) { return 0; });
}

Operand Writer::first_lane(const Operand& vector) {
  return {vector.type.element(), define("extractelement {}, i64 0", vector.typed())};
}

Operand Writer::shuffle(const Operand& a, const Operand& b, int lanes, const std::function<int(int)>& source) {
  const Operand mask = sequence({DType::int32, lanes}, source);
  return {{a.type.dtype, lanes, a.type.in_memory},
          define("shufflevector {}, {}, {}", a.typed(), b.typed(), mask.typed())};
}

Operand Writer::any_lane(const Operand& condition) {
  if (condition.type.lanes == 0) return condition;
  return call({DType::boolean}, "llvm.vector.reduce.or." + condition.type.suffix(), {condition});
}

Operand Writer::rarely(const Operand& condition, const std::function<Operand()>& if_true, const Operand& if_false) {
  const int number = registers_++;
  line("br label %usual{}", number);
  label(fmt::format("usual{}", number));
  line("br {0}, label %rare{1}, label %joined{1}, !prof !{{!\"branch_weights\", i32 1, i32 10000}}",
       any_lane(condition).typed(), number);
  label(fmt::format("rare{}", number));
  const Operand mixed = select(condition, if_true(), if_false);
  line("br label %joined{}", number);
  label(fmt::format("joined{}", number));
  return {mixed.type,
          define("phi {0} [{1}, %usual{3}], [{2}, %rare{3}]", mixed.type.text(), if_false.name, mixed.name, number)};
}

std::string Writer::call(std::string_view result, std::string_view function, const std::vector<Argument>& arguments) {
  std::vector<std::string> types;
  std::vector<std::string> typed;
  for (const auto& [type, name] : arguments) {
    types.push_back(type);
    typed.push_back(fmt::format("{} {}", type, name));
  }
  // Intrinsics know their own attributes. Anything else is a pure function of the maths library.
  const std::string_view attributes = function.starts_with("llvm.") ? "" : " nounwind willreturn memory(none)";
  declarations_.insert(fmt::format("declare {} @{}({}){}", result, function, fmt::join(types, ", "), attributes));
  const std::string text = fmt::format("call {} @{}({})", result, function, fmt::join(typed, ", "));
  if (result != "void") return define("{}", text);
  line("{}", text);
  return {};
}

Operand Writer::call(const ValueType& result, std::string_view function, const std::vector<Operand>& arguments) {
  std::vector<Argument> pairs;
  pairs.reserve(arguments.size());
  for (const Operand& argument : arguments) pairs.emplace_back(argument.type.text(), argument.name);
  return {result, call(result.text(), function, pairs)};
}

}  // namespace wholestep::codegen::llvm
