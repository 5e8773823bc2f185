#include "codegen/llvm/render_routine.h"

#include "ir/check.h"

namespace wholestep::codegen::llvm {
namespace {

using ir::Op;

Operand intrinsic(Writer& w, std::string_view name, const std::vector<Operand>& x) {
  return w.call(x[0].type, fmt::format("llvm.{}.{}", name, x[0].type.suffix()), x);
}

/// Below AVX-512 no instruction converts a vector to 64-bit integers, but a sum with a large number has a small one in
/// its last bits.
Operand to_integers(Writer& w, const Operand& x, const ValueType& to) {
  const auto saturated = [&] {
    return w.call(to, fmt::format("llvm.fptosi.sat.{}.{}", to.suffix(), x.type.suffix()), {x});
  };
  if (x.type.lanes == 0) return saturated();
  const double most = to.dtype == DType::int64 && x.type.dtype == DType::float64 ? 0x1p50 : 0x1p30;
  const Operand is_large = w.compare("fcmp ugt", intrinsic(w, "fabs", {x}), literal(most, x.type));
  if (most == 0x1p30) {
    const Operand narrow = w.cast("fptosi", x, to.with(DType::int32));
    return w.rarely(is_large, saturated, to.dtype == DType::int32 ? narrow : w.cast("sext", narrow, to));
  }
  const Operand rounder = literal(0x1.8p52, x.type);
  const Operand sum = w.binary("fadd", intrinsic(w, "trunc", {x}), rounder);
  return w.rarely(is_large, saturated, w.binary("sub", w.cast("bitcast", sum, to), w.cast("bitcast", rounder, to)));
}

Operand convert(Writer& w, const Operand& x, const ValueType& to) {
  const DType from = x.type.dtype;
  const bool widens = itemsize(to.dtype) > itemsize(from);
  if (from == to.dtype) return x;
  if (to.dtype == DType::boolean) return w.compare(ir::is_float(from) ? "fcmp une" : "icmp ne", x, literal(0, x.type));
  if (from == DType::boolean) return w.cast(ir::is_float(to.dtype) ? "uitofp" : "zext", x, to);
  if (ir::is_integer(from)) return w.cast(ir::is_float(to.dtype) ? "sitofp" : widens ? "sext" : "trunc", x, to);
  if (ir::is_float(to.dtype)) return w.cast(widens ? "fpext" : "fptrunc", x, to);
  return to_integers(w, x, to);
}

// Division by 0, and of the least integer by -1, would trap. Both remainders are 0, as that by 1 is.
Operand modulo(Writer& w, const Operand& a, const Operand& b) {
  const Operand zero = literal(0, a.type);
  const Operand one = literal(1, a.type);
  const Operand rest = w.binary("srem", a, w.select(w.compare("icmp ule", w.binary("add", b, one), one), one, b));
  const Operand signs_differ = w.compare("icmp slt", w.binary("xor", rest, b), zero);
  return w.select(w.binary("and", w.compare("icmp ne", rest, zero), signs_differ), w.binary("add", rest, b), rest);
}

Operand floor_quotient(Writer& w, const Operand& a, const Operand& b) {
  const Operand zero = literal(0, a.type);
  const Operand one = literal(1, a.type);
  const Operand would_trap = w.compare("icmp ule", w.binary("add", b, one), one);
  const Operand divisor = w.select(would_trap, one, b);
  const Operand quotient = w.binary("sdiv", a, divisor);
  const Operand is_inexact = w.compare("icmp ne", w.binary("srem", a, divisor), zero);
  const Operand was_rounded_up = w.binary("and", is_inexact, w.compare("icmp slt", w.binary("xor", a, b), zero));
  return w.select(would_trap, w.binary("mul", a, b),
                  w.select(was_rounded_up, w.binary("sub", quotient, one), quotient));
}

Operand shifted(Writer& w, Op op, const Operand& a, const Operand& count) {
  const Operand most = literal(8.0 * static_cast<double>(itemsize(a.type.dtype)) - 1, a.type);
  if (op == Op::shift_right) return w.binary("ashr", a, intrinsic(w, "umin", {count, most}));
  return w.select(w.compare("icmp ule", count, most), w.binary("shl", a, count), literal(0, a.type));
}

Operand on_floats(Writer& w, Op op, const std::vector<Operand>& x) {
  const auto first_if = [&](std::string_view test) {
    return w.select(w.compare("fcmp uno", x[0], x[0]), x[0], w.select(w.compare(test, x[0], x[1]), x[0], x[1]));
  };
  switch (op) {
    case Op::add: return w.binary("fadd", x[0], x[1]);
    case Op::subtract: return w.binary("fsub", x[0], x[1]);
    case Op::multiply: return w.binary("fmul", x[0], x[1]);
    case Op::divide: return w.binary("fdiv", x[0], x[1]);
    case Op::negate: return {x[0].type, w.define("fneg {}", x[0].typed())};
    case Op::minimum: return first_if("fcmp olt");
    case Op::maximum: return first_if("fcmp ogt");
    case Op::abs: return intrinsic(w, "fabs", x);
    case Op::fma:
    case Op::copysign:
    case Op::sqrt:
    case Op::floor: return intrinsic(w, ir::name(op), x);
    case Op::less: return w.compare("fcmp olt", x[0], x[1]);
    case Op::less_equal: return w.compare("fcmp ole", x[0], x[1]);
    case Op::equal: return w.compare("fcmp oeq", x[0], x[1]);
    default: ir::internal_error("not an op on floats");
  }
}

Operand on_integers(Writer& w, Op op, const std::vector<Operand>& x) {
  switch (op) {
    case Op::add: return w.binary("add", x[0], x[1]);
    case Op::subtract: return w.binary("sub", x[0], x[1]);
    case Op::multiply: return w.binary("mul", x[0], x[1]);
    case Op::divide: return w.binary("udiv", x[0], x[1]);
    case Op::modulo: return modulo(w, x[0], x[1]);
    case Op::negate: return w.binary("sub", literal(0, x[0].type), x[0]);
    case Op::minimum: return intrinsic(w, "smin", x);
    case Op::maximum: return intrinsic(w, "smax", x);
    case Op::less: return w.compare("icmp slt", x[0], x[1]);
    case Op::less_equal: return w.compare("icmp sle", x[0], x[1]);
    case Op::equal: return w.compare("icmp eq", x[0], x[1]);
    case Op::floor_divide: return floor_quotient(w, x[0], x[1]);
    case Op::shift_left:
    case Op::shift_right: return shifted(w, op, x[0], x[1]);
    case Op::bitwise_xor: return w.binary("xor", x[0], x[1]);
    case Op::bitwise_and:
    case Op::logical_and: return w.binary("and", x[0], x[1]);
    case Op::bitwise_or:
    case Op::logical_or: return w.binary("or", x[0], x[1]);
    case Op::logical_not: return w.binary("xor", x[0], literal(1, x[0].type));
    default: ir::internal_error("not an op on integers");
  }
}

}  // namespace

Operand write_arithmetic(Writer& writer, const Target& target, Op op, const std::vector<Operand>& operands,
                         DType result) {
  if (op == Op::select) return writer.select(operands[0], operands[1], operands[2]);
  if (op == Op::convert) return convert(writer, operands[0], operands[0].type.with(result));
  if (ir::is_elementary_function(op)) return write_elementary_function(writer, target, op, operands);
  return ir::is_float(operands[0].type.dtype) ? on_floats(writer, op, operands) : on_integers(writer, op, operands);
}

}  // namespace wholestep::codegen::llvm
