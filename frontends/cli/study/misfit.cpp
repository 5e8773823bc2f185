#include "frontends/cli/study/misfit.h"

#include <wholestep/ops.h>

#include <cmath>

#include "frontends/cli/run/provenance.h"

namespace wholestep::cli {

namespace {

/// What turns a difference from the target into a residual.
double factor_of(const Target& target, const Array& values) {
  if (target.weight) return std::sqrt(*target.weight);
  const double norm = norm_of(values.values<double>());
  return 1 / (norm > 0 ? norm : std::sqrt(values.size()));
}

}  // namespace

Settings settings_of_targets(const Case& setup) {
  Settings settings{{"time.average_after", to_toml(setup.average_after)}};
  for (const auto& [observable, value, weight] : setup.fit->targets) {
    const std::string key = "fit.target." + observable.name;
    if (weight) settings["fit.weight." + observable.name] = to_toml(*weight);
    if (const auto* number = std::get_if<double>(&value)) settings[key] = to_toml(*number);
    if (const auto* field = std::get_if<InitialField>(&value)) {
      settings[key] = setting_of(*field, make_field(*field, setup.model, DType::float64)).second;
    }
    const auto* twin = std::get_if<Twin>(&value);
    for (std::size_t i = 0; twin != nullptr && i < twin->inputs.size(); ++i) {
      settings[key + ".twin." + twin->inputs[i].name] = to_toml(twin->values[i]);
    }
  }
  return settings;
}

Misfit::Misfit(Rollout rollout, const std::vector<Target>& targets, const std::vector<Array>& values)
    : rollout_(std::move(rollout)), targets_(pack({values.begin(), values.end()})) {
  Tensors factors;
  for (std::size_t i = 0; i < targets.size(); ++i) {
    factors.push_back(full(values[i].shape(), factor_of(targets[i], values[i])));
  }
  factors_ = pack(factors);
}

Evaluation Misfit::residuals(const Tensor& point, const Conditions& conditions) const {
  const auto [observed, diagnostics] = rollout_(point, conditions);
  return {factors_ * (observed - targets_), diagnostics};
}

Evaluation Misfit::loss(const Tensor& point, const Conditions& conditions) const {
  const auto [values, diagnostics] = residuals(point, conditions);
  return {0.5 * sum(square(values), 0, true), diagnostics};
}

}  // namespace wholestep::cli
