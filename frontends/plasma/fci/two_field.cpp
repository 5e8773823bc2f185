#include "frontends/plasma/fci/two_field.h"

#include <wholestep/integrate.h>

#include "frontends/plasma/fci/model_support.h"
#include "frontends/plasma/fci/rules.h"

namespace wholestep::plasma::fci {
namespace {

Tensor adiabatic_potential(const Tensor& n, const Tensor& background) {
  return log(floored(n) * (1 / floored(background)));
}

}  // namespace

TwoField::Coefficients TwoField::fold(const Geometry& geometry) const {
  const Label label("coefficients");
  expect_same_grid(grid, geometry.grid);
  const Tensor strength = metric_at(geometry, geometry.centres()).strength;
  return {.drift = bracket(geometry).times(1 / strength),
          .curvature = curvature(geometry, scheme).times(2 / strength),
          .parallel = parallel_derivatives(geometry, parallel, {}, scheme)};
}

TwoField::State TwoField::rates(const State& state, const Coefficients& coefficients,
                                const Parameters& parameters) const {
  const Label label("two-field rates");
  const auto& [n, v] = state;
  // With adiabatic electrons the diamagnetic drift cancels the compression of the other, so it has the same factor.
  const DirectionalDerivative curvature =
      coefficients.curvature.times(rules_of(scheme).compression_factor(parameters.rho));
  const Tensor phi = adiabatic_potential(n, parameters.background);
  const DirectionalDerivative advection = coefficients.drift.times(-1 / parameters.rho).with(phi);
  return {.density = advection(n) + curvature(n) - n * (curvature(phi) + coefficients.parallel.gradient(v)),
          .velocity = advection(v)};
}

TwoField::State TwoField::step(const State& state, const Coefficients& coefficients, const Parameters& parameters,
                               const Tensor& dt) const {
  return rk4([&](const State& at) { return rates(at, coefficients, parameters); }, state, dt);
}

TwoField::Diagnostics TwoField::diagnostics(const State& state, const Coefficients& coefficients,
                                            const Parameters& parameters) const {
  const Label label("diagnostics");
  const auto& [n, v] = state;
  return {.loss = mean(square(n - parameters.background)) + mean(square(v)),
          .content = rules_of(scheme).content(grid, coefficients.parallel.jacobian, n),
          .checksum = sum(abs(n)) + sum(abs(v))};
}

// The velocity drifts along the contours of phi, and the density along those of n_b, since [ln n, n] = 0.
// The curvature terms cancel likewise, which leaves compression along the field.
Tensor TwoField::stable_step(const State& state, const Coefficients& coefficients, const Parameters& parameters) const {
  const Tensor phi = adiabatic_potential(state.density, parameters.background);
  const Tensor log_background = broadcast_to(log(floored(parameters.background)), phi.shape());
  const Tensor frequency = maximum(coefficients.drift.with(phi).largest_wavenumber(),
                                   coefficients.drift.with(log_background).largest_wavenumber());
  return rk4_reach / max(hypot(frequency / parameters.rho, coefficients.parallel.gradient(state.velocity)));
}

}  // namespace wholestep::plasma::fci
