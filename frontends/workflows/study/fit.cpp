#include <fmt/core.h>
#include <wholestep/case.h>

#include "frontends/io/spelling.h"
#include "frontends/workflows/common/ranks.h"
#include "frontends/workflows/common/text.h"
#include "frontends/workflows/study/failure.h"
#include "frontends/workflows/study/pictures.h"
#include "frontends/workflows/study/search.h"

namespace wholestep::workflows {
namespace {

std::string keep_best_point(const Study& study, FitRecord& record, std::string_view because) {
  if (study.standing() == Standing::finished) return earlier_results_kept;
  if (!record.has_result()) return "nothing was written";
  record.write(because);
  return "the best point so far is in " + study.folder().path(Output::fit_record).string();
}

StopReason search(Study& study, const Misfit& misfit, const SearchSpace& space, FitRecord& record) try {
  const Stoppable stoppable(study.reporter(), study.folder().lock(),
                            [&] { return "; " + keep_best_point(study, record, was_interrupted); });
  const StopReason reason = minimise(study, misfit, space, record, stoppable);
  if (!record.has_result()) fail_with_value(study, "the loss at the start");
  if (reason != StopReason::not_finite || record.evaluations() > 1) return reason;
  fail_with_derivative(study, "the loss at the start", io::listed(names_of(study.setup().fit->inputs()), "or"));
} catch (const SolveError& error) {
  throw Error(fmt::format("{}\n{}", error.what(), keep_best_point(study, record, "solve failed")));
}

/// An outcome that looks like an answer, but may not be one.
void warn_of_doubts(StopReason reason, const FitRecord& record, Reporter& reporter) {
  if (reason == StopReason::iteration_limit) {
    reporter.warn(
        "the fit stopped at its iteration limit, and has not converged; continue with --resume and more "
        "fit.iterations");
  } else if (reason == StopReason::line_search_failed) {
    reporter.warn(
        "no step lowered the loss as its gradient promised; it may be rough, as that of a long chaotic run is");
  } else if (reason == StopReason::small_gradient && record.evaluations() == 1 && record.best_loss() > 0) {
    reporter.warn("the fit did not move: where it starts, the loss has no slope that the bounds let it follow");
  }
}

const FitPlan& plan_of(const Study& study) {
  const std::optional<FitPlan>& plan = study.setup().fit;
  const std::string deck = study.setup().deck_name;
  if (!plan) throw InputError(deck + " has no [fit] table, which would give fit.free and fit.target");
  if (plan->unknowns.empty()) throw InputError(deck + ": fit.free must name a number or a field");
  expect_no_moving_step(plan->inputs());
  return *plan;
}

Settings settings_of(const FitPlan& plan, const Setup& setup) {
  Settings settings = settings_of_targets(setup);
  settings.insert({{"fit.method", plan.method},
                   {iterations_key, to_toml(plan.iterations)},
                   {"fit.tolerance", to_toml(plan.tolerance)},
                   {"fit.goal", to_toml(plan.goal)},
                   {"fit.learning_rate", to_toml(plan.learning_rate)},
                   {"fit.weight_decay", to_toml(plan.weight_decay)}});
  for (const Unknown& unknown : plan.unknowns) {
    settings["fit.free." + unknown.input.name] =
        fmt::format("from {} to {}, scale {}", unknown.lower, unknown.upper, unknown.scale.value_or(0));
  }
  return settings;
}

void draw_result(Study& study, const Rollout& rollout, const std::vector<Array>& targets, const Tensor& point) {
  const Stoppable stoppable(study.reporter(), study.folder().lock(),
                            [] { return "; the fit is written, but not all its pictures"; });
  const Tensor results = study.runner("Run at the best point")(rollout, point, study.conditions());
  on_lead([&] { draw_targets(study, targets, unpack(results, study.setup().fit->observables())); });
}

/// Why the fit has failed, though its results are written.
std::optional<std::string> fault_of(const Study& study, const Rollout& rollout, const FitRecord& record,
                                    StopReason reason) {
  if (const auto objection = rollout.substitution().objection_to(record.best_point(), study.conditions())) {
    return fmt::format("the fit's best point {}\ntighter bounds in fit.free may help", *objection);
  }
  if (reason != StopReason::not_finite) return std::nullopt;
  return fmt::format(
      "the fit reached values for which the loss or its gradient is not finite; the best point before that is kept\n"
      "tighter bounds in fit.free{} may help",
      study.setup().fit->method.starts_with("adam") ? ", or a smaller fit.learning_rate," : "");
}

FitResult fit_case(const Case& subject, const Options& options, Reporter& reporter) {
  Study study(subject, options, Use::derivatives, reporter);
  const FitPlan& plan = plan_of(study);
  study.vary(plan.inputs());
  const Rollout rollout(study.setup(), plan.inputs(), plan.observables());
  const std::vector<Array> targets = target_values(study.setup(), study.runner(twin_purpose));
  const Misfit misfit(rollout, plan.targets, targets);
  const SearchSpace space(plan, study.conditions());
  study.begin(
      {Output::fit_plot, Output::fit_target_plot, Output::fit_field_plot, Output::fit_values, Output::fit_record},
      Output::fit_profile_trace, settings_of(plan, study.setup()));

  FitRecord record(study, space, rollout.substitution());
  if (record.evaluations() > 0) {
    study.reporter().note(fmt::format("continuing from the best point of {}; --overwrite would start again",
                                      counted(record.earlier_iterations(), "iteration")));
  }
  const StopReason reason = search(study, misfit, space, record);
  const std::string_view because = reason == StopReason::cancelled ? "goal reached" : to_string(reason);
  on_lead([&] { record.write(because, costs_json(study.costs())); });
  if (has_grown_enormously(study, record.best_diagnostics())) {
    const Stoppable stoppable(study.reporter(), study.folder().lock(), [] { return "; the fit is written"; });
    expect_stable_at(study, rollout, record.best_point(), "the fit's best point");
  }
  if (study.setup().output.plots) draw_result(study, rollout, targets, record.best_point());
  warn_of_doubts(reason, record, reporter);
  const Result result = study.conclude(record.text(because));
  if (const std::optional<std::string> fault = fault_of(study, rollout, record, reason)) {
    reporter.note(result.summary.substr(0, result.summary.size() - 1));
    throw Error(*fault);
  }
  return record.completed(result, because);
}

}  // namespace

}  // namespace wholestep::workflows

namespace wholestep {

FitResult fit(const Case& subject, const Options& options, const Observer& observer) {
  return workflows::on_a_device_that_works(options, observer, std::bind_front(workflows::fit_case, subject));
}

}  // namespace wholestep
