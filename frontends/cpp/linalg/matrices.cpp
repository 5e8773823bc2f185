#include "frontends/cpp/linalg/matrices.h"

#include <limits>
#include <numeric>

#include "frontends/cpp/promotion.h"

namespace wholestep {
namespace {

Tensor triangle(std::string_view function, const Operand& a, std::int64_t k, bool lower) {
  const CallSite site(a.where);
  const std::int64_t rows = a.tensor.shape()[detail::resolve_axis(-2, a.tensor.ndim(), function, a.where)];
  const Tensor diagonal = arange(a.tensor.shape().back()) - expand_dims(arange(rows), 1);
  return where(lower ? diagonal <= k : diagonal >= k, a, false);
}

}  // namespace

Tensor matmul(const Operand& a, const Operand& b) {
  const CallSite site(a.where);
  if (a.tensor.ndim() == 0 || b.tensor.ndim() == 0) detail::reject(a.where, "matmul", "a scalar is no matrix; use *");
  const DType dtype = detail::inexact(detail::common_dtype(std::vector{a, b}));
  const bool row = a.tensor.ndim() == 1;
  const bool column = b.tensor.ndim() == 1;
  const Tensor left = detail::as(a, dtype);
  const Tensor right = detail::as(b, dtype);
  const Tensor product = detail::apply(
      ir::Op::matmul, {row ? expand_dims(left, 0) : left, column ? expand_dims(right, 1) : right}, {}, a.where);
  Shape shape = product.shape();
  shape.erase(shape.end() - (row ? 2 : 1), shape.end() - (column ? 0 : 1));
  return reshape(product, shape);
}

Tensor matrix_transpose(const Operand& a) {
  const int rank = a.tensor.ndim();
  std::vector<int> axes(rank);
  std::iota(axes.begin(), axes.end(), 0);
  const int rows = detail::resolve_axis(-2, rank, "matrix_transpose", a.where);
  std::swap(axes[rows], axes[rows + 1]);
  return transpose(a, std::move(axes));
}

Tensor eye(std::int64_t n, DType dtype, Location where) {
  const CallSite site(where);
  return astype(detail::on_diagonal(n), dtype);
}

Tensor tril(const Operand& a, std::int64_t k) { return triangle("tril", a, k, true); }
Tensor triu(const Operand& a, std::int64_t k) { return triangle("triu", a, k, false); }

namespace detail {

Tensor square_matrices(const Operand& a, std::string_view function) {
  const Shape& shape = a.tensor.shape();
  if (shape.size() < 2 || shape.end()[-1] != shape.end()[-2] || shape.back() == 0) {
    reject(a.where, function,
           fmt::format("takes square matrices with at least one row, not shape {}", to_string(shape)));
  }
  return as(a, inexact(a.tensor.dtype()));
}

Tensor on_diagonal(std::int64_t n) { return expand_dims(arange(n), 1) == arange(n); }

Tensor diagonal_of(const Tensor& a) {
  const std::int64_t n = a.shape().back();
  const Tensor flat = reshape(a, ir::joined(ir::first(a.shape(), a.ndim() - 2), Shape{n * n}));
  return slice(flat, -1, 0, n * n, n + 1);
}

}  // namespace detail
}  // namespace wholestep
