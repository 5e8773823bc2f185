#pragma once

#include <string_view>

#include <wholestep/ops.h>
#include <wholestep/tree.h>

namespace wholestep {
namespace detail {

/// state + fraction * dt * rate, in the precision of the state.
Leaves add_rate(const Leaves& state, double fraction, const Operand& dt, const Leaves& rate);

}  // namespace detail

/// One step of the classical Runge-Kutta method for d(state)/dt = rhs(state, arguments...), on any tree.
/// The error is O(dt^5) a step. A system that depends on time carries it in the state, with a rate of 1.
template <class Rhs, class State, class... Arguments>
[[nodiscard]] State rk4(const Rhs& rhs, const State& state, const Operand& dt, const Arguments&... arguments) {
  const auto stage = [&](std::string_view name, const State& base, double fraction, const State& at) {
    const State rate = rhs(at, arguments...);
    const Label label(name);
    return detail::unflatten(state, detail::add_rate(detail::flatten(base), fraction, dt, detail::flatten(rate)));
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

}  // namespace wholestep
