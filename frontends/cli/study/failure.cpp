#include "frontends/cli/study/failure.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "frontends/cli/run/stepper.h"

namespace wholestep::cli {

namespace {

/// Throws NotFinite if the run blows up.
void run_in_chunks(const Study& study) {
  Simulation simulation(study.setup(), study.compile_options());
  Stepper stepper(study.setup().model, simulation);
  Snapshot now{0, simulation.to_state(study.conditions().fields)};
  while (now.step < study.setup().steps) now = stepper.advance(now, study.setup().steps);
  std::ignore = stepper.observe(now);
}

Tensor entry(const Tensor& tensor, std::int64_t index) { return slice(tensor, 0, index, index + 1); }

}  // namespace

bool all_finite(const Tensor& values) {
  return std::ranges::all_of(values.array().values<double>(), [](double value) { return std::isfinite(value); });
}

void fail_with_value(const Study& study, const std::string& name) {
  try {
    run_in_chunks(study);
  } catch (const NotFinite& cause) {
    throw Error(
        fmt::format("{} is not finite, because the run blows up: {}\na smaller time.dt may help", name, cause.what()));
  }
  throw Error(fmt::format("{} is not finite, though the run ends in a state that is: it overflows", name));
}

void fail_with_derivative(const Study& study, const std::string& of, const std::string& by) {
  throw Error(
      fmt::format("the derivative of {} by {} is not finite in {}, though the value is\n"
                  "derivatives grow exponentially where a run is chaotic or unstable, so fewer time.steps may help",
                  of, by, to_string(study.setup().precision)));
}

void expect_valid_shape(const Study& study, const std::vector<Input>& inputs, const Tensor& point,
                        const std::string& subject) try {
  const Model& model = study.setup().model;
  if (!vary_the_shape(inputs, model)) return;
  model.check_shape(moved_to(point, study.conditions(), inputs).parameters);
} catch (const InputError& error) {
  throw Error(fmt::format("{} has a shape that cannot be used: {}", subject, error.what()));
}

void expect_finite(const Study& study, const Linearisation& found, const std::vector<Observable>& objectives,
                   const std::vector<Input>& inputs) {
  for (std::size_t i = 0; i < objectives.size(); ++i) {
    if (!all_finite(entry(found.evaluation.values, i))) fail_with_value(study, objectives[i].name);
  }
  if (all_finite(found.derivatives)) return;
  for (std::size_t i = 0; i < objectives.size(); ++i) {
    const Tensors gradient = unpack(reshape(entry(found.derivatives, i), {-1}), inputs);
    for (std::size_t j = 0; j < inputs.size(); ++j) {
      if (!all_finite(gradient[j])) fail_with_derivative(study, objectives[i].name, inputs[j].name);
    }
  }
}

}  // namespace wholestep::cli
