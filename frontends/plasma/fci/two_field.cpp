#include "frontends/plasma/fci/two_field.h"

#include <wholestep/integrate.h>

#include "frontends/plasma/fci/model_support.h"
#include "frontends/plasma/fci/rules.h"

namespace wholestep::plasma::fci {
namespace {

Tensor adiabatic_potential(const Tensor& n, const Tensor& background) {
  return log(floored(n) * (1 / floored(background)));
}

/// Folded in float64, and then rounded.
TwoField::Coefficients fold_in(DType precision, const TwoField& model, const Geometry& geometry) {
  const auto rounded = [&](const Tensor& x) { return x.dtype() == DType::float64 ? astype(x, precision) : x; };
  return tree_map(rounded, model.fold(geometry));
}

Equations equations_of(const TwoField& model, const TwoField::Coefficients& coefficients) {
  const auto state = [](const NamedTensors& at) { return TwoField::State{at["n"], at["v"]}; };
  const auto given = [](const NamedTensors& at) { return TwoField::Parameters{at["rho"], at["nb"]}; };
  const auto rates = [=](const NamedTensors& at) -> NamedTensors {
    const auto [n, v] = model.rates(state(at), coefficients, given(at));
    return {{"n", n}, {"v", v}};
  };
  const auto diagnostics = [=](const NamedTensors& at) -> NamedTensors {
    const auto [loss, content, checksum] = model.diagnostics(state(at), coefficients, given(at));
    return {{"loss", loss}, {"content", content}, {"checksum", checksum}};
  };
  const auto time_scale = [=](const NamedTensors& at) {
    return model.stable_step(state(at), coefficients, given(at)) / rk4_reach;
  };
  return {.rates = rates, .diagnostics = diagnostics, .time_scale = time_scale};
}

}  // namespace

System TwoField::system(const GeometryFamily& family) const {
  System system = family.outline("Two-field", {{"rho", Parameters().rho.item(), Sign::positive}}, parallel);
  system.fields = {
      {.name = "n", .long_name = "density", .default_value = 1, .positive = true},
      {.name = "v", .long_name = "parallel velocity"},
      {.name = "nb", .long_name = "background density", .default_value = 1, .positive = true, .evolves = false}};
  system.diagnostics = {{"loss"}, {"content", "particle content"}, {"checksum"}};
  // The peak resident memory of a run at 256 x 128 x 32 grows by 22 reals a cell.
  system.reals_per_cell += 24;
  system.equations = [model = *this, family](const RunConstants& run) {
    validate(family.chosen, run.options);
    const auto fold_chosen = [&] { return fold_in(run.precision, model, family.chosen); };
    Equations equations = equations_of(model, compile(fold_chosen, run.options)());
    equations.refolded = [=, precision = run.precision](const Variation& variation) -> std::optional<Equations> {
      if (!variation.reshapes) return std::nullopt;
      return equations_of(model, fold_in(precision, model, family.member(variation.parameters)));
    };
    return equations;
  };
  return system;
}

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
