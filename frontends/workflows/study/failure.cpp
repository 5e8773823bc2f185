#include "frontends/workflows/study/failure.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "frontends/workflows/run/stepper.h"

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
      now = stepper.advance(now, setup.last_step());
      if (now.step == setup.last_step()) std::ignore = stepper.observe(now);
    }
  } catch (const BlowUp& cause) {
    throw Error(fmt::format("{}, because the run blows up: {}\n{}", subject, cause.what(),
                            advice_on_blow_up(setup, simulation, sound, cause.step(), study.reporter())));
  }
}

Tensor entry(const Tensor& tensor, std::int64_t index) { return slice(tensor, 0, index, index + 1); }

}  // namespace

void fail_with_value(const Study& study, const std::string& name) {
  run_in_chunks(study, study.setup(), study.conditions().fields, name + " is not finite");
  throw Error(fmt::format("{} is not finite, though the run ends in a state that is: it overflows", name));
}

void fail_with_derivative(const Study& study, const std::string& of, const std::string& by) {
  throw Error(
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
  return sizes.back() == 0 && norm_of(values) > 0;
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
  const Conditions moved = rollout.substitution().moved_to(point, study.conditions());
  Setup setup = study.setup();
  setup.evolution = rollout.evolution_at(point, moved);
  setup.dt = moved.dt.item();
  std::ranges::transform(moved.parameters, setup.parameters.begin(), [](const Tensor& value) { return value.item(); });
  run_in_chunks(study, setup, moved.fields, name + " means nothing");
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

}  // namespace wholestep::workflows
