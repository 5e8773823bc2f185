#pragma once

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
  const auto rate = [&](const State& at) -> State { return rhs(at, arguments...); };
  const auto add = [&](const State& base, double fraction, const State& slope) {
    const Label label("RK4 update");
    return detail::unflatten(state, detail::add_rate(detail::flatten(base), fraction, dt, detail::flatten(slope)));
  };
  const State k1 = rate(state);
  const State k2 = rate(add(state, 0.5, k1));
  const State k3 = rate(add(state, 0.5, k2));
  const State k4 = rate(add(state, 1.0, k3));
  return add(add(add(add(state, 1.0 / 6, k1), 1.0 / 3, k2), 1.0 / 3, k3), 1.0 / 6, k4);
}

}  // namespace wholestep
