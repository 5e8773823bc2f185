#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include <wholestep/ranks.h>
#include <wholestep/tensor.h>

// Linear systems, solved inside the compiled program. Their derivatives are implicit: a tangent or a cotangent is one
// more solve, with the matrix or its transpose, and only the solution is kept for it.

namespace wholestep {

/// A real matrix that is known by its action. It keeps the shape and type of its argument, and may capture tensors.
using LinearMap = std::function<Tensor(const Tensor&)>;

/// An approximate inverse. It affects how soon a solve ends, and neither the solution nor its derivatives.
struct Preconditioner {
  LinearMap apply;
  /// For reverse mode. If it is empty, it is derived from `apply`, which must then be made of linear operations.
  LinearMap transposed;
};

enum class Krylov : std::uint8_t {
  /// Restarted flexible GMRES (Saad 1993), for any matrix. The preconditioner need not be exactly linear.
  gmres,
  /// For a definite matrix and preconditioner that are symmetric in the inner product.
  conjugate_gradients,
};

struct SolveOptions {
  Krylov method = Krylov::gmres;
  /// The solve ends when |b - A x| <= tolerance |b|. By default 1e-10 in float64, and 1e-4 in float32.
  std::optional<Tensor> tolerance;
  int max_iterations = 500;
  /// Takes `max_iterations` iterations, fewer only if the residual reaches rounding level, and accepts the outcome.
  bool fixed_iterations = false;
  /// GMRES keeps twice this many vectors.
  int restart = 20;
  /// Where the iteration starts, if not from zero. It has no derivative.
  std::optional<Tensor> guess;
  Preconditioner preconditioner;
  /// Positive, for the inner product sum(weights f h) and its norm. They broadcast against b.
  std::optional<Tensor> weights;
  /// For a singular matrix, a projection P that removes its null space. The system is then P A x = P b, with P x = x.
  LinearMap project;
  /// Whether a residual that has stopped falling also counts as converged, if the rounding of A x explains it. That
  /// exceeds the tolerance where A is ill-conditioned enough.
  bool allows_for_rounding = false;
};

struct Solution {
  Tensor x;
  /// An int64 scalar.
  Tensor iterations;
  /// |b - A x| / |b|, computed from x itself. It is 0 if b is.
  Tensor residual;
};

/// Solves A x = b. If the solve or any of its derivatives misses the tolerance, the program ends there and throws a
/// SolveError. A b that is not finite gives an x that is not, and no error.
[[nodiscard]] Solution linear_solve(const LinearMap& a, const Operand& b, const SolveOptions& options = {});

/// Solves sum over d of diagonals[d][i] x[i + d - w] = b[i] along one axis, for 2 w + 1 real diagonals that broadcast
/// against b. The other axes are a batch, and entries that would reach past an end are ignored. There is no pivoting:
/// where that would lose half the digits, x is NaN.
[[nodiscard]] Tensor solve_banded(const std::vector<Tensor>& diagonals, const Operand& b, int axis = -1);
/// The same for lower[i] x[i - 1] + diagonal[i] x[i] + upper[i] x[i + 1] = b[i].
[[nodiscard]] Tensor solve_tridiagonal(const Tensor& lower, const Tensor& diagonal, const Tensor& upper,
                                       const Operand& b, int axis = -1);

/// y[i] = factors[i] y[i - 1] + x[i] along one axis, from y[0] = x[0]; or the same from the other end. The two are
/// real, and broadcast against each other.
[[nodiscard]] Tensor linear_recurrence(const Operand& factors, const Operand& x, int axis, bool backwards = false);

/// The operator xx d²/dx² + zz d²/dz² + constant, on equal cells between walls in x and periodic in z. Its numbers are
/// real, and may vary along any axis but z.
struct Helmholtz {
  /// The ghost cell is minus its neighbour, or equal to it.
  enum class Wall : std::uint8_t { zero_value, zero_slope };

  int x_axis = 0;
  int z_axis = -1;
  Tensor dx = 1.0;
  Tensor dz = 1.0;
  Tensor xx = 1.0;
  Tensor zz = 1.0;
  Tensor constant = 0.0;
  Wall low = Wall::zero_value;
  Wall high = Wall::zero_value;
};

/// Inverts it for a real b, by a Fourier transform in z and a three-point difference in x. Other axes are a batch.
[[nodiscard]] Tensor solve_helmholtz(const Helmholtz& a, const Operand& b);

struct MultigridOptions {
  /// How many cells away the stencil reads, at most, along any axis.
  int reach = 2;
  /// Axes along which the coupling is weak or absent. It is ignored, and they are a batch of separate problems.
  std::vector<int> independent;
  /// An axis between walls along which the smoother solves exactly, and which is not coarsened. ModeCoupling along it
  /// may then be of any strength.
  std::optional<int> lines;
  /// Coarsening stops when a cross-section of the grid has no more cells than this, and that level is solved by LU.
  /// If the grid itself is that narrow, the preconditioner is an exact solve of each separate problem.
  std::int64_t coarsest_width = 16;
  /// Of the cycle's own arithmetic. Under GMRES, float32 does not limit the accuracy of the solution.
  DType precision = DType::float32;
  /// That of the programs that will use the cycle, which is then made collectively. If they cut the last axis alone,
  /// and no other is independent, each rank makes and holds only its own problems.
  Sharding sharding;
};

/// One V-cycle for a stencil on float64 arrays of this shape. The matrix is read by applying `a`, and is coarsened and
/// factorised now, so call this outside the function that is compiled. The result goes on serving for nearby matrices.
[[nodiscard]] Preconditioner multigrid(const LinearMap& a, const Shape& shape, const MultigridOptions& options = {});

}  // namespace wholestep
