#include "frontends/cpp/promotion.h"

#include <algorithm>
#include <utility>

namespace wholestep::detail {
namespace {

enum class Kind : std::uint8_t { boolean, integer, real, complex };

Kind kind_of(DType dtype) {
  if (ir::is_complex(dtype)) return Kind::complex;
  return ir::is_float(dtype) ? Kind::real : ir::is_integer(dtype) ? Kind::integer : Kind::boolean;
}

bool has_no_precision(const Operand& x) { return x.literal || is_weak(x.tensor); }

void expect_to_fit(const Operand& x, DType dtype, ir::Op op) {
  if (!x.literal || dtype != DType::int32 || std::in_range<std::int32_t>(x.tensor.item<std::int64_t>())) return;
  reject(x.where, ir::name(op),
         fmt::format("{} does not fit the int32 that it meets; convert that to int64", x.tensor.item<std::int64_t>()));
}

Tensor apply_in(DType dtype, ir::Op op, std::initializer_list<Operand> operands) {
  for (const Operand& x : operands) expect_to_fit(x, dtype, op);
  const Tensor result =
      apply(op, ir::mapped(operands, [&](const Operand& x) { return as(x, dtype); }), {}, operands.begin()->where);
  const bool stays_weak =
      std::ranges::all_of(operands, has_no_precision) && !std::ranges::all_of(operands, &Operand::literal);
  return stays_weak ? weak(result) : result;
}

}  // namespace

DType common_dtype(std::span<const Operand> operands) {
  Kind kind = Kind::boolean;
  for (const Operand& x : operands) kind = std::max(kind, kind_of(x.tensor.dtype()));
  if (kind == Kind::boolean) return DType::boolean;

  const DType narrow = kind == Kind::integer ? DType::int32 : DType::float32;
  const auto sets_precision = [](const Operand& x) {
    return !has_no_precision(x) && x.tensor.dtype() != DType::boolean;
  };
  const auto needs_wide = [&](const Operand& x) {
    return sets_precision(x) && ir::real_dtype(x.tensor.dtype()) != narrow;
  };
  const bool wide = std::ranges::none_of(operands, sets_precision) || std::ranges::any_of(operands, needs_wide);
  if (kind == Kind::integer) return wide ? DType::int64 : narrow;
  const DType real = wide ? DType::float64 : narrow;
  return kind == Kind::complex ? ir::complex_dtype(real) : real;
}

DType inexact(DType dtype) { return kind_of(dtype) >= Kind::real ? dtype : DType::float64; }

double epsilon_of(DType dtype) {
  const bool single = ir::real_dtype(dtype) == DType::float32;
  return single ? std::numeric_limits<float>::epsilon() : std::numeric_limits<double>::epsilon();
}

Tensor as(const Operand& x, DType dtype) {
  if (x.literal) return literal(x.tensor.array(), dtype);
  if (x.tensor.dtype() == dtype) return x.tensor;
  const Tensor converted = apply(ir::Op::convert, {x.tensor}, ir::Target{{dtype, {}}}, x.where);
  return is_weak(x.tensor) ? weak(converted) : converted;
}

Tensor apply_promoted(ir::Op op, std::initializer_list<Operand> operands) {
  return apply_in(common_dtype(operands), op, operands);
}

Tensor apply_inexact(ir::Op op, std::initializer_list<Operand> operands) {
  return apply_in(inexact(common_dtype(operands)), op, operands);
}

void expect_real(const Operand& x, std::string_view function) {
  if (ir::is_complex(x.tensor.dtype()))
    reject(x.where, function, fmt::format("does not take {}", to_string(x.tensor.dtype())));
}

Tensor as_index(const Operand& x) { return ir::is_integer(x.tensor.dtype()) ? as(x, DType::int64) : as(x); }

}  // namespace wholestep::detail
