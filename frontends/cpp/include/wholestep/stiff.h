#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include <wholestep/integrate.h>

// Steps that are longer than the fastest decay, and steady states. All take any tree, and have every derivative.

namespace wholestep {

using Tensors = std::vector<Tensor>;
using TensorsMap = std::function<Tensors(const Tensors&)>;

/// Linear terms that act on each element alone, as those with constant coefficients do on Fourier modes. Entry {i, j}
/// multiplies tensor j of the state in the rate of tensor i, and broadcasts against both.
using ModeCoupling = std::map<std::pair<std::size_t, std::size_t>, Tensor>;

/// Gives an approximate inverse of 1 - step J, where J is the Jacobian of the rates at this state and time.
using Preconditioning = std::function<TensorsMap(const Tensors& state, const Tensor& time, const Tensor& step)>;

/// How equations in 1 - step J are solved. GMRES does it, on exact products with J, and these make it end sooner.
struct JacobianOptions {
  /// For real tensors of one shape: how many cells away the rates read. See `line_inverse`.
  std::optional<int> reach;
  /// In place of that.
  Preconditioning precondition;
};

/// Inverts a linear stencil on real tensors of one shape, by a banded solve along their first axis. With one axis that
/// does not wrap around, this is exact. Otherwise what couples one line to another, or its two ends, is left out.
[[nodiscard]] TensorsMap line_inverse(const TensorsMap& stencil, const Tensors& like, int reach, Location where = {});

/// The inverse of 1 - step * coupling, for a state of so many tensors.
[[nodiscard]] TensorsMap coupling_inverse(const ModeCoupling& coupling, std::size_t count, const Tensor& step);

/// How far an implicit integration has come. It is a tree.
template <class State>
struct ImplicitStep {
  State state;
  Tensor time;
  Tensor next_step;
  Tensor accepted;
  Tensor rejected;
};

struct SteadyOptions {
  /// It ends with a step of Newton's that changes no tensor by more than this share of its size. By default 1e-10 in
  /// float64, and 1e-4 in float32.
  std::optional<Tensor> tolerance;
  Tensor max_iterations = 400;
  JacobianOptions jacobian;
};

template <class State>
struct Steady {
  State state;
  Tensor iterations;
  /// The largest magnitude of any rate there.
  Tensor residual;
};

namespace detail {

Leaves step_exponentially(const ModeCoupling& linear, const Body& rest, const Leaves& state, const Operand& dt);
Leaves step_imex(const ModeCoupling& linear, const Rate& rest, const Leaves& state, const Operand& dt,
                 const Tensor& time);
Leaves step_imex(const Rate& linear, const Rate& rest, const Leaves& state, const Operand& dt, const Tensor& time,
                 const JacobianOptions& options);
ImplicitStep<Leaves> begin_implicit(const Rate& rate, const Leaves& state, const Operand& time,
                                    const AdaptiveOptions& options);
ImplicitStep<Leaves> advance_implicit(const Rate& rate, const ImplicitStep<Leaves>& step, const Operand& until,
                                      const AdaptiveOptions& options, const JacobianOptions& jacobian);
Steady<Leaves> find_steady_state(const Body& rate, const Leaves& state, const SteadyOptions& options, Location where);
Tensor spectral_radius(const Body& rate, const Leaves& state, const Leaves& direction);

template <class Rhs, class State>
Body on_leaves(const Rhs& rhs, const State& form) {
  return [&](const Leaves& state) { return flatten<State>(rhs(unflatten(form, state))); };
}

}  // namespace detail

/// One step of Krogstad's (2005) exponential Runge-Kutta method for d(state)/dt = linear state + rest(state). The first
/// term is integrated exactly, and the error of the second is O(dt^5) a step. `linear` is a ModeCoupling, or a tree
/// like the state that holds the coefficient of each tensor.
template <class Linear, class Rest, class State>
[[nodiscard]] State etdrk4(const Linear& linear, const Rest& rest, const State& state, const Operand& dt) {
  ModeCoupling coupling;
  if constexpr (std::is_same_v<Linear, ModeCoupling>) {
    coupling = linear;
  } else {
    for (const Tensor& entry : detail::flatten<State>(linear))
      coupling.insert({{coupling.size(), coupling.size()}, entry});
  }
  const detail::Body others = detail::on_leaves(rest, state);
  return detail::unflatten(state, detail::step_exponentially(coupling, others, detail::flatten(state), dt));
}

/// One step of the implicit-explicit method (4, 4, 3) of Ascher, Ruuth and Spiteri (1997) for
/// d(state)/dt = linear(state) + rest(state), where either function may also take the time. The first must be linear in
/// the state, but for a constant, and is L-stable. The error is O(dt^4) a step. `linear` may also be a ModeCoupling.
template <class Linear, class Rest, class State>
[[nodiscard]] State imex(const Linear& linear, const Rest& rest, const State& state, const Operand& dt,
                         const Tensor& time = 0.0, const JacobianOptions& options = {}) {
  const detail::Rate others = detail::rate_of(rest, state);
  const detail::Leaves leaves = detail::flatten(state);
  if constexpr (std::is_same_v<Linear, ModeCoupling>) {
    return detail::unflatten(state, detail::step_imex(linear, others, leaves, dt, time));
  } else {
    return detail::unflatten(state,
                             detail::step_imex(detail::rate_of(linear, state), others, leaves, dt, time, options));
  }
}

/// Its explicit part is stable while dt |eigenvalue| is below this, on the real axis and on the imaginary.
inline constexpr double imex_reach = 1.56;

/// The L-stable method ESDIRK4(3)6L[2]SA of Kennedy and Carpenter (2003), with steps that follow a tolerance, for
/// d(state)/dt = rhs(state) or rhs(state, time). Newton's method solves each stage, and a step in which it does not
/// converge is tried again shorter. Derivatives are implicit, and otherwise as those of DormandPrince.
template <class Rhs>
class Esdirk {
 public:
  explicit Esdirk(Rhs rhs, AdaptiveOptions options = {}, JacobianOptions jacobian = {})
      : rhs_(std::move(rhs)), options_(std::move(options)), jacobian_(std::move(jacobian)) {}

