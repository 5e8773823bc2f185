#include "frontends/plasma/sol/flow.h"

#include <wholestep/derivatives.h>

#include "frontends/plasma/sol/cells.h"

namespace wholestep::plasma::sol {
namespace {

/// On either side of each inner face, for a quantity of order 1. The end cells have one-sided slopes.
std::pair<Tensor, Tensor> sides_of(const Tensor& f) {
  // Differences well below its root are not limited.
  constexpr double smooth = 1e-3;
  const Tensor a = before(diff(f));
  const Tensor b = after(diff(f));
  const Tensor limited = (a + b) * (a * b + smooth) / (square(a) + square(b) + 2 * smooth);
  const Tensor half_slope = 0.5 * with_ends(cell(a, 0), limited, cell(b, -1));
  return {before(f + half_slope), after(f - half_slope)};
}

/// The logarithms keep density and temperature positive.
std::pair<Flow, Flow> sides_of(const Flow& flow) {
  const auto [left_n, right_n] = sides_of(log(flow.density));
  const auto [left_t, right_t] = sides_of(log(flow.temperature));
  const auto [left_mach, right_mach] = sides_of(flow.velocity / flow.sound_speed());
  const auto side = [&](const Tensor& log_n, const Tensor& log_t, const Tensor& mach) {
    Flow state{exp(log_n), {}, exp(log_t), flow.mass};
    state.velocity = mach * state.sound_speed();
    return state;
  };
  return {side(left_n, left_t, left_mach), side(right_n, right_t, right_mach)};
}

Fluxes held_by(const Flow& flow) {
  const auto& [n, v, temperature, mass] = flow;
  return {n, n * v, n * (3 * temperature + 0.5 * mass * square(v))};
}

}  // namespace

Tensor Flow::sound_speed() const { return sqrt(2 * temperature / mass); }

Flow Flow::in_cell(std::int64_t index) const {
  return {cell(density, index), cell(velocity, index), cell(temperature, index), mass};
}

Fluxes carried_by(const Flow& flow) {
  const auto& [n, v, temperature, mass] = flow;
  return {n * v, n * (square(v) + 2 * temperature / mass), n * v * (5 * temperature + 0.5 * mass * square(v))};
}

Fluxes inner_fluxes(const Flow& flow) {
  const Label label("parallel fluxes");
  const auto [left, right] = sides_of(flow);
  // A smooth bound on |v| + c.
  const Tensor speed = sqrt(2 * between(square(flow.velocity) + 2 * flow.temperature / flow.mass));
  const auto rusanov = [&](const Tensor& left_flux, const Tensor& right_flux, const Tensor& a, const Tensor& b) {
    return 0.5 * (left_flux + right_flux - speed * (b - a));
  };
  return tree_map(rusanov, carried_by(left), carried_by(right), held_by(left), held_by(right));
}

Flow at_sheath(const Flow& last, const Tensor& least_speed) {
  const Tensor speed = maximum(last.velocity, least_speed);
  return {last.density * exp((last.velocity - speed) / last.sound_speed()), speed, last.temperature, last.mass};
}

Equations::Inverse banded_inverse(const Equations::Function& rates, const std::vector<std::string>& fields) {
  return [=](const NamedTensors& at, const Tensor& step) {
    const Tensors state = at.in_order(fields);
    const auto of_state = [&](const Tensors& x) { return rates(at.with({fields, x})).in_order(fields); };
    const auto shifted = [&](const Tensor& v, const Tensor& change) { return v - astype(step, v.dtype()) * change; };
    return line_inverse([&](const Tensors& v) { return tree_map(shifted, v, jvp(of_state, state, v).second); }, state,
                        2);
  };
}

}  // namespace wholestep::plasma::sol
