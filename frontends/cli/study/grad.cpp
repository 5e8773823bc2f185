#include "frontends/cli/study/grad.h"

#include <fmt/core.h>

#include "frontends/cli/run/ownership.h"
#include "frontends/cli/run/progress.h"
#include "frontends/cli/run/summary.h"
#include "frontends/cli/study/failure.h"
#include "frontends/cli/study/question.h"
#include "frontends/io/npz.h"

namespace wholestep::cli {

namespace {

struct Gradient {
  Observable objective;
  std::vector<Input> inputs;
  Evaluation evaluation;
  /// One for each input.
  Tensors derivatives;
  Json method;
  /// Forward mode takes the steps again for each batch of directions.
  std::int64_t runs = 0;
};

Gradient compute(Study& study, const Rollout& rollout, const Observable& objective, const std::vector<Input>& inputs) {
  const ExitOnInterrupt guard = study.exit_on_interrupt();
  const Tensor point = point_of(study.conditions(), inputs);
  const Jacobian jacobian(study, rollout, point, 1);
  Progress progress("direction", 0, jacobian.sweep().directions, study.options().quiet);
  const Linearisation found = jacobian(point, [&](std::int64_t done) { progress.update(done); });
  expect_finite(study, found, {objective}, inputs);
  return {.objective = objective,
          .inputs = inputs,
          .evaluation = found.evaluation,
          .derivatives = unpack(reshape(found.derivatives, {-1}), inputs),
          .method = jacobian.method(),
          .runs = jacobian.sweep().batches()};
}

/// One number to stand for a derivative: itself, or for a field its 2-norm.
double size_of(const Tensor& derivative) {
  return derivative.ndim() == 0 ? derivative.item() : norm_of(derivative.array().values<double>());
}

Json gradient_json(const Gradient& gradient, const Case& setup) {
  Json json{{"of", gradient.objective.name}, {"value", gradient.evaluation.values.item()}};
  if (gradient.objective.kind == Observable::Kind::time_average) json["average_after"] = setup.average_after;
  for (std::size_t i = 0; i < gradient.inputs.size(); ++i) {
    const Input& input = gradient.inputs[i];
    json[input.kind == Input::Kind::parameter ? "derivatives" : "norms"][input.name] = size_of(gradient.derivatives[i]);
  }
  json.update(gradient.method);
  return json;
}

void write_arrays(const Study& study, const Gradient& gradient, const Json& description) {
  io::Npz content;
  content.arrays["value"] = Array::scalar(gradient.evaluation.values.item());
  for (std::size_t i = 0; i < gradient.inputs.size(); ++i) {
    content.arrays["d_" + gradient.inputs[i].name] = gradient.derivatives[i].array();
  }
  content.texts[record_entry] = json_text(record_of(study.setup(), study.provenance(), description));
  io::write_npz(study.folder().path(Output::gradient), content);
}

void write_summary(const Study& study, const Gradient& gradient, const Json& description) {
  const Summary summary{.status = "finished",
                        .step = study.setup().steps,
                        .diagnostics = gradient.evaluation.diagnostics,
                        .provenance = study.provenance(),
                        .steps_taken = gradient.runs * study.setup().steps,
                        .costs = study.costs()};
  Json json = summary_json(summary, study.setup());
  json["gradient"] = description;
  write_json(study.folder().path(Output::summary), json);
}

std::string gradient_text(const Gradient& gradient) {
  std::string text = fmt::format("{} = {:.12g}\n", gradient.objective.name, gradient.evaluation.values.item());
  for (std::size_t i = 0; i < gradient.inputs.size(); ++i) {
    const Input& input = gradient.inputs[i];
    text += fmt::format("  d_{:<14}{: .12g}{}\n", input.name, size_of(gradient.derivatives[i]),
                        input.kind == Input::Kind::parameter ? "" : "  (2-norm over the grid)");
  }
  return text;
}

}  // namespace

void differentiate(const GradOptions& options) {
  Study study(options);
  const auto [objective, inputs] = find_question(options.gradient, study.setup().model);
  const Rollout rollout(study.setup(), inputs, {objective});
  study.begin({Output::gradient, Output::summary}, Output::profile_trace);

  const Gradient gradient = compute(study, rollout, objective, inputs);
  const Json description = gradient_json(gradient, study.setup());
  write_arrays(study, gradient, description);
  write_summary(study, gradient, description);
  study.conclude(gradient_text(gradient));
}

}  // namespace wholestep::cli
