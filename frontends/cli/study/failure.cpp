#include "frontends/cli/study/failure.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "frontends/cli/run/stepper.h"

namespace wholestep::cli {

namespace {

constexpr double enormous_factor = 1e4;

/// An Error that starts with `subject`, if the run blows up.
void run_in_chunks(const Case& setup, const Tensors& fields, const CompileOptions& options,
                   const std::string& subject) {
  Simulation simulation(setup, options);
  Stepper stepper(setup.model, simulation);
  const Snapshot sound{setup.first_step, simulation.to_state(fields)};
  try {
    std::ignore = stepper.observe(sound);
    for (Snapshot now = sound; now.step < setup.last_step();) {
      now = stepper.advance(now, setup.last_step());
      if (now.step == setup.last_step()) std::ignore = stepper.observe(now);
    }
  } catch (const BlowUp& cause) {
    throw Error(fmt::format("{}, because the run blows up: {}\n{}", subject, cause.what(),
                            advice_on_blow_up(setup, simulation, sound, cause.step())));
  }
}

Tensor entry(const Tensor& tensor, std::int64_t index) { return slice(tensor, 0, index, index + 1); }

}  // namespace

void fail_with_value(const Study& study, const std::string& name) {
  run_in_chunks(study.setup(), study.conditions().fields, study.compile_options(), name + " is not finite");
  throw Error(fmt::format("{} is not finite, though the run ends in a state that is: it overflows", name));
}

void fail_with_derivative(const Study& study, const std::string& of, const std::string& by) {
  throw Error(
      fmt::format("the derivative of {} by {} is not finite in {}, though the value is\n"
                  "derivatives grow exponentially where a run is chaotic or unstable, so fewer {} may help",
                  of, by, to_string(study.setup().precision), to_toml(study.setup().steps_key)));
}

bool is_enormous_beside(double value, double usual) {
  return std::abs(value) > enormous_factor * std::max(1.0, std::abs(usual));
}

void expect_stable(const Study& study, const Tensors& diagnostics, const std::string& name) {
  const auto is_tame = [](const Tensor& last, const Tensor& first) {
    return !is_enormous_beside(last.item(), first.item());
  };
  if (std::ranges::equal(diagnostics, study.first_diagnostics(), is_tame)) return;
  run_in_chunks(study.setup(), study.conditions().fields, study.compile_options(), name + " means nothing");
}

void expect_stable_at(const Study& study, const Rollout& rollout, const Tensor& point, const std::string& name) {
  const Conditions moved = rollout.influence().moved_to(point, study.conditions());
  Case setup = study.setup();
  setup.equations = rollout.equations_at(point, moved);
  setup.dt = moved.dt.item();
  std::ranges::transform(moved.parameters, setup.parameters.begin(), [](const Tensor& value) { return value.item(); });
  run_in_chunks(setup, moved.fields, study.compile_options(), name + ", means nothing");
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

}  // namespace wholestep::cli
