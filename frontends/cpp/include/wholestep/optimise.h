#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include <wholestep/tree.h>

// Local minimisers. They run on the host in float64, and call functions that are usually compiled.
//
// The unknowns are any tree of real or complex tensors. An objective takes such a tree to std::pair{loss, gradient},
// as `compile(value_and_grad(f))` does. No function is ever called outside the bounds.

namespace wholestep {

enum class StopReason : std::uint8_t {
  small_gradient,
  /// The loss, or the point, has stopped changing: to within its tolerance, or because rounding hides any gain.
  stalled_loss,
  stalled_step,
  iteration_limit,
  /// No step lowers the loss, though the derivatives say that one should. They may be wrong, or the loss rough.
  line_search_failed,
  /// The loss or its derivatives are not finite at the start, or wherever the method can go next.
  not_finite,
  cancelled,
};

/// Such as "small gradient".
[[nodiscard]] std::string_view to_string(StopReason reason);
/// Whether the gradient is small or the search has stalled, as happens at a minimum.
[[nodiscard]] bool converged(StopReason reason);

/// When to stop. The tolerances are ratios, so the units of the loss and of the unknowns do not matter.
struct Stopping {
  std::int64_t max_iterations = 1000;
  /// Of each entry of the gradient that no bound holds to the largest that it has been.
  double gradient_tolerance = 1e-8;
  /// Of the change in the loss to the loss, for three iterations in a row.
  double loss_tolerance = 1e-12;
  /// Of the change in each unknown to that unknown, for three iterations in a row.
  double step_tolerance = 1e-10;
  /// Called at the start, which is iteration 0, and after each iteration. It returns false to cancel.
  std::function<bool(std::int64_t iteration, double loss)> progress;
};

/// Trees like the unknowns, whose tensors broadcast to theirs. An infinity is no bound, and equal bounds fix an
/// unknown. Real and imaginary parts are bounded separately; a real bound applies to both. A start that is outside
/// the bounds is moved on to them.
template <class X>
struct Bounds {
  std::optional<X> lower;
  std::optional<X> upper;
};

template <class X>
struct Optimum {
  /// The point with the least loss of all the iterations, and that loss.
  X x;
  double loss = 0;
  /// The loss at the start and after each iteration.
  std::vector<double> losses;
  /// Calls of the objective, or of the residuals.
  std::int64_t evaluations = 0;
  StopReason reason = StopReason::iteration_limit;
};

struct AdamOptions {
  double learning_rate = 1e-3;
  double beta1 = 0.9;
  double beta2 = 0.999;
  /// In the units of the gradient: lower it for a loss whose gradient is not much larger than this.
  double epsilon = 1e-8;
  Stopping stop;
};

struct AdamWOptions {
  double learning_rate = 1e-3;
  double beta1 = 0.9;
  double beta2 = 0.999;
  double epsilon = 1e-8;
  /// Each iteration first multiplies the unknowns by 1 - learning_rate * weight_decay.
  double weight_decay = 1e-2;
  Stopping stop;
};

struct LbfgsOptions {
  /// The number of past steps from which the curvature is estimated.
  int memory = 10;
  Stopping stop;
};

struct LevenbergMarquardtOptions {
  /// As a fraction of the diagonal of J^T J. Raise it for a start that is far from the answer.
  double initial_damping = 1e-3;
  /// With JacobianProducts: the most iterations of conjugate gradients in one solve. Each takes both products.
  int max_inner_iterations = 100;
  Stopping stop;
};

/// A Jacobian J that is too large to form. forward(x, v) is J v, a tree like the residuals, and reverse(x, u) is
/// adjoint(J) u, a tree like x.
template <class Forward, class Reverse>
struct JacobianProducts {
  JacobianProducts(Forward forward_product, Reverse reverse_product)
      : forward(std::move(forward_product)), reverse(std::move(reverse_product)) {}
  Forward forward;
  Reverse reverse;
};

namespace detail {

/// What every method is given.
struct Search {
  Leaves start;
  Bounds<Leaves> bounds;
  Location where;
};

using Objective = std::function<std::pair<Tensor, Leaves>(const Leaves&)>;

/// Has either the Jacobian or both products.
struct LeastSquares {
  std::function<Leaves(const Leaves&)> residuals;
  /// For each tensor of the residuals in turn, its derivatives by each tensor of the point.
  std::function<Leaves(const Leaves&)> jacobian;
  std::function<Leaves(const Leaves&, const Leaves&)> forward;
  std::function<Leaves(const Leaves&, const Leaves&)> reverse;
};

Optimum<Leaves> minimise(const Objective& objective, const Search& search, const AdamOptions& options);
Optimum<Leaves> minimise(const Objective& objective, const Search& search, const AdamWOptions& options);
Optimum<Leaves> minimise(const Objective& objective, const Search& search, const LbfgsOptions& options);
Optimum<Leaves> minimise(const LeastSquares& functions, const Search& search, const LevenbergMarquardtOptions& options);

/// Runs the method that `options` belongs to, on functions of leaves.
template <class Functions, class X, class Options>
Optimum<X> minimise_tree(const Functions& functions, const X& start, const Options& options, const Bounds<X>& bounds,
                         Location where) {
  Search search{flatten(start), {}, where};
  if (bounds.lower) search.bounds.lower = flatten(*bounds.lower);
  if (bounds.upper) search.bounds.upper = flatten(*bounds.upper);
  Optimum<Leaves> found = minimise(functions, search, options);
  return {unflatten(start, found.x), found.loss, std::move(found.losses), found.evaluations, found.reason};
}

template <class Function, class X, class Options>
Optimum<X> minimise_objective(const Function& objective, const X& start, const Options& options,
                              const Bounds<X>& bounds, Location where) {
  const Objective on_leaves = [&](const Leaves& leaves) {
    const auto [value, gradient] = objective(unflatten(start, leaves));
    return std::pair{flatten<Argument<std::decay_t<decltype(value)>>>(value).at(0), flatten<X>(gradient)};
  };
  return minimise_tree(on_leaves, start, options, bounds, where);
}

template <class Jacobian, class Call>
void set_derivatives(LeastSquares& functions, const Jacobian& jacobian, const Call& call) {
  functions.jacobian = [&](const Leaves& x) { return flatten(jacobian(call.argument(x))); };
}

template <class Forward, class Reverse, class Call>
void set_derivatives(LeastSquares& functions, const JacobianProducts<Forward, Reverse>& products, const Call& call) {
  functions.forward = [&](const Leaves& x, const Leaves& v) {
    return flatten(products.forward(call.argument(x), call.argument(v)));
  };
  functions.reverse = [&](const Leaves& x, const Leaves& u) {
    return flatten(products.reverse(call.argument(x), call.result(u)));
  };
}

}  // namespace detail

/// Adam, by Kingma and Ba, with each iterate projected on to the bounds. An iteration is one evaluation.
/// Real and imaginary parts are separate unknowns.
template <class Function, class X>
[[nodiscard]] auto adam(const Function& objective, const X& start, const AdamOptions& options = {},
                        const Bounds<detail::Argument<X>>& bounds = {}, Location where = {}) {
  return detail::minimise_objective(objective, detail::Argument<X>(start), options, bounds, where);
}

/// Adam with the decoupled weight decay of Loshchilov and Hutter. The decay is no part of the loss.
template <class Function, class X>
[[nodiscard]] auto adamw(const Function& objective, const X& start, const AdamWOptions& options = {},
                         const Bounds<detail::Argument<X>>& bounds = {}, Location where = {}) {
  return detail::minimise_objective(objective, detail::Argument<X>(start), options, bounds, where);
}

/// Limited-memory BFGS, for a smooth loss. Its line search follows the bounds, meets the strong Wolfe conditions where
/// they allow, and shortens any step to a point where the loss or gradient is not finite.
template <class Function, class X>
[[nodiscard]] auto lbfgs(const Function& objective, const X& start, const LbfgsOptions& options = {},
                         const Bounds<detail::Argument<X>>& bounds = {}, Location where = {}) {
  return detail::minimise_objective(objective, detail::Argument<X>(start), options, bounds, where);
}

/// Levenberg-Marquardt. The loss is half the sum of the squares of residuals(x), which may be any tree. A step to a
/// point where that is not finite is shortened.
///
/// `derivatives` is a function like `jacobian(residuals)`, or else JacobianProducts. Only the second takes complex
/// unknowns or residuals.
template <class Residuals, class Derivatives, class X>
[[nodiscard]] auto levenberg_marquardt(const Residuals& residuals, const Derivatives& derivatives, const X& start,
                                       const LevenbergMarquardtOptions& options = {},
                                       const Bounds<detail::Argument<X>>& bounds = {}, Location where = {}) {
  const detail::Argument<X>& point = start;
  detail::OnLeaves call([&](const detail::Argument<X>& x) { return residuals(x); }, point);
  detail::LeastSquares functions{.residuals = std::ref(call)};
  detail::set_derivatives(functions, derivatives, call);
  return detail::minimise_tree(functions, point, options, bounds, where);
}

}  // namespace wholestep
