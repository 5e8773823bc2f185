#include <fmt/core.h>
#include <wholestep/case.h>

#include "frontends/io/file.h"
#include "frontends/io/npz.h"
#include "frontends/workflows/common/ranks.h"
#include "frontends/workflows/common/reporter.h"
#include "frontends/workflows/output/ownership.h"
#include "frontends/workflows/output/record.h"
#include "frontends/workflows/study/failure.h"
#include "frontends/workflows/study/objective.h"
#include "frontends/workflows/study/pictures.h"

namespace wholestep::workflows {
namespace {

struct Gradient {
  GradientPlan plan;
  Evaluation evaluation;
  /// One for each input.
  Tensors derivatives;
  Json method;
  /// Forward mode takes the steps again for each batch of directions.
  std::int64_t runs = 0;
  /// Whether it holds only for changes far below a percent.
  bool is_chaotic = false;
  /// If it comes from an ensemble.
  std::optional<Sensitivity> sensitivity;
};

Gradient differentiate(Study& study, const Response& response, const GradientPlan& plan) {
  const Stoppable stoppable(study.reporter(), study.folder().lock());
  const Tensor point = point_of(study.conditions(), plan.inputs);
  const Jacobian jacobian(study, response, point, 1);
  ProgressMeter progress(study.reporter(), "direction", 0, jacobian.seeds().directions);
  const Linearisation found = jacobian(point, [&](std::int64_t done) {
    progress.update(done);
    if (done < jacobian.seeds().directions) stoppable.stop_if_asked();
  });
  expect_sound(study, found, {plan.objective}, plan.inputs);
  return {.plan = plan,
          .evaluation = found.evaluation,
          .derivatives = unpack(reshape(found.derivatives, {-1}), plan.inputs),
          .method = jacobian.method(),
          .runs = jacobian.seeds().batches(),
          .is_chaotic = check_for_chaos(study, response, plan, point, found)};
}

Gradient by_ensemble(Study& study, const GradientPlan& plan, const std::string& reason) {
  const Sensitivity found = find_sensitivity(study, plan);
  Gradient gradient{.plan = plan,
                    .evaluation = {found.average.mean, found.diagnostics},
                    .method = {{"value_error", found.average.error},
                               {"mode", "ensemble"},
                               {"mode_reason", reason},
                               {"runs", found.runs}},
                    .runs = found.runs,
                    .sensitivity = found};
  for (std::size_t i = 0; const auto& [value, error, step] : found.slopes) {
    gradient.derivatives.emplace_back(value);
    gradient.method["errors"][plan.inputs[i].name] = error;
    gradient.method["steps"][plan.inputs[i++].name] = step;
  }
  return gradient;
}

Gradient find_gradient(Study& study, const Response& response, const GradientPlan& plan) {
  const std::string& method = study.setup().grad.method;
  if (method == "ensemble") return by_ensemble(study, plan, "as asked");
  try {
    return differentiate(study, response, plan);
  } catch (const UselessDerivatives& error) {
    if (method != "auto" || objection_to_ensemble(plan)) throw;
    const std::string_view message = error.what();
    study.reporter().note(std::string(message.substr(0, message.find('\n'))));
  }
  return by_ensemble(study, plan, "the run is chaotic");
}

/// The standard errors of an ensemble's results.
std::map<std::string, double> errors_of(const Gradient& gradient) {
  if (!gradient.sensitivity) return {};
  std::map<std::string, double> errors;
  for (std::size_t i = 0; const Slope& slope : gradient.sensitivity->slopes)
    errors[gradient.plan.inputs[i++].name] = slope.error;
  return errors;
}

/// One number to stand for a derivative: itself, or for a field its 2-norm.
double size_of(const Tensor& derivative) {
  return derivative.ndim() == 0 ? derivative.item() : norm_of(derivative.array().values<double>());
}

Json gradient_json(const Gradient& gradient, const Setup& setup) {
  Json json{{"of", gradient.plan.objective}, {"value", gradient.evaluation.values.item()}};
  if (gradient.is_chaotic) json["chaotic"] = true;
  if (gradient.plan.averages()) json["average_after"] = setup.average_after;
  for (std::size_t i = 0; i < gradient.plan.inputs.size(); ++i) {
    const Input& input = gradient.plan.inputs[i];
    json[input.is_field() ? "norms" : "derivatives"][input.name] = size_of(gradient.derivatives[i]);
  }
  json.update(gradient.method);
  return json;
}

void write_arrays(Study& study, const Gradient& gradient, const Json& description) {
  io::Npz content;
  content.arrays["value"] = Array::scalar(gradient.evaluation.values.item());
  for (std::size_t i = 0; i < gradient.plan.inputs.size(); ++i) {
    content.arrays["d_" + gradient.plan.inputs[i].name] = gradient.derivatives[i].array();
  }
  for (const auto& [name, error] : errors_of(gradient)) content.arrays["error_d_" + name] = Array::scalar(error);
  if (gradient.sensitivity) content.arrays["error_value"] = Array::scalar(gradient.sensitivity->average.error);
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

std::string sensitivity_text(const GradientPlan& plan, const Sensitivity& found) {
  std::string text = fmt::format("{} = {:.6g} +- {:.2g}\n", plan.objective, found.average.mean, found.average.error);
  for (std::size_t i = 0; const auto& [value, error, step] : found.slopes) {
    text += fmt::format("  d_{:<13} {: .4g} +- {:.2g}  (from {} runs, with changes of up to {:.2g})\n",
                        plan.inputs[i].name, value, error, found.responses[i].x.size(), step);
    ++i;
  }
  return text;
}

std::string gradient_text(const Gradient& gradient) {
  if (gradient.sensitivity) return sensitivity_text(gradient.plan, *gradient.sensitivity);
  std::string text = fmt::format("{} = {:.12g}\n", gradient.plan.objective, gradient.evaluation.values.item());
  for (std::size_t i = 0; i < gradient.plan.inputs.size(); ++i) {
    const Input& input = gradient.plan.inputs[i];
    text += fmt::format("  d_{:<13} {: .12g}{}\n", input.name, size_of(gradient.derivatives[i]),
                        input.is_field() ? "  (2-norm over the grid)" : "");
  }
  return text;
}

Settings settings_of(const GradientPlan& plan, const Setup& setup) {
  Settings settings = plan.objective == misfit_name ? settings_of_targets(setup) : Settings();
  settings["of"] = plan.objective;
  settings["wrt"] = to_toml(names_of(plan.inputs));
  if (plan.averages()) settings["time.average_after"] = to_toml(setup.average_after);
  if (objection_to_ensemble(plan)) return settings;
  if (setup.grad.method != GradPlan().method) settings["grad.method"] = setup.grad.method;
  if (setup.grad.runs != GradPlan().runs) settings["grad.runs"] = to_toml(setup.grad.runs);
  for (const auto& [input, step] : setup.grad.steps) settings["grad.step." + input.name] = to_toml(step);
  return settings;
}

GradResult grad_of_case(const Case& subject, const GradientRequest& request, const Options& options,
                        Reporter& reporter) {
  if (options.resume) throw InputError("a gradient cannot be resumed");
  Study study(subject, options, Use::derivatives, reporter);
  const GradientPlan plan = plan_gradient(request, study.setup());
  if (const auto objection = objection_to_ensemble(plan); objection && study.setup().grad.method == "ensemble")
    throw InputError("grad.method is \"ensemble\", but " + *objection);
  study.vary(plan.inputs);
  const Response response = response_to(plan, study.setup(), study.runner(twin_purpose));
  study.begin({Output::gradient_plot, Output::gradient_field_plot, Output::gradient, Output::summary},
              Output::profile_trace, settings_of(plan, study.setup()));
  const Gradient gradient = find_gradient(study, response, plan);
  on_lead([&] {
    const Json description = gradient_json(gradient, study.setup());
    write_arrays(study, gradient, description);
    write_summary(study, gradient, description);
    study.folder().remove({Output::gradient_plot, Output::gradient_field_plot});
    if (!study.setup().output.plots) return;
    if (gradient.sensitivity) return draw_sensitivity(study, plan, *gradient.sensitivity);
    draw_gradient(study, plan.objective, plan.inputs, gradient.derivatives);
  });
  return {study.conclude(gradient_text(gradient)),
          gradient.evaluation.values.item(),
          {names_of(plan.inputs), gradient.derivatives},
          named_diagnostics(gradient.evaluation.diagnostics, study.setup().model),
          gradient.is_chaotic,
          gradient.sensitivity ? gradient.sensitivity->average.error : 0,
          errors_of(gradient)};
}

}  // namespace

}  // namespace wholestep::workflows

namespace wholestep {

GradResult grad(const Case& subject, const GradientRequest& request, const Options& options, const Observer& observer) {
  return workflows::on_a_device_that_works(options, observer,
                                           std::bind_front(workflows::grad_of_case, subject, request));
}

}  // namespace wholestep
