#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include <wholestep/tensor.h>

// Dense linear algebra. A matrix is the last two axes of a tensor, and any axes before them are a batch. A member of a
// batch that holds NaN or infinity gives a result that is not finite, and leaves the others alone.

namespace wholestep {

/// As in NumPy: batches broadcast, and an operand with one axis is a vector.
[[nodiscard]] Tensor matmul(const Operand& a, const Operand& b);
[[nodiscard]] Tensor matrix_transpose(const Operand& a);
[[nodiscard]] Tensor eye(std::int64_t n, DType dtype = DType::float64, Location where = {});
/// Zero above diagonal k, and zero below it. Diagonals are counted upwards from the main one.
[[nodiscard]] Tensor tril(const Operand& a, std::int64_t k = 0);
[[nodiscard]] Tensor triu(const Operand& a, std::int64_t k = 0);

/// A sum of products in NumPy's notation, such as "...ij,jk->...ik". Operands are multiplied in pairs, of which the
/// next is that which most shrinks what is left. Integers stay exact.
[[nodiscard]] Tensor einsum(std::string_view subscripts, const std::vector<Tensor>& operands, Location where = {});

/// The lower triangular L for which L Lᴴ is the Hermitian part of `a`. It is all NaN unless that is positive definite.
[[nodiscard]] Tensor cholesky(const Operand& a);
/// Solves L Lᴴ x = b, for a matrix or vector `b`.
[[nodiscard]] Tensor cho_solve(const Operand& lower, const Operand& b);

/// The part of a matrix that is read.
struct Triangle {
  bool lower = false;
  /// Whether the diagonal is taken as 1.
  bool unit_diagonal = false;
};

/// Solves a x = b, for a matrix or vector `b`. With a zero on the diagonal, x is not finite.
[[nodiscard]] Tensor solve_triangular(const Operand& a, const Operand& b, Triangle triangle = {});

struct Eigensystem {
  /// Real, in ascending order.
  Tensor values;
  /// Orthonormal columns. The sign or phase of each is arbitrary.
  Tensor vectors;
};

/// Of the Hermitian part of `a`. The vectors have no derivative where two values are equal; matrix_function has.
[[nodiscard]] Eigensystem eigh(const Operand& a);

/// An elementwise function of real numbers. It may have complex values, add axes in front, and capture tensors.
using ScalarFunction = std::function<Tensor(const Tensor&)>;

/// f of the Hermitian part of `a`, through its eigenvalues. Its derivative is by divided differences of f.
[[nodiscard]] Tensor matrix_function(const Operand& a, const ScalarFunction& f);
/// The same times the matrix or vector `b`, without forming it.
[[nodiscard]] Tensor matrix_function(const Operand& a, const ScalarFunction& f, const Operand& b);

/// The matrix exponential.
[[nodiscard]] Tensor expm(const Operand& a);

/// A rectangle of the complex plane, as real scalars, that holds <x, A x> for every unit vector x. Its sides bound the
/// eigenvalues of the Hermitian and skew-Hermitian parts of A.
struct NumericalRange {
  Tensor least_real = 0.0;
  Tensor greatest_real = 0.0;
  Tensor least_imag = 0.0;
  Tensor greatest_imag = 0.0;
};

/// A matrix that is known by its action. `apply` keeps the shape of its argument, and may capture tensors.
struct LinearOperator {
  std::function<Tensor(const Tensor&)> apply;
  NumericalRange range;
};

struct ExponentialOptions {
  /// The error that truncation may add, as a fraction of the norm of the vector; 0 for the rounding error of its type.
  double tolerance = 0;
  /// The longest series. Where that is too short, t is covered in several steps.
  int max_terms = 512;
  /// If more would be needed, the result is NaN. With 1, half as much code is compiled.
  int max_steps = 100'000;
  /// Whether the result is NaN, and not merely wrong, if the operator's range proves too small. It costs two
  /// reductions.
  bool check_range = true;
};

/// exp(t A) v, by products with A alone: about |t| times half the longer side of its range, which may be any at run
/// time. If A and v are real then so are the products, even for a complex t.
///
/// `t` is a scalar, or a vector of times that share the products. The result then has a first axis for them.
[[nodiscard]] Tensor expm_multiply(const LinearOperator& a, const Operand& v, const Operand& t = 1.0,
                                   const ExponentialOptions& options = {});
/// For a dense matrix, and a matrix or vector `v`.
[[nodiscard]] Tensor expm_multiply(const Operand& a, const Operand& v, const Operand& t = 1.0,
                                   const ExponentialOptions& options = {});

}  // namespace wholestep
