#include "frontends/cli/study/failure.h"

#include <fmt/core.h>

#include "frontends/cli/run/stepper.h"

namespace wholestep::cli {

namespace {

/// Throws NotFinite if the run blows up.
void run_in_chunks(const Study& study) {
  Simulation simulation(study.setup(), study.compile_options());
  Stepper stepper(study.setup().model, simulation);
  Snapshot now{study.setup().first_step, simulation.to_state(study.conditions().fields)};
  const std::int64_t last = study.setup().last_step();
  while (now.step < last) now = stepper.advance(now, last);
  std::ignore = stepper.observe(now);
}

Tensor entry(const Tensor& tensor, std::int64_t index) { return slice(tensor, 0, index, index + 1); }

}  // namespace

void fail_with_value(const Study& study, const std::string& name) {
  try {
    run_in_chunks(study);
  } catch (const NotFinite& cause) {
    throw Error(fmt::format("{} is not finite, because the run blows up: {}\na smaller {} may help", name, cause.what(),
                            to_toml(study.setup().dt_key)));
  }
  throw Error(fmt::format("{} is not finite, though the run ends in a state that is: it overflows", name));
}

void fail_with_derivative(const Study& study, const std::string& of, const std::string& by) {
  throw Error(
      fmt::format("the derivative of {} by {} is not finite in {}, though the value is\n"
                  "derivatives grow exponentially where a run is chaotic or unstable, so fewer {} may help",
                  of, by, to_string(study.setup().precision), to_toml(study.setup().steps_key)));
}

void expect_finite(const Study& study, const Linearisation& found, const std::vector<std::string>& outputs,
                   const std::vector<Input>& inputs) {
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (!all_finite(entry(found.evaluation.values, i))) fail_with_value(study, outputs[i]);
  }
  if (all_finite(found.derivatives)) return;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const Tensors gradient = unpack(reshape(entry(found.derivatives, i), {-1}), inputs);
    for (std::size_t j = 0; j < inputs.size(); ++j) {
      if (!all_finite(gradient[j])) fail_with_derivative(study, outputs[i], inputs[j].name);
    }
  }
}

}  // namespace wholestep::cli
