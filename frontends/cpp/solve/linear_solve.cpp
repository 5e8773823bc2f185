#include <limits>
#include <numbers>

#include "frontends/cpp/linalg/matrices.h"
#include "frontends/cpp/promotion.h"
#include "frontends/cpp/solve/implicit.h"
#include "frontends/cpp/solve/krylov.h"
#include "ir/outcome.h"
#include "ir/rules.h"

namespace wholestep {
namespace {

using detail::Iterate;
using detail::KrylovSystem;
using detail::Leaves;
using detail::RecordedMap;

/// A matrix whose rounding explains a larger relative residual is as good as singular.
constexpr double most_rounding = 1e-2;

/// A system or its transpose. Without a null space the projection is empty.
struct Problem {
  LinearMap matrix;
  LinearMap preconditioner;
  LinearMap project;
  std::optional<Tensor> weights;
  bool adjoint = false;

  [[nodiscard]] Tensor projected(const Tensor& x) const { return project ? project(x) : x; }

  /// One projection leaves rounding errors in the null space, which may be large beside what else it leaves, and which
  /// no x could match. A second removes them.
  [[nodiscard]] Tensor solvable_part(const Tensor& b) const {
    if (!project) return b;
    const Tensor once = project(b);
    const Tensor twice = project(once);
    return where(max(abs(twice)) <= 1000 * detail::epsilon_of(b.dtype()) * max(abs(once)), 0 * twice, twice);
  }

  /// The matrix that is differentiated. It is regular: the identity on the null space.
  [[nodiscard]] Tensor regular_product(const Tensor& x) const {
    if (!project) return matrix(x);
    const Tensor part = project(x);
    return project(matrix(part)) + (x - part);
  }