  /// Chooses the length of the first step, and takes none.
  template <class State>
  [[nodiscard]] ImplicitStep<State> begin(const State& state, const Operand& time = 0.0) const {
    const auto first = detail::begin_implicit(detail::rate_of(rhs_, state), detail::flatten(state), time, options_);
    return detail::unflatten(ImplicitStep<State>{state}, detail::flatten(first));
  }

  /// Steps forwards to the time `until` exactly. If the attempts run out or the steps shrink to nothing, it throws a
  /// SolveError.
  template <class State>
  [[nodiscard]] ImplicitStep<State> advance(const ImplicitStep<State>& step, const Operand& until) const {
    const auto now = detail::unflatten(ImplicitStep<Tensors>{detail::flatten(step.state)}, detail::flatten(step));
    const auto last = detail::advance_implicit(detail::rate_of(rhs_, step.state), now, until, options_, jacobian_);
    return detail::unflatten(step, detail::flatten(last));
  }

  /// Both: the state at `to`, from that at the time `from`.
  template <class State>
  [[nodiscard]] State operator()(const State& state, const Operand& from, const Operand& to) const {
    return advance(begin(state, from), to).state;
  }

 private:
  Rhs rhs_;
  AdaptiveOptions options_;
  JacobianOptions jacobian_;
};

/// A state at which rhs(state) is zero, by Newton's method. While far from one it takes implicit steps in a
/// pseudo-time, so it keeps whatever the equations conserve. If it does not converge, it throws a SolveError.
/// Derivatives are implicit: by what `rhs` captures, and through what is conserved by `start`.
template <class Rhs, class State>
[[nodiscard]] Steady<State> steady_state(const Rhs& rhs, const State& start, const SteadyOptions& options = {},
                                         Location where = {}) {
  const auto found = detail::find_steady_state(detail::on_leaves(rhs, start), detail::flatten(start), options, where);
  return {detail::unflatten(start, found.state), found.iterations, found.residual};
}

}  // namespace wholestep
