
#include "ir/ops/elements.h"
#include "ir/ops/jacobi.h"

namespace wholestep::ir {
namespace {

using WideComplex = std::complex<double>;

Shape batch_of(const Shape& shape) { return first(shape, shape.size() - 2); }

Library transpositions_of(const Node& node) { return node.op == Op::gemm ? node.get<Library>() : Library(); }

/// The rows and columns of a factor as it enters the product.
std::pair<std::int64_t, std::int64_t> extents_of(const Shape& shape, bool transposed) {
  return {shape.end()[transposed ? -1 : -2], shape.end()[transposed ? -2 : -1]};
}

Types infer_product(const Node& node, const Types& operands) {
  expect_operands(node, 2);
  const Type& a = operands[0];
  const Type& b = operands[1];
  if (a.dtype != b.dtype || !is_inexact(a.dtype) || a.rank() < 2 || b.rank() < 2) {
    reject(node, "takes real or complex matrices of one type, not {} and {}", to_string(a), to_string(b));
  }
  const auto [rows, depth] = extents_of(a.shape, transpositions_of(node).transposes_left);
  const auto [other_depth, columns] = extents_of(b.shape, transpositions_of(node).transposes_right);
  if (depth != other_depth) {
    reject(node, "shapes {} and {} do not fit: the first has {} columns and the second {} rows", to_string(a.shape),
           to_string(b.shape), depth, other_depth);
  }
  const Shape batch = broadcast_shape(node, {batch_of(a.shape), batch_of(b.shape)});
  for (const Type& factor : operands) {
    const std::int64_t members = element_count(batch_of(factor.shape));
    if (node.op == Op::gemm && members != 1 && members != element_count(batch)) reject(node, "a batch is partial");
  }
  return {{a.dtype, joined(batch, Shape{rows, columns})}};
}

std::vector<Array> evaluate_product(const Node& node, const Inputs& operands) {
  const auto [left, right] = transpositions_of(node);
  const Array a = operands[0]->astype(DType::complex128);
  const Array b = operands[1]->astype(DType::complex128);
  const auto [rows, depth] = extents_of(a.shape(), left);
  const std::int64_t columns = node.type().shape.back();
  const bool real = is_float(node.type().dtype);
  Array result(DType::complex128, node.type().shape);
  for_each_element(batch_of(result.shape()), [&](const Coordinates& at, std::int64_t member) {
    const std::span x = a.values<WideComplex>().subspan(offset_of(batch_of(a.shape()), at) * rows * depth);
    const std::span y = b.values<WideComplex>().subspan(offset_of(batch_of(b.shape()), at) * depth * columns);
    const std::span z = result.values<WideComplex>().subspan(member * rows * columns);
    for (std::int64_t entry = 0; entry < rows * columns; ++entry) {
      const auto [i, j] = std::div(entry, columns);
      for (std::int64_t k = 0; k < depth; ++k) {
        const WideComplex u = x[left ? k * rows + i : i * depth + k];
        const WideComplex v = y[right ? j * depth + k : k * columns + j];
        z[entry] += real ? u.real() * v.real() : u * v;
      }
    }
  });
  return only(result.astype(node.type().dtype));
}

Tangent tangent_of_product(const Linearisation& at) {
  Tangent total;
  for (const int side : {0, 1}) {
    if (!at.tangents[side]) continue;
    Values factors = at.node.operands;
    factors[side] = *at.tangents[side];
    const Value term = at.builder.add(Op::matmul, std::move(factors));
    total = total ? at.builder.add(Op::add, {*total, term}) : term;
  }
  return total;
}

Value adjoint_of(Builder& builder, Value x) {
  return builder.swap_last_axes(is_complex(builder.type(x).dtype) ? builder.add(Op::conjugate, {x}) : x);
}

Value rows_of_whole_batch(Builder& builder, Value x) {
  const Shape shape = builder.type(x).shape;
  return builder.reshape(x, {element_count(first(shape, shape.size() - 1)), shape.back()});
}

Tangent transpose_product(const Transposition& at, int operand) {
  if (at.linear[0] && at.linear[1]) return std::nullopt;
  Builder& b = at.builder;
  if (operand == 0) return b.add(Op::matmul, {at.cotangent, adjoint_of(b, at.node.operands[1])});
  const Value left = at.node.operands[0];
  const Shape right = b.type(at.node.operands[1]).shape;
  if (element_count(batch_of(right)) != 1) return b.add(Op::matmul, {adjoint_of(b, left), at.cotangent});
  // For a matrix that the batch shares, the sum over the batch is part of the product.
  const Value adjoint = adjoint_of(b, rows_of_whole_batch(b, left));
  return b.reshape(b.add(Op::matmul, {adjoint, rows_of_whole_batch(b, at.cotangent)}), right);
}

Types infer_eigensystem(const Node& node, const Types& operands) {
  expect_operands(node, 1);
  const Type& a = operands[0];
  const bool paired = node.op == Op::paired_eigh;
  const Shape shape = paired && a.rank() > 0 && a.shape.back() == 2 ? first(a.shape, a.rank() - 1) : a.shape;
  if (!(paired ? is_float(a.dtype) : is_inexact(a.dtype)) || shape.size() < 2 || shape.end()[-1] != shape.end()[-2]) {
    reject(node, "takes square matrices, real or complex, not {}", to_string(a));
  }
  return {{real_dtype(a.dtype), first(shape, shape.size() - 1)}, a, {DType::int32, batch_of(shape)}};
}

std::vector<Array> evaluate_eigensystem(const Node& node, const Inputs& operands) {
  const bool paired = node.op == Op::paired_eigh;
  Array vectors = operands[0]->astype(paired ? DType::float64 : DType::complex128);
  Array values(DType::float64, node.types[0].shape);
  Array failures(DType::int32, node.types[2].shape);
  const std::int64_t n = values.shape().back();
  for (std::int64_t member = 0; member < failures.size(); ++member) {
    const std::span matrix(reinterpret_cast<WideComplex*>(vectors.bytes().data()) + member * n * n, n * n);
    const bool converged = diagonalise(matrix, values.values<double>().subspan(member * n, n));
    failures.values<std::int32_t>()[member] = converged ? 0 : 1;
  }
  return {values.astype(node.types[0].dtype), vectors.astype(node.types[1].dtype), failures};
}

// The eigensolver's derivative is a custom rule of the library that calls it.

}  // namespace

constinit decltype(matrix_rules) matrix_rules{
    OpRules{Op::matmul,
            "matmul",
            Access::product,
            infer_product,
            evaluate_product,
            {Slope::bounded, tangent_of_product, transpose_product, shows_faults},
            Planes::mixed},
    OpRules{Op::gemm, "gemm", Access::library_product, infer_product, evaluate_product, never_differentiated,
            Planes::mixed},
    OpRules{Op::eigh, "eigh", Access::whole_matrices, infer_eigensystem, evaluate_eigensystem, never_differentiated,
            Planes::mixed},
    OpRules{Op::paired_eigh, "paired_eigh", Access::whole_matrices, infer_eigensystem, evaluate_eigensystem,
            never_differentiated, Planes::none},
};

}  // namespace wholestep::ir
