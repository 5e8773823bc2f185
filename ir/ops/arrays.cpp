#include <numbers>
#include <utility>

#include "ir/interpreter.h"
#include "ir/ops/elements.h"

namespace wholestep::ir {
namespace {

Types infer_update(const Node& node, const Types& operands) {
  expect_operands(node, 3);
  const int axis = node.get<Along>().axis;
  const Type& whole = operands[0];
  const Type& part = operands[2];
  expect_axis(node, whole, axis);
  expect_index(node, operands[1], "the start");
  if (part.dtype != whole.dtype || part.rank() != whole.rank() || part.shape[axis] > whole.shape[axis] ||
      with_extent(part.shape, axis, whole.shape[axis]) != whole.shape) {
    reject(node, "{} is not a part of {} along axis {}", to_string(part), to_string(whole), axis);
  }
  return {whole};
}

std::vector<Array> evaluate_update(const Node& node, const Inputs& operands) {
  const int axis = node.get<Along>().axis;
  Array result = *operands[0];
  const Array& part = *operands[2];
  const std::int64_t start = clamped_start(*operands[1], part.shape()[axis], result.shape()[axis]);
  for_each_element(part.shape(), [&](Coordinates at, std::int64_t offset) {
    at[axis] += start;
    copy_element(part, offset, result, offset_of(result.shape(), at));
  });
  return only(std::move(result));
}

Tangent transpose_update(const Transposition& at, int operand) {
  Builder& b = at.builder;
  const int axis = at.node.get<Along>().axis;
  const Value start = at.node.operands[1];
  const Type part = b.type(at.node.operands[2]);
  if (operand == 0) return b.add(Op::dynamic_update, {at.cotangent, start, b.zeros(part)}, Along{axis});
  return b.add(Op::dynamic_slice, {at.cotangent, start}, Slice{axis, 0, part.shape[axis]});
}

Types infer_reduce(const Node& node, const Types& operands) {
  expect_operands(node, 1);
  const auto& [axis, combine, whole] = node.get<Reduce>();
  const Type& x = operands[0];
  expect_axis(node, x, axis);
  if (combine != Op::add && combine != Op::minimum && combine != Op::maximum) reject(node, "not by {}", name(combine));
  if (x.dtype == DType::boolean || (is_complex(x.dtype) && combine != Op::add)) {
    reject(node, "{} does not take {}", name(combine), to_string(x.dtype));
  }
  return {{x.dtype, with_extent(x.shape, axis, 1)}};
}

/// Combines the entries from `start` on by halves, so that rounding errors grow only as log(count).
Array reduce_range(const Array& x, const Reduce& reduce, std::int64_t start, std::int64_t count) {
  if (count == 1) return evaluate({.op = Op::slice, .attributes = Slice{reduce.axis, start, 1}}, {&x})[0];
  const Array first = reduce_range(x, reduce, start, count / 2);
  const Array second = reduce_range(x, reduce, start + count / 2, count - count / 2);
  return evaluate({.op = reduce.combine}, {&first, &second})[0];
}

std::vector<Array> evaluate_reduce(const Node& node, const Inputs& operands) {
  const auto& reduce = node.get<Reduce>();
  const std::int64_t count = operands[0]->shape()[reduce.axis];
  if (count > 0) return only(reduce_range(*operands[0], reduce, 0, count));
  return only(broadcast_elements(identity_of(reduce.combine, node.type().dtype), node.type().shape));
}

// Entries that tie for the extreme share equally in its tangent.
Tangent tangent_of_reduce(const Linearisation& at) {
  Builder& b = at.builder;
  const auto& [axis, combine, whole] = at.node.get<Reduce>();
  if (combine == Op::add) return same_op_on_tangents(at);
  const auto sum = [&, axis = axis](Value x) { return b.add(Op::reduce, {x}, Reduce{axis}); };
  const Value chosen = b.convert(b.add(Op::equal, {at.node.operands[0], at.result}), at.node.type().dtype);
  const Value shares = b.add(Op::divide, {chosen, sum(chosen)});
  return sum(b.add(Op::scale, {shares, *at.tangents[0]}));
}

Tangent transpose_reduce(const Transposition& at, int /*operand*/) {
  if (at.node.get<Reduce>().combine != Op::add) return std::nullopt;
  return at.builder.broadcast(at.cotangent, Shape(at.builder.type(at.node.operands[0]).shape));
}

Types infer_fft(const Node& node, const Types& operands) {
  const auto& fft = node.get<Fft>();
  const bool planar = node.op == Op::planar_fft;
  expect_operands(node, planar && !fft.real_input() ? 2 : 1);
  const Type& x = operands[0];
  expect_axis(node, x, fft.axis);
  const bool wants_real = planar || fft.real_input();
  if (!(wants_real ? is_float(x.dtype) : is_complex(x.dtype)) || operands.back() != x) {
    reject(node, "takes {} values, not {}", wants_real ? "real" : "complex", to_string(x.dtype));
  }
  if (fft.length < 1) reject(node, "the length must be at least 1, not {}", fft.length);
  if (fft.head < 1 || fft.tail < 0 || (fft.real && fft.tail != 0) || (fft.folded && !fft.real) ||
      fft.modes() > fft.all_modes()) {
    reject(node, "length {} has 1 to {} modes, not {}", fft.length, fft.all_modes(), fft.modes());
  }
  const std::int64_t expected = fft.inverse ? fft.modes() : fft.length;
  if (x.shape[fft.axis] != expected) {
    reject(node, "axis {} of shape {} should have {} entries", fft.axis, to_string(x.shape), expected);
  }
  const Shape shape = with_extent(x.shape, fft.axis, fft.inverse ? fft.length : fft.modes());
  if (planar) return Types(fft.real_output() ? 1 : 2, Type{x.dtype, shape});
  return {{fft.real_output() ? real_dtype(x.dtype) : complex_dtype(x.dtype), shape}};
}

using Complex = std::complex<double>;

/// The defining sum, in O(n^2) operations a line, on complex128 values.
class Dft {
 public:
  explicit Dft(const Fft& fft) : fft_(fft), roots_(fft.length) {
    const long double turn = (fft.inverse ? 2 : -2) * std::numbers::pi_v<long double> / fft.length;
    for (std::int64_t k = 0; k < fft.length; ++k) roots_[k] = Complex(std::polar(1.0L, turn * k));
  }