  [[nodiscard]] KrylovSystem system() const {
    return {[this](const Tensor& x) { return projected(matrix(x)); },
            [this](const Tensor& x) { return preconditioner ? projected(preconditioner(x)) : x; }, weights};
  }
};

/// A power of two near the largest entry. Divided by it, a vector has a norm that neither overflows nor vanishes.
Tensor magnitude_of(const Tensor& largest) {
  const int limit = largest.dtype() == DType::float32 ? 120 : 1000;
  return pow(2.0, clip(floor(log(largest) * std::numbers::log2e), -limit, limit));
}

struct Restarts {
  Iterate now;
  Tensor iterations;
  /// The residual's norm before the last cycle.
  Tensor before;
};

/// Takes cycles until the true residual is within the target, or stops falling.
Restarts iterate(const KrylovSystem& system, const SolveOptions& options, const Tensor& b, const Tensor& guess,
                 const Tensor& target) {
  const auto at = [&](const Tensor& x) {
    const Tensor residual = b - system.matrix(x);
    return Iterate{x, residual, system.norm(residual)};
  };
  const auto goes_on = [&](const Restarts& state) {
    const Tensor& norm = state.now.residual_norm;
    return (norm > target) & (norm < state.before) & (state.iterations < options.max_iterations);
  };
  const auto cycle = [&](const Restarts& state) {
    const detail::CycleLimits limits{target, options.max_iterations - state.iterations};
    const auto restart = std::min<std::int64_t>({options.restart, options.max_iterations, b.size()});
    const auto [x, iterations] = options.method == Krylov::gmres ? gmres_cycle(system, state.now, limits, restart)
                                                                 : conjugate_gradient_cycle(system, state.now, limits);
    return Restarts{at(x), state.iterations + iterations, state.now.residual_norm};
  };
  const Tensor never = detail::literal(std::numeric_limits<double>::infinity(), b.dtype());
  return while_loop(goes_on, cycle, Restarts{at(guess), zeros({}, DType::int64), never});
}

Tensor tolerance_of(const SolveOptions& options, DType dtype) {
  if (options.fixed_iterations) return detail::literal(detail::epsilon_of(dtype), DType::float64);
  if (options.tolerance) return astype(*options.tolerance, DType::float64);
  return detail::literal(dtype == DType::float32 ? 1e-4 : 1e-10, DType::float64);
}

/// The inverse of the problem's regular product, with the iterations and the residual.
Leaves invert(const Problem& problem, const SolveOptions& options, const Tensor& b, const Tensor& guess) {
  const Label label(problem.adjoint ? "adjoint solve" : "solve");
  const KrylovSystem system = problem.system();
  const Tensor part = problem.solvable_part(b);
  const Tensor largest = max(abs(part));
  const Tensor scale = magnitude_of(largest);
  const Tensor right_side = part * (1 / scale);
  const Tensor size = system.norm(right_side);
  const Tensor tolerance = tolerance_of(options, b.dtype());
  const Tensor start = where(largest > 0, problem.projected(guess) * (1 / scale), 0);
  const Restarts last = iterate(system, options, right_side, start, astype(tolerance, b.dtype()) * size);

  const Tensor residual = where(largest == 0, 0, last.now.residual_norm / size);
  Tensor x = last.now.x * where(isfinite(largest), scale, std::numeric_limits<double>::quiet_NaN());
  if (problem.project) x = x + (b - part);
  if (options.fixed_iterations) return {x, last.iterations, residual};

  // A residual that has met the target is within the tolerance, however the quotient has been rounded.
  const Tensor within = (size > 0) & (last.now.residual_norm <= astype(tolerance, b.dtype()) * size);
  Tensor met = within | (largest == 0) | !isfinite(largest);
  if (options.allows_for_rounding) {
    const auto is_rounding = [&] {
      const Tensor noise = system.norm(system.matrix(last.now.x * detail::irregular_like(b)));
      return (last.now.residual_norm <= 8 * detail::epsilon_of(b.dtype()) * noise) & (residual < most_rounding);
    };
    met = cond(met, [&] { return met; }, is_rounding);
  }
  const ir::Attempt attempt = problem.adjoint ? ir::Attempt::adjoint_solve : ir::Attempt::solve;
  const Tensor outcome =
      stack({where(met, tolerance, astype(residual, DType::float64)), tolerance,
             astype(last.iterations, DType::float64), detail::literal(static_cast<int>(attempt), DType::float64)});
  return detail::apply({.op = ir::Op::verdict}, {x, last.iterations, residual, outcome}, {});
}

void check_options(const SolveOptions& options, const ir::Type& type) {
  const auto refuse = [](std::string_view message) { detail::reject({}, "linear_solve", message); };
  if (!ir::is_float(type.dtype) || type.size() == 0) {
    refuse(fmt::format("the right-hand side must be real and not empty, but it is {}", to_string(type)));
  }
  if (options.max_iterations < 1 || options.restart < 1) {
    refuse(fmt::format("max_iterations and restart must be at least 1, not {} and {}", options.max_iterations,
                       options.restart));
  }
  if (options.tolerance && options.tolerance->ndim() != 0) {
    refuse(fmt::format("the tolerance must be a scalar, not of shape {}", to_string(options.tolerance->shape())));
  }
  if (const Shape shape = options.weights.value_or(1).shape(); !ir::broadcasts_to(shape, type.shape)) {
    refuse(fmt::format("weights of shape {} do not broadcast to {}", to_string(shape), to_string(type.shape)));
  }
  if (options.guess && options.guess->shape() != type.shape) {
    refuse(fmt::format("the guess has shape {}, and the right-hand side {}", to_string(options.guess->shape()),
                       to_string(type.shape)));
  }
}

}  // namespace

Solution linear_solve(const LinearMap& a, const Operand& b, const SolveOptions& options) {
  const CallSite site(b.where);
  const Tensor right_side = detail::as(b, detail::inexact(b.tensor.dtype()));
  const ir::Type type = right_side.state()->type;
  check_options(options, type);

  Problem forward;
  Problem adjoint{.adjoint = true};
  const auto take_map = [&](LinearMap Problem::* member, const LinearMap& map, std::string_view role) {
    const RecordedMap recorded(map, type, role);
    forward.*member = recorded;
    adjoint.*member = recorded.transposed();
  };
  take_map(&Problem::matrix, a, "matrix");
  if (options.project) take_map(&Problem::project, options.project, "projection");
  if (const auto& [apply, transposed] = options.preconditioner; apply) {
    take_map(&Problem::preconditioner, apply, "preconditioner");
    if (transposed) adjoint.preconditioner = RecordedMap(transposed, type, "transposed preconditioner");
  }
  // If A is symmetric under some weights, its transpose is so under their reciprocals.
  if (options.weights) {
    forward.weights = astype(*options.weights, type.dtype);
    adjoint.weights = 1 / *forward.weights;
  }

  const Leaves results = detail::solve_implicitly(
      std::bind_front(&Problem::regular_product, &forward), std::bind_front(invert, forward, options),
      std::bind_front(invert, adjoint, options), forward.projected(right_side),
      options.guess ? astype(*options.guess, type.dtype) : zeros_like(right_side));
  return {results[0], results[1], results[2]};
}

}  // namespace wholestep
