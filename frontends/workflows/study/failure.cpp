#include "frontends/workflows/study/failure.h"

#include <fmt/core.h>
#include <wholestep/ops.h>

#include <algorithm>
#include <cmath>
#include <optional>

#include "frontends/workflows/common/text.h"
#include "frontends/workflows/run/stepper.h"
#include "frontends/workflows/study/sensitivity.h"

namespace wholestep::workflows {
namespace {

constexpr double enormous_factor = 30;

/// An Error that starts with `subject`, if the run blows up.
void run_in_chunks(const Study& study, const Setup& setup, const Tensors& fields, const std::string& subject) {
  Simulation simulation(setup, study.compile_options());
  Stepper stepper(setup, simulation);
  const Snapshot sound{setup.first_step, simulation.to_state(fields)};
  try {
    std::ignore = stepper.observe(sound);
    for (Snapshot now = sound; now.step < setup.last_step();) {
      now = stepper.advance(now, [&](std::int64_t) { return setup.last_step(); });
      if (now.step == setup.last_step()) std::ignore = stepper.observe(now);
    }
  } catch (const BlowUp& cause) {
    throw Error(fmt::format("{}, because the run blows up: {}\n{}", subject, cause.what(),
                            advice_on_blow_up(setup, simulation, sound, cause.step(), study.reporter())));
  }
}

Tensor entry(const Tensor& tensor, std::int64_t index) { return slice(tensor, 0, index, index + 1); }

constexpr double trial_change = 0.01;
/// An input that is zero shows no scale, so it is moved by little.
constexpr double size_of_zero = 1e-6;
/// The foreseen change of the objective, over its value, from which a trial is made.
constexpr double suspicious_response = 1;
/// Less, where an ensemble can take over. Few averages go as the tenth power of anything.
constexpr double suspicious_response_of_average = 0.1;
/// A derivative of so many times the objective raises the question, even by an input that is too small to show it.
constexpr double suspicious_slope = 1e3;
/// The share of the foreseen change that must come about, and that below which the gradient holds only near rounding.
constexpr double least_fulfilment = 1.0 / 3;
constexpr double meaningless_fulfilment = 1e-5;

struct TrialStep {
  Tensor change;
  double foreseen = 0;
};

/// By how much a small change of something should move the objective, and by how much it does.
struct Trial {
  std::string_view subject;
  double foreseen = 0;
  double actual = 0;
};

/// Each input moves by a share of its size, and a field by that in the 2-norm, as much as noise in each cell would
/// count. All move so as to take the objective away from zero, since a loss near its minimum has no room the other way.
TrialStep step_for(const Tensors& values, const Tensors& derivatives, double objective) {
  Tensors changes;
  double foreseen = 0;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const double size = norm_of(values[i].array().values<double>()) / std::sqrt(values[i].size());
    const double length = trial_change * (size > 0 ? size : size_of_zero);
    const double slope = norm_of(derivatives[i].array().values<double>());
    changes.push_back(derivatives[i] * (slope > 0 ? std::copysign(length, objective) / slope : 0));
    foreseen += length * slope;
  }
  return {pack(changes), foreseen};
}

/// Nothing, if the gradient gives no cause for one.
std::optional<Trial> make_trial(Study& study, const Response& response, const GradientPlan& plan, const Tensor& point,
                                const Linearisation& found) try {
  const double value = found.evaluation.values.item();
  const TrialStep step =
      step_for(unpack(point, plan.inputs), unpack(reshape(found.derivatives, {-1}), plan.inputs), value);
  const double suspicious = objection_to_ensemble(plan) ? suspicious_response : suspicious_response_of_average;
  const bool by_inputs = step.foreseen > suspicious * std::abs(value);
  const bool by_fields = norm_of(found.derivatives.array().values<double>()) > suspicious_slope * std::abs(value) &&
                         std::ranges::none_of(plan.inputs, &Input::is_field);
  if (!by_inputs && !by_fields) return std::nullopt;

  const auto program = study.compile("Trial of the gradient", response, point, study.conditions());
  const auto response_to = [&](const Tensor& moved, double factor) {
    Conditions conditions = study.conditions();
    for (Tensor& field : conditions.fields) field = factor * field;
    return std::abs(program(moved, conditions).values.item() - value);
  };
  if (by_inputs) return Trial{"inputs", step.foreseen, response_to(point + step.change, 1)};
  // Chaos belongs to the run, so the initial fields show it as well, and they have a scale.
  const double slight = study.setup().precision == DType::float32 ? 1e-4 : 1e-7;
  const double foreseen = response_to(point, 1 + slight) * trial_change / slight;
  if (foreseen <= suspicious_response * std::abs(value)) return std::nullopt;
  return Trial{"initial fields", foreseen, response_to(point, 1 + trial_change)};
} catch (const SolveError&) {
  // The trial has left the range in which the model can be solved, which says nothing of the gradient.
  return std::nullopt;
}

/// With its initial fields.
std::pair<Setup, Tensors> case_at(const Study& study, const Rollout& rollout, const Tensor& point) {
  const Conditions moved = rollout.substitution().moved_to(point, study.conditions());
  Setup setup = study.setup();
  setup.evolution = rollout.evolution_at(point, moved);
  setup.dt = moved.dt.item();
  std::ranges::transform(moved.parameters, setup.parameters.begin(), [](const Tensor& value) { return value.item(); });
  return {setup, moved.fields};
}

}  // namespace

