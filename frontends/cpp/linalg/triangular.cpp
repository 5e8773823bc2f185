#include <wholestep/derivatives.h>

#include <algorithm>
#include <limits>

#include "frontends/cpp/linalg/matrices.h"
#include "frontends/cpp/promotion.h"
#include "frontends/cpp/solve/implicit.h"

// Substitution and Cholesky's method are one loop: some rows of the result are those of the input, less a product with
// the rows that are known. It runs over blocks of rows, and again over the rows of each block.

namespace wholestep {
namespace {

constexpr std::int64_t most_block_rows = 16;
constexpr std::int64_t least_stage_rows = 64;
constexpr std::int64_t most_stages = 8;

Tensor rows_from(const Tensor& a, const Tensor& first, std::int64_t count) {
  return dynamic_slice(a, -2, first, count, Indices::clip);
}
Tensor columns_from(const Tensor& a, const Tensor& first, std::int64_t count) {
  return dynamic_slice(a, -1, first, count, Indices::clip);
}

Tensor square_part(const Tensor& a, std::int64_t start, std::int64_t stop) {
  return slice(slice(a, -1, start, stop), -2, start, stop);
}

/// Single rows for one block, and otherwise blocks of equal height.
std::int64_t block_rows(std::int64_t rows) {
  return rows <= most_block_rows ? 1 : ir::ceil_div(rows, ir::ceil_div(rows, most_block_rows));
}

/// Fills an array like `input`. `next` takes it, with zeros in the rows to come, and the first of those and their
/// count.
template <class Next>
Tensor block_by_block(const Tensor& input, const Next& next) {
  const std::int64_t rows = input.shape().end()[-2];
  const std::int64_t count = block_rows(rows);
  return scan(rows / count, zeros_like(input), [&](const Tensor& known, const Tensor& step) {
    return dynamic_update(known, -2, step * count, next(known, step * count, count), Indices::clip);
  });
}

/// A square matrix, continued by the identity to whole blocks.
Tensor in_whole_blocks(const Tensor& a) {
  const std::int64_t n = a.shape().back();
  const std::int64_t whole = ir::round_up(n, block_rows(n));
  if (whole == n) return a;
  return where(detail::on_diagonal(whole) & (arange(whole) >= n), 1, pad(pad(a, -1, 0, whole - n), -2, 0, whole - n));
}

Tensor substitute_blocks(const Tensor& lower, const Tensor& b) {
  return block_by_block(b, [&](const Tensor& known, const Tensor& first, std::int64_t count) {
    const Tensor rows = rows_from(lower, first, count);
    const Tensor rest = rows_from(b, first, count) - matmul(rows, known);
    const Tensor corner = columns_from(rows, first, count);
    return count == 1 ? rest / corner : substitute_blocks(corner, rest);
  });
}

Tensor substitute(const Tensor& triangle, const Tensor& b, bool is_lower) {
  if (!is_lower) return flip(substitute(flip(triangle, {-2, -1}), flip(b, -2), true), -2);
  const Label label("triangular solve");
  const Tensor lower = in_whole_blocks(triangle);
  const std::int64_t n = triangle.shape().back();
  return slice(substitute_blocks(lower, pad(b, -2, 0, lower.shape().back() - n)), -2, 0, n);
}

/// Rows of U in A = Uᴴ U, from the same rows of what earlier ones leave of A. They start at row `offset`.
Tensor factorise_rows(const Tensor& a, const Operand& offset) {
  return block_by_block(a, [&](const Tensor& known, const Tensor& first, std::int64_t count) {
    const Tensor diagonal = offset + first;
    const Tensor rest =
        rows_from(a, first, count) - matmul(detail::adjoint(columns_from(known, diagonal, count)), known);
    if (count > 1) return factorise_rows(rest, diagonal);
    const Tensor root = sqrt(real(columns_from(rest, diagonal, 1)));
    const Tensor column = arange(a.shape().back());
    return where(column > diagonal, rest / root, where(column == diagonal, root, 0));
  });
}

/// A loop keeps its shapes, and so multiplies many zeros. Each stage leaves the next a smaller matrix.
Tensor factorise_in_stages(const Tensor& a, std::int64_t stage_rows) {
  const std::int64_t n = a.shape().back();
  if (n <= stage_rows) return square_part(factorise_rows(in_whole_blocks(a), 0), 0, n);
  const Tensor top = factorise_rows(slice(a, -2, 0, stage_rows), 0);
  const Tensor right = slice(top, -1, stage_rows, n);
  const Tensor rest = square_part(a, stage_rows, n) - matmul(detail::adjoint(right), right);
  return concatenate({top, pad(factorise_in_stages(rest, stage_rows), -1, stage_rows, 0)}, -2);
}

// Any entry that is not finite reaches a later pivot.
Tensor lower_factor(const Tensor& a) {
  const Label label("cholesky");
  const std::int64_t stage_rows = std::max(least_stage_rows, ir::ceil_div(a.shape().back(), most_stages));
  const Tensor upper = factorise_in_stages(a, ir::round_up(stage_rows, most_block_rows));
  const Tensor pivots = real(detail::diagonal_of(upper));
  const Tensor is_definite = expand_dims(all((pivots > 0) & isfinite(pivots), -1, true), -1);
  return where(is_definite, detail::adjoint(upper), std::numeric_limits<double>::quiet_NaN());
}

// L⁻¹ dA L⁻ᴴ is the sum of the lower triangular L⁻¹ dL and its adjoint.
Tensor perturb_factor(const Tensor& /*a*/, const Tensor& lower, const Tensor& change) {
  const auto divided = [&](const Tensor& x) { return solve_triangular(lower, detail::adjoint(x), {.lower = true}); };
  const Tensor both = divided(divided(change));
  return matmul(lower, where(detail::on_diagonal(lower.shape().back()), 0.5 * both, tril(both)));
}

/// Empty ones too.
Tensor any_square_matrices(const Operand& a, std::string_view function) {
  const Shape& shape = a.tensor.shape();
  const bool is_empty = shape.size() >= 2 && shape.end()[-1] == 0 && shape.end()[-2] == 0;
  return is_empty ? detail::as(a, detail::inexact(a.tensor.dtype())) : detail::square_matrices(a, function);
}

/// Calls `solve` with the two in one type, and with b as matrices that have the whole batch.
template <class Solve>
Tensor solve_columns(std::string_view function, const Operand& a, const Operand& b, const Solve& solve) {
  const CallSite site(a.where);
  const DType dtype = detail::inexact(detail::common_dtype(std::vector{a, b}));
  const Tensor matrix = astype(any_square_matrices(a, function), dtype);
  const bool is_vector = b.tensor.ndim() == 1;
  const Tensor columns = is_vector ? expand_dims(detail::as(b, dtype), 1) : detail::as(b, dtype);
  if (columns.ndim() == 0 || columns.shape().end()[-2] != matrix.shape().back()) {
    detail::reject(a.where, function,
                   fmt::format("a right-hand side of shape {} does not suit matrices of shape {}",
                               to_string(b.tensor.shape()), to_string(matrix.shape())));
  }
  const Tensor batch = zeros(ir::joined(ir::first(matrix.shape(), matrix.ndim() - 2), Shape{1, 1}), dtype);
  Tensor x = broadcast_to(columns, (batch + columns).shape());
  if (x.size() > 0) x = solve(matrix, x);
  return is_vector ? reshape(x, ir::first(x.shape(), x.ndim() - 1)) : x;
}

}  // namespace

Tensor solve_triangular(const Operand& a, const Operand& b, Triangle triangle) {
  return solve_columns("solve_triangular", a, b, [&](const Tensor& matrix, const Tensor& columns) {
    Tensor part = triangle.lower ? tril(matrix) : triu(matrix);
    if (triangle.unit_diagonal) part = where(detail::on_diagonal(part.shape().back()), 1, part);
    const auto inverse_of = [](const Tensor& t, bool is_lower) {
      return [=](const Tensor& x, const Tensor& /*guess*/) { return detail::Leaves{substitute(t, x, is_lower)}; };
    };
    return detail::solve_implicitly([&](const Tensor& x) { return matmul(part, x); }, inverse_of(part, triangle.lower),
                                    inverse_of(detail::adjoint(part), !triangle.lower), columns,
                                    zeros_like(columns))[0];
  });
}

Tensor cho_solve(const Operand& lower, const Operand& b) {
  return solve_columns("cho_solve", lower, b, [](const Tensor& factor, const Tensor& columns) {
    return solve_triangular(detail::adjoint(factor), solve_triangular(factor, columns, {.lower = true}));
  });
}

Tensor cholesky(const Operand& a) {
  const CallSite site(a.where);
  const Tensor matrix = detail::hermitian_part(any_square_matrices(a, "cholesky"));
  return matrix.size() == 0 ? matrix : custom_jvp(lower_factor, perturb_factor)(matrix);
}

}  // namespace wholestep
