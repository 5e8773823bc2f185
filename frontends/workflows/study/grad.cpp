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
  std::string text = fmt::format("{} = {:.12g}\n", gradient.plan.objective, gradient.evaluation.values.item());
  for (std::size_t i = 0; i < gradient.plan.inputs.size(); ++i) {
    const Input& input = gradient.plan.inputs[i];
    text += fmt::format("  d_{:<14}{: .12g}{}\n", input.name, size_of(gradient.derivatives[i]),
                        input.is_field() ? "  (2-norm over the grid)" : "");
  }
  return text;
}

Settings settings_of(const GradientPlan& plan, const Setup& setup) {
  Settings settings = plan.objective == misfit_name ? settings_of_targets(setup) : Settings();
  settings["of"] = plan.objective;
  settings["wrt"] = to_toml(names_of(plan.inputs));
  if (plan.averages()) settings["time.average_after"] = to_toml(setup.average_after);
  return settings;
}

GradResult grad_of_case(const Case& subject, const GradientRequest& request, const Options& options,
                        Reporter& reporter) {
  if (options.resume) throw InputError("a gradient cannot be resumed");
  Study study(subject, options, Use::derivatives, reporter);
  const GradientPlan plan = plan_gradient(request, study.setup());
  study.vary(plan.inputs);
  const Response response = response_to(plan, study.setup(), study.runner(twin_purpose));
  study.begin({Output::gradient_plot, Output::gradient_field_plot, Output::gradient, Output::summary},
              Output::profile_trace, settings_of(plan, study.setup()));
  const Gradient gradient = differentiate(study, response, plan);
  on_lead([&] {
    const Json description = gradient_json(gradient, study.setup());
    write_arrays(study, gradient, description);
    write_summary(study, gradient, description);
    study.folder().remove({Output::gradient_plot, Output::gradient_field_plot});
    if (study.setup().output.plots) draw_gradient(study, plan.objective, plan.inputs, gradient.derivatives);
  });
  return {study.conclude(gradient_text(gradient)),
          gradient.evaluation.values.item(),
          {names_of(plan.inputs), gradient.derivatives},
          named_diagnostics(gradient.evaluation.diagnostics, study.setup().model),
          gradient.is_chaotic};
}

}  // namespace

}  // namespace wholestep::workflows

namespace wholestep {

GradResult grad(const Case& subject, const GradientRequest& request, const Options& options, const Observer& observer) {
  return workflows::on_a_device_that_works(options, observer,
                                           std::bind_front(workflows::grad_of_case, subject, request));
}

}  // namespace wholestep