void fail_with_value(const Study& study, const std::string& name) {
  run_in_chunks(study, study.setup(), study.conditions().fields, name + " is not finite");
  throw Error(fmt::format("{} is not finite, though the run ends in a state that is: it overflows", name));
}

void fail_with_derivative(const Study& study, const std::string& of, const std::string& by) {
  throw UselessDerivatives(
      fmt::format("the derivative of {} by {} is not finite in {}, though the value is\n"
                  "derivatives grow exponentially where a run is chaotic or unstable, so fewer {} may help",
                  of, by, to_string(study.setup().precision), to_toml(study.setup().steps_key)));
}

// One that starts from zero, or from nearly that by chance, has not grown until it is as large as most of the others
// were.
bool has_grown_enormously(std::span<const double> values, std::span<const double> usual) {
  std::vector<double> sizes;
  for (const double value : usual) sizes.push_back(std::abs(value));
  std::ranges::sort(sizes);
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (usual[i] != 0 && std::abs(values[i]) > std::max(enormous_factor * std::abs(usual[i]), sizes[sizes.size() / 2]))
      return true;
  }
  return !sizes.empty() && sizes.back() == 0 && norm_of(values) > 0;
}

bool has_grown_enormously(const Study& study, const Tensors& diagnostics) {
  if (study.setup().evolution->is_always_stable()) return false;
  const Array last = pack(diagnostics).array();
  const Array first = pack(study.first_diagnostics()).array();
  return has_grown_enormously(last.values<double>(), first.values<double>());
}

void expect_stable(const Study& study, const Tensors& diagnostics, const std::string& name) {
  if (!has_grown_enormously(study, diagnostics)) return;
  run_in_chunks(study, study.setup(), study.conditions().fields, name + " means nothing");
}

void expect_stable_at(const Study& study, const Rollout& rollout, const Tensor& point, const std::string& name) {
  if (study.setup().evolution->is_always_stable()) return;
  const auto [setup, fields] = case_at(study, rollout, point);
  run_in_chunks(study, setup, fields, name + " means nothing");
}

std::optional<double> limit_that_is_reached(const Study& study, const Rollout& rollout, const Tensor& point) {
  constexpr double barely_stable = 0.95;
  if (study.setup().method.name.empty() || study.setup().evolution->is_always_stable()) return std::nullopt;
  const auto [setup, fields] = case_at(study, rollout, point);
  const Program start(std::bind_front(&Evolution::start, *setup.evolution), setup.sharded({}));
  const double limit = stability_limit(setup, start(fields, setup.parameter_tensors()));
  return setup.dt > barely_stable * limit ? std::optional(limit) : std::nullopt;
}

void expect_no_moving_step(const std::vector<Input>& inputs) {
  for (const Input& input : inputs) {
    if (!input.number.moves_step_in) continue;
    throw InputError(fmt::format(
        "{} moves a step H() in {}, and on a grid a step has no slope, so the derivative would leave that out\n"
        "give the step a width of a cell or two: write H(a) as 1/(1 + exp(-a/width)), and a*H(a) as max(a, 0)",
        input.name, to_toml(*input.number.moves_step_in)));
  }
}

void expect_sound(const Study& study, const Linearisation& found, const std::vector<std::string>& outputs,
                  const std::vector<Input>& inputs) {
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (!all_finite(entry(found.evaluation.values, i))) fail_with_value(study, outputs[i]);
  }
  expect_stable(study, found.evaluation.diagnostics, outputs.front());
  if (all_finite(found.derivatives)) return;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const Tensors gradient = unpack(reshape(entry(found.derivatives, i), {-1}), inputs);
    for (std::size_t j = 0; j < inputs.size(); ++j) {
      if (!all_finite(gradient[j])) fail_with_derivative(study, outputs[i], inputs[j].name);
    }
  }
}

bool check_for_chaos(Study& study, const Response& response, const GradientPlan& plan, const Tensor& point,
                     const Linearisation& found) {
  const std::optional<Trial> trial = make_trial(study, response, plan, point, found);
  if (!trial) return false;
  const auto& [subject, foreseen, actual] = *trial;
  if (!std::isfinite(actual + foreseen) || actual >= least_fulfilment * foreseen) return false;

  const std::string finding = fmt::format(
      "the run is chaotic or rough: by its derivatives, a change of 1% in the {} would move {} by {:.2g}, "
      "but it moves it by {:.2g}",
      subject, plan.objective, foreseen, actual);
  if (plan.averages() || actual < meaningless_fulfilment * foreseen) {
    throw UselessDerivatives(
        fmt::format("{}\nsuch derivatives mean nothing; take fewer {}, or ask for a time average by numbers, which an "
                    "ensemble can give",
                    finding, to_toml(study.setup().steps_key)));
  }
  study.reporter().warn(
      fmt::format("{}\nthe derivatives hold for this one trajectory, and for changes well below {:.1g} of those",
                  finding, trial_change * actual / foreseen));
  return true;
}

}  // namespace wholestep::workflows
