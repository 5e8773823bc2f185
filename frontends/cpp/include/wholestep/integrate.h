#pragma once

#include <functional>
#include <string_view>
#include <utility>
#include <vector>

#include <wholestep/control.h>
#include <wholestep/derivatives.h>
#include <wholestep/ops.h>
#include <wholestep/solve.h>

namespace wholestep {
namespace detail {

/// state + fraction * dt * rate, in the precision of the state.
Leaves add_rate(const Leaves& state, double fraction, const Operand& dt, const Leaves& rate,
                std::string_view integrator);

}  // namespace detail

/// One step of the classical Runge-Kutta method for d(state)/dt = rhs(state, arguments...), on any tree.
/// The error is O(dt^5) a step. A system that depends on time carries it in the state, with a rate of 1.
template <class Rhs, class State, class... Arguments>
[[nodiscard]] State rk4(const Rhs& rhs, const State& state, const Operand& dt, const Arguments&... arguments) {
  const auto stage = [&](std::string_view name, const State& base, double fraction, const State& at) {
    const State rate = rhs(at, arguments...);
    const Label label(name);
    return detail::unflatten(state,
                             detail::add_rate(detail::flatten(base), fraction, dt, detail::flatten(rate), "rk4"));
  };
  const State first = stage("RK4 first stage", state, 0.5, state);
  const State second = stage("RK4 inner stages", state, 0.5, first);
  const State third = stage("RK4 inner stages", state, 1.0, second);
  // The stage states have to be stored in any case, and they hold the first three rates, which then need not be.
  const auto combine = [](const Tensor& start, const Tensor& a, const Tensor& b, const Tensor& c) {
    const Label label("RK4 last stage");
    return start + (1.0 / 3) * ((a - start) + 2 * (b - start) + (c - start));
  };
  return stage("RK4 last stage", tree_map(combine, state, first, second, third), 1.0 / 6, third);
}

/// It is stable while dt |eigenvalue| is below 2.79 on the real axis and 2.83 on the imaginary.
inline constexpr double rk4_reach = 2.78;

/// One step of the Runge-Kutta method of Shu and Osher (1988), with the arguments of `rk4`. The error is O(dt^4) a
/// step. It is a mean of Euler steps of dt, so it keeps any bound that those keep, such as a density's sign.
template <class Rhs, class State, class... Arguments>
[[nodiscard]] State ssprk3(const Rhs& rhs, const State& state, const Operand& dt, const Arguments&... arguments) {
  const auto stage = [&](double share, const State& at) {
    const detail::Leaves rate = detail::flatten<State>(rhs(at, arguments...));
    const Label label("SSP RK3 stages");
    const State euler = detail::unflatten(state, detail::add_rate(detail::flatten(at), 1, dt, rate, "ssprk3"));
    const auto mix = [&](const Tensor& start, const Tensor& end) { return start + share * (end - start); };
    return share == 1 ? euler : tree_map(mix, state, euler);
  };
  return stage(2.0 / 3, stage(0.25, stage(1, state)));
}

/// It is stable while dt |eigenvalue| is below 2.51 on the real axis and 1.73 on the imaginary.
inline constexpr double ssprk3_reach = 1.73;

/// A state, and what the solves of the step that led to it left. That has no derivative.
template <class State>
struct SolvedStep {
  State state;
  /// Of the last stage, which is close to that of `state`. The next step's first solve should start from it.
  Tensor solution;
  /// Their sum and their largest, in float64.
  Tensor iterations = 0.0;
  Tensor residual = 0.0;
};

/// `rk4` for d(state)/dt = rhs(state, x), where solve(state, guess) is the Solution for x. Each solve starts from those
/// before it: the stages lie at 0, 1/2, 1/2 and 1 of a step, so the last can extrapolate.
template <class Solve, class Rhs, class State>
[[nodiscard]] SolvedStep<State> rk4_with_solve(const Solve& solve, const Rhs& rhs, const State& state,
                                               const Tensor& guess, const Operand& dt) {
  std::vector<Solution> stages;
  const auto solved_rhs = [&](const State& at) {
    const Tensor latest = stages.empty() ? guess : stages.back().x;
    stages.push_back(solve(at, stages.size() == 3 ? 2 * latest - stages[0].x : latest));
    return rhs(at, stages.back().x);
  };
  SolvedStep<State> next{rk4(solved_rhs, state, dt)};
  next.solution = stop_gradient(stages.back().x);
  for (const Solution& stage : stages) {
    next.iterations = next.iterations + stage.iterations;
    next.residual = maximum(next.residual, stop_gradient(stage.residual));
  }
  return next;
}

/// A step is accepted if the rms of error / (absolute_tolerance + relative_tolerance |state|) is at most 1.
struct AdaptiveOptions {
  Tensor relative_tolerance = 1e-6;
  Tensor absolute_tolerance = 1e-8;
  /// The most steps that one `advance` may try, counting those that it rejects.
  Tensor max_attempts = 20'000;
};

/// How far an adaptive integration has come. Times are float64 scalars, and counts are int64.
struct AdaptiveClock {
  /// The end and the length of the last step that was accepted. The length is negative if it went backwards.
  Tensor time;
  Tensor step;
  Tensor next_step;
  Tensor accepted;
  Tensor rejected;
};

/// All that an adaptive integration carries: its last step, as the five values that fix a quartic. It is a tree.
template <class State>
struct AdaptiveStep {
  AdaptiveClock clock;
  State start;
  State middle;
  State end;
  State start_rate;
  State end_rate;
};

namespace detail {

using Rate = std::function<Leaves(const Leaves& state, const Tensor& time)>;

/// Both arguments must outlive the result.
template <class Rhs, class State>
Rate rate_of(const Rhs& rhs, const State& form) {
  return [&](const Leaves& state, const Tensor& time) {
    return flatten<State>(take_step(rhs, unflatten(form, state), time));
  };
}

// Each of these takes or returns the leaves of an AdaptiveStep.
Leaves begin_adaptive(const Rate& rate, const Leaves& state, const Operand& time, const AdaptiveOptions& options);
Leaves advance_adaptive(const Rate& rate, const Leaves& step, const Operand& until, const AdaptiveOptions& options);
Leaves interpolate_adaptive(const Leaves& step, const Operand& time);

}  // namespace detail

/// The Dormand-Prince 5(4) method with dense output, for d(state)/dt = rhs(state) or rhs(state, time), on any tree.
///
/// Its loop is part of the compiled program. Derivatives in either mode are those of the steps that it accepted, with
/// their lengths held fixed. Under differentiation the steps are shortened wherever the derivatives need that, so the
/// value may then differ from the plain one, within the tolerances.
template <class Rhs>
class DormandPrince {
 public:
  explicit DormandPrince(Rhs rhs, AdaptiveOptions options = {}) : rhs_(std::move(rhs)), options_(std::move(options)) {}

