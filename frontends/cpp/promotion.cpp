#include "frontends/cpp/promotion.h"

#include <algorithm>
#include <utility>

#include "frontends/cpp/verdict.h"

namespace wholestep::detail {
namespace {

enum class Kind : std::uint8_t { boolean, integer, real, complex };

Kind kind_of(DType dtype) {
  if (ir::is_complex(dtype)) return Kind::complex;
  return ir::is_float(dtype) ? Kind::real : ir::is_integer(dtype) ? Kind::integer : Kind::boolean;
}

bool has_no_precision(const Operand& x) { return x.literal || is_weak(x.tensor); }

/// An integer with no precision of its own must not wrap around as it takes that of an int32. A literal is checked now,
/// and any other when the program runs.
Tensor fitting_int32(const Operand& x) {
  const CallSite site(x.where);
  constexpr auto least = std::numeric_limits<std::int32_t>::min();
  constexpr auto most = std::numeric_limits<std::int32_t>::max();
  if (x.literal) {
    const auto value = x.tensor.item<std::int64_t>();
    if (!std::in_range<std::int32_t>(value)) reject(x.where, "int32", ir::too_large_for_int32(value));
    return x.tensor;
  }
  if (const auto range = known_range(x.tensor); range.least >= least && range.most <= most) return x.tensor;
  return where(verdict((x >= least) & (x <= most), ir::Attempt::narrowing, most, x), x, 0);
}

Tensor apply_in(DType dtype, ir::Op op, std::initializer_list<Operand> operands) {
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
  const bool narrows = has_no_precision(x) && x.tensor.dtype() == DType::int64 && dtype == DType::int32;
  Tensor source = narrows ? fitting_int32(x) : x.tensor;
  if (x.literal) return literal(source.array(), dtype);
  if (source.dtype() == dtype) return source;
  const Tensor converted = apply(ir::Op::convert, {source}, ir::Target{{dtype, {}}}, x.where);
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
