#include "frontends/cli/study/misfit.h"

#include <wholestep/ops.h>

#include <cmath>

namespace wholestep::cli {

namespace {

/// What turns a difference from the target into a residual.
double factor_of(const Target& target, const Array& values) {
  const double norm = norm_of(values.values<double>());
  if (!target.weight && norm > 0) return 1 / norm;
  return std::sqrt(target.weight.value_or(1) / values.size());
}

}  // namespace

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