  /// Chooses the length of the first step, and takes none.
  template <class State>
  [[nodiscard]] AdaptiveStep<State> begin(const State& state, const Operand& time = 0.0) const {
    const AdaptiveStep<State> form{{}, state, state, state, state, state};
    return detail::unflatten(
        form, detail::begin_adaptive(detail::rate_of(rhs_, state), detail::flatten(state), time, options_));
  }

  /// Steps until the last step covers the time `until`, forwards or backwards. No step is cut short for it, so the
  /// times that are asked for do not change the solution. If the attempts run out or the steps shrink to nothing, it
  /// throws a SolveError.
  template <class State>
  [[nodiscard]] AdaptiveStep<State> advance(const AdaptiveStep<State>& step, const Operand& until) const {
    return detail::unflatten(
        step, detail::advance_adaptive(detail::rate_of(rhs_, step.end), detail::flatten(step), until, options_));
  }

  /// The state at a time within the step. Any other time is a ModelError.
  template <class State>
  [[nodiscard]] State state_at(const AdaptiveStep<State>& step, const Operand& time) const {
    return detail::unflatten(step.end, detail::interpolate_adaptive(detail::flatten(step), time));
  }

  /// All three: the state at `to`, from that at the time `from`.
  template <class State>
  [[nodiscard]] State operator()(const State& state, const Operand& from, const Operand& to) const {
    return state_at(advance(begin(state, from), to), to);
  }

 private:
  Rhs rhs_;
  AdaptiveOptions options_;
};

}  // namespace wholestep