  [[nodiscard]] Array operator()(const Array& x, const Shape& shape) const {
    Array result(DType::complex128, shape);
    const std::span in = x.values<Complex>();
    const std::span out = result.values<Complex>();
    const std::int64_t stride = strides_of(x.shape())[fft_.axis];
    for_each_element(shape, [&](Coordinates at, std::int64_t offset) {
      const std::int64_t i = std::exchange(at[fft_.axis], 0);
      const std::int64_t line = offset_of(x.shape(), at);
      for (std::int64_t j = 0; j < x.shape()[fft_.axis]; ++j) out[offset] += term(in[line + j * stride], i, j);
    });
    return result;
  }

 private:
  /// What entry j of the input adds to entry i of the output.
  [[nodiscard]] Complex term(Complex value, std::int64_t i, std::int64_t j) const {
    const std::int64_t stored = fft_.inverse ? j : i;
    const std::int64_t mode = stored < fft_.head ? stored : stored - fft_.modes() + fft_.length;
    const bool has_conjugate = 2 * mode % fft_.length != 0;
    if (fft_.real_output() && !has_conjugate) value = value.real();
    if (fft_.real && has_conjugate && fft_.inverse != fft_.folded) value *= 2;
    return value * roots_[mode * (fft_.inverse ? i : j) % fft_.length];
  }

  Fft fft_;
  std::vector<Complex> roots_;
};

std::vector<Array> evaluate_fft(const Node& node, const Inputs& operands) {
  const Array x = operands.size() == 2 ? evaluate({.op = Op::complex}, operands)[0] : *operands[0];
  const Array result = Dft(node.get<Fft>())(x.astype(DType::complex128), node.type().shape);
  std::vector<Array> parts = only(result.astype(node.type().dtype));
  if (node.types.size() == 2) parts.push_back(evaluate({.op = Op::imag}, {&result})[0].astype(node.type().dtype));
  return parts;
}

Tangent transpose_fft(const Transposition& at, int /*operand*/) {
  Fft adjoint = at.node.get<Fft>();
  adjoint.inverse = !adjoint.inverse;
  adjoint.folded = adjoint.real && !adjoint.folded;
  return at.builder.add(Op::fft, {at.cotangent}, adjoint);
}

bool is_sum(const Node& node) { return node.get<Reduce>().combine == Op::add; }

}  // namespace

constinit decltype(array_rules) array_rules{
    OpRules{Op::dynamic_update, "dynamic_update", Access::update, infer_update, evaluate_update,
            linear_op(transpose_update, hides_faults), Planes::separate},
    OpRules{Op::reduce,
            "reduce",
            Access::reduction,
            infer_reduce,
            evaluate_reduce,
            {Slope::bounded, tangent_of_reduce, transpose_reduce, is_sum},
            Planes::separate},
    OpRules{Op::fft, "fft", Access::transform, infer_fft, evaluate_fft, linear_op(transpose_fft, shows_faults),
            Planes::mixed},
    OpRules{Op::planar_fft, "planar_fft", Access::transform, infer_fft, evaluate_fft, never_differentiated,
            Planes::none},
};

}  // namespace wholestep::ir
