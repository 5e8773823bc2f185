#include "frontends/cli/study/misfit.h"

#include <wholestep/ops.h>

#include <cmath>

namespace wholestep::cli {

namespace {

Array values_of(const Target& target, const Model& model) {
  if (const auto* number = std::get_if<double>(&target.value)) return Array::scalar(*number);
  return make_field(std::get<InitialField>(target.value), model, DType::float64);
}

/// What turns a difference from the target into a residual.
double factor_of(const Target& target, const Array& values) {
  const double norm = norm_of(values.values<double>());
  if (!target.weight && norm > 0) return 1 / norm;
  return std::sqrt(target.weight.value_or(1) / values.size());
}

}  // namespace

Misfit::Misfit(const Case& setup, const FitPlan& plan) : rollout_(setup, plan.inputs(), plan.observables()) {
  Tensors targets;
  Tensors factors;
  for (const Target& target : plan.targets) {
    const Array values = values_of(target, setup.model);
    targets.emplace_back(values);
    factors.push_back(full(values.shape(), factor_of(target, values)));
  }
  targets_ = pack(targets);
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
