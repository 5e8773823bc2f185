#include "frontends/cli/study/grad.h"

#include <fmt/core.h>

#include "frontends/cli/run/ownership.h"
#include "frontends/cli/run/progress.h"
#include "frontends/cli/run/summary.h"
#include "frontends/cli/study/chaos.h"
#include "frontends/cli/study/failure.h"
#include "frontends/cli/study/misfit.h"
#include "frontends/cli/study/pictures.h"
#include "frontends/cli/study/question.h"
#include "frontends/io/file.h"
#include "frontends/io/npz.h"

namespace wholestep::cli {

namespace {

struct Gradient {
  Question question;
  Evaluation evaluation;
  /// One for each input.
  Tensors derivatives;
  Json method;
  /// Forward mode takes the steps again for each batch of directions.
  std::int64_t runs = 0;
  /// Whether it holds only for changes far below a percent.
  bool is_chaotic = false;
};

Gradient compute(Study& study, const Response& response, const Question& question) {
  const ExitOnInterrupt guard = study.exit_on_interrupt();
  const Tensor point = point_of(study.conditions(), question.inputs);
  const Jacobian jacobian(study, response, point, 1);
  Progress progress("direction", 0, jacobian.sweep().directions, study.options().quiet);
  const Linearisation found = jacobian(point, [&](std::int64_t done) { progress.update(done); });
  expect_sound(study, found, {question.objective}, question.inputs);
  return {.question = question,
          .evaluation = found.evaluation,
          .derivatives = unpack(reshape(found.derivatives, {-1}), question.inputs),
          .method = jacobian.method(),
          .runs = jacobian.sweep().batches(),
          .is_chaotic = check_for_chaos(study, response, question, point, found)};
}

/// One number to stand for a derivative: itself, or for a field its 2-norm.
double size_of(const Tensor& derivative) {
  return derivative.ndim() == 0 ? derivative.item() : norm_of(derivative.array().values<double>());
}

Json gradient_json(const Gradient& gradient, const Case& setup) {
  Json json{{"of", gradient.question.objective}, {"value", gradient.evaluation.values.item()}};
  if (gradient.is_chaotic) json["chaotic"] = true;
  if (gradient.question.averages()) json["average_after"] = setup.average_after;
  for (std::size_t i = 0; i < gradient.question.inputs.size(); ++i) {
    const Input& input = gradient.question.inputs[i];
    json[input.is_field() ? "norms" : "derivatives"][input.name] = size_of(gradient.derivatives[i]);
  }
  json.update(gradient.method);
  return json;
}

void write_arrays(Study& study, const Gradient& gradient, const Json& description) {
  io::Npz content;
  content.arrays["value"] = Array::scalar(gradient.evaluation.values.item());
  for (std::size_t i = 0; i < gradient.question.inputs.size(); ++i) {
    content.arrays["d_" + gradient.question.inputs[i].name] = gradient.derivatives[i].array();
  }
  content.texts[record_entry] = json_text(study.make_record(description));
  io::write_npz(study.folder().path(Output::gradient), content);
}

/// A run in DRBX's format describes its frames in its summary, and a gradient of the same case must not lose that.
Json entries_to_keep(const Study& study) {
  if (!has_own(study.folder(), Output::summary, study.provenance())) return Json::object();
  Json earlier = Json::parse(io::read_file(study.folder().path(Output::summary)));
  for (const char* key : {"error", "ranks", "process_grid"}) earlier.erase(key);
  return earlier;
}

void write_summary(const Study& study, const Gradient& gradient, const Json& description) {
  const Summary summary{.status = "finished",
                        .step = study.setup().last_step(),
                        .diagnostics = gradient.evaluation.diagnostics,
                        .provenance = study.provenance(),
                        .steps_taken = gradient.runs * study.setup().steps,
                        .costs = study.costs()};
  Json json = entries_to_keep(study);
  json.update(summary_json(summary, study.setup()));
  json["gradient"] = description;
  write_json(study.folder().path(Output::summary), json);
}

std::string gradient_text(const Gradient& gradient) {
  std::string text = fmt::format("{} = {:.12g}\n", gradient.question.objective, gradient.evaluation.values.item());
  for (std::size_t i = 0; i < gradient.question.inputs.size(); ++i) {
    const Input& input = gradient.question.inputs[i];
    text += fmt::format("  d_{:<14}{: .12g}{}\n", input.name, size_of(gradient.derivatives[i]),
                        input.is_field() ? "  (2-norm over the grid)" : "");
  }
  return text;
}

Settings settings_of(const Question& question, const Case& setup) {
  Settings settings = question.objective == misfit_name ? settings_of_targets(setup) : Settings();
  settings["of"] = question.objective;
  settings["wrt"] = to_toml(names_of(question.inputs));
  if (question.averages()) settings["time.average_after"] = to_toml(setup.average_after);
  return settings;
}

}  // namespace

void differentiate(const GradOptions& options) {
  Study study(options, Sharing::work);
  const Question question = find_question(options.gradient, study.setup());
  study.vary(question.inputs);
  const Response response = response_to(question, study.setup(), study.runner(twin_purpose));
  study.begin({Output::gradient_plot, Output::gradient_field_plot, Output::gradient, Output::summary},
              Output::profile_trace, settings_of(question, study.setup()));

  const Gradient gradient = compute(study, response, question);
  const Json description = gradient_json(gradient, study.setup());
  write_arrays(study, gradient, description);
  write_summary(study, gradient, description);
  study.folder().remove({Output::gradient_plot, Output::gradient_field_plot});
  if (study.setup().output.plots) draw_gradient(study, question.objective, question.inputs, gradient.derivatives);
  study.conclude(gradient_text(gradient));
}

}  // namespace wholestep::cli
