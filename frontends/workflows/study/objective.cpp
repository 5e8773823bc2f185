#include "frontends/workflows/study/objective.h"

#include <fmt/core.h>
#include <wholestep/ops.h>

#include <algorithm>
#include <cmath>

#include "frontends/io/spelling.h"
#include "frontends/workflows/output/provenance.h"
#include "frontends/workflows/study/failure.h"
#include "frontends/workflows/study/quantities.h"

namespace wholestep::workflows {
namespace {

Array run_twin(const Twin& twin, const Observable& observable, const Setup& setup, const Runner& run) {
  const Conditions conditions = conditions_of(setup, twin.inputs);
  const Tensor point = Array({std::ssize(twin.values)}, twin.values);
  const Rollout rollout(setup, twin.inputs, {observable});
  if (const auto objection = rollout.substitution().objection_to(point, conditions)) {
    throw InputError(fmt::format("{} {}", twin.context, *objection));
  }
  const Tensor values = run(rollout, point, conditions);
  if (!all_finite(values)) throw InputError(fmt::format("{} gives a result that is not finite", twin.context));
  return reshape(values, observable.shape).array();
}

Tensor stored_values(const InitialField& stored, const Observable& observable) {
  return make_field(stored, {.system = {.domain = observable.axes}}, DType::float64);
}

Array value_of(const Target& target, const Setup& setup, const Runner& run) {
  if (const auto* number = std::get_if<double>(&target.value)) return Array::scalar(*number);
  if (const auto* twin = std::get_if<Twin>(&target.value)) return run_twin(*twin, target.observable, setup, run);
  return stored_values(std::get<InitialField>(target.value), target.observable).array();
}

/// What turns a difference from the target into a residual.
Tensor factor_of(const Target& target, const Array& values) {
  if (const auto* sigma = std::get_if<double>(&target.sigma)) return 1 / *sigma;
  if (const auto* sigmas = std::get_if<InitialField>(&target.sigma))
    return 1 / stored_values(*sigmas, target.observable);
  if (target.weight) return std::sqrt(*target.weight);
  const double norm = norm_of(values.values<double>());
  return 1 / (norm > 0 ? norm : std::sqrt(values.size()));
}

[[noreturn]] void refuse_name(std::string_view flag, const std::string& name, const std::vector<std::string>& choices) {
  throw InputError(fmt::format("{} cannot be '{}'; it takes {}", flag, name, io::listed(choices, "or")));
}

std::vector<Observable> find_observables(const std::string& objective, const Setup& setup) {
  if (objective == misfit_name) {
    if (!setup.fit) throw InputError("--of misfit needs targets, which the deck would give as fit.target");
    return setup.fit->observables();
  }
  const std::vector<Observable> objectives = objectives_of(setup.model);
  const auto found = std::ranges::find(objectives, objective, &Observable::name);
  if (found == objectives.end()) refuse_name("--of", objective, joined(names_of(objectives), {misfit_name}));
  return {*found};
}

std::vector<Input> find_inputs(const std::vector<std::string>& names, const Catalogue& catalogue) {
  if (names.empty()) throw InputError("--wrt must name a number or a field");
  std::vector<Input> inputs;
  for (const std::string& name : names) {
    const std::optional<Input> input = catalogue.find(name, "--wrt " + name);
    if (!input) refuse_name("--wrt", name, names_of(catalogue.inputs()));
    if (std::ranges::count(inputs, input->place(), &Input::place) > 0) {
      throw InputError(fmt::format("--wrt names {} more than once", name));
    }
    inputs.push_back(*input);
  }
  return inputs;
}

}  // namespace

std::vector<Array> target_values(const Setup& setup, const Runner& run) {
  std::vector<Array> values;
  for (const Target& target : setup.fit->targets) values.push_back(value_of(target, setup, run));
  return values;
}

Settings settings_of_targets(const Setup& setup) {
  Settings settings{{"time.average_after", to_toml(setup.average_after)}};
  for (const auto& [observable, value, weight, sigma] : setup.fit->targets) {
    const std::string key = "fit.target." + observable.name;
    if (weight) settings["fit.weight." + observable.name] = to_toml(*weight);
    if (const auto* number = std::get_if<double>(&sigma)) settings["fit.sigma." + observable.name] = to_toml(*number);
    if (const auto* field = std::get_if<InitialField>(&sigma))
      settings["fit.sigma." + observable.name] = setting_of(*field, stored_values(*field, observable)).second;
    if (const auto* number = std::get_if<double>(&value)) settings[key] = to_toml(*number);
    if (const auto* field = std::get_if<InitialField>(&value)) {
      settings[key] = setting_of(*field, stored_values(*field, observable)).second;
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
    factors.push_back(broadcast_to(factor_of(targets[i], values[i]), values[i].shape()));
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

bool GradientPlan::averages() const { return std::ranges::any_of(observables, &Observable::is_average); }

GradientPlan plan_gradient(const GradientRequest& request, const Setup& setup) {
  GradientPlan plan{request.of, find_observables(request.of, setup),
                    find_inputs(request.with_respect_to, Catalogue(setup))};
  expect_no_moving_step(plan.inputs);
  return plan;
}

Response response_to(const GradientPlan& plan, const Setup& setup, const Runner& run, StartsFrom start) {
  Rollout rollout(setup, plan.inputs, plan.observables, start);
  if (plan.objective != misfit_name) return rollout;
  return std::bind_front(&Misfit::loss, Misfit(std::move(rollout), setup.fit->targets, target_values(setup, run)));
}

}  // namespace wholestep::workflows
