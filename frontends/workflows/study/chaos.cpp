#include "frontends/workflows/study/chaos.h"

#include <fmt/core.h>
#include <wholestep/ops.h>

#include <algorithm>
#include <cmath>
#include <optional>

#include "frontends/workflows/common/text.h"

namespace wholestep::workflows {
namespace {

constexpr double trial_change = 0.01;
/// An input that is zero shows no scale, so it is moved by little.
constexpr double size_of_zero = 1e-6;
/// The foreseen change of the objective, over its value, from which a trial is made.
constexpr double suspicious_response = 1;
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
  const bool by_inputs = step.foreseen > suspicious_response * std::abs(value);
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

}  // namespace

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
    throw Error(fmt::format("{}\nsuch derivatives mean nothing; take fewer {}, or compare the averages of long runs",
                            finding, to_toml(study.setup().steps_key)));
  }
  study.reporter().warn(
      fmt::format("{}\nthe derivatives hold for this one trajectory, and for changes well below {:.1g} of those",
                  finding, trial_change * actual / foreseen));
  return true;
}

}  // namespace wholestep::workflows
