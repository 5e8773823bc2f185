#include <fmt/core.h>
#include <wholestep/case.h>
#include <wholestep/optimise.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <optional>

#include "frontends/io/spelling.h"
#include "frontends/workflows/common/ranks.h"
#include "frontends/workflows/common/reporter.h"
#include "frontends/workflows/common/text.h"
#include "frontends/workflows/study/failure.h"
#include "frontends/workflows/study/fit_record.h"
#include "frontends/workflows/study/objective.h"
#include "frontends/workflows/study/pictures.h"

namespace wholestep::workflows {
namespace {

Tensor as_row(const Tensor& vector) { return reshape(vector, {1, -1}); }
Tensor as_vector(const Tensor& row) { return reshape(row, {-1}); }

class Search {
 public:
  Search(Study& study, const Misfit& misfit, const SearchSpace& space, FitRecord& record, const Stoppable& stoppable)
      : study_(study),
        plan_(*study.setup().fit),
        misfit_(misfit),
        space_(space),
        record_(record),
        stoppable_(stoppable) {}

  StopReason by_gradients() {
    const Jacobian gradient(study_, space_.rescaled(std::bind_front(&Misfit::loss, misfit_)), record_.start(), 1);
    const auto objective = [&](const Tensor& coordinates) {
      const auto [evaluation, derivatives] =
          unless_unsolved([&] { return gradient(coordinates); },
                          [&] { return Linearisation{no_result(1), as_row(zeros_like(coordinates))}; });
      add_evaluation(coordinates, evaluation.values.item(), evaluation.diagnostics);
      return std::pair{Tensor(evaluation.values.item()), as_vector(derivatives)};
    };
    if (plan_.method == "adam") {
      const AdamOptions options{.learning_rate = plan_.learning_rate, .stop = stopping()};
      return adam(objective, record_.start(), options, space_.bounds()).reason;
    }
    if (plan_.method == "adamw") {
      const AdamWOptions options{
          .learning_rate = plan_.learning_rate, .weight_decay = plan_.weight_decay, .stop = stopping()};
      return adamw(objective, record_.start(), options, space_.bounds()).reason;
    }
    return lbfgs(objective, record_.start(), {.stop = stopping()}, space_.bounds()).reason;
  }

  StopReason by_jacobians() {
    const Jacobian jacobian(study_, residuals(), record_.start(), misfit_.residual_count());
    return least_squares([&](const Tensor& coordinates) { return jacobian(coordinates).derivatives; });
  }

  StopReason by_jacobian_products() {
    study_.reporter().note("mode: forward and reverse in turn, since the Jacobian by a field is too large to form");
    const auto product = [&](Mode mode, std::int64_t length) {
      const Products products = compile_products(study_, residuals(), mode, record_.start(), {1, length});
      return [products](const Tensor& coordinates, const Tensor& vector) {
        return as_vector(products(coordinates, as_row(vector)).derivatives);
      };
    };
    const auto reverse = product(Mode::reverse, misfit_.residual_count());
    return least_squares(JacobianProducts(product(Mode::forward, record_.start().size()), reverse));
  }

 private:
  [[nodiscard]] Response residuals() const { return space_.rescaled(std::bind_front(&Misfit::residuals, misfit_)); }

  /// A trial that has no steady state is a step too long, from which the search can draw back.
  template <class Trial, class Otherwise>
  std::invoke_result_t<Trial> unless_unsolved(const Trial& trial, const Otherwise& otherwise) const try {
    return trial();
  } catch (const SolveError& error) {
    if (!error.status().of_newton || record_.evaluations() == 0) throw;
    return otherwise();
  }

  [[nodiscard]] Evaluation no_result(std::int64_t count) const {
    return {std::numeric_limits<double>::infinity() * ones({count}), study_.first_diagnostics()};
  }

  template <class Derivatives>
  StopReason least_squares(const Derivatives& derivatives) {
    const auto program = study_.compile("Residuals", residuals(), record_.start(), study_.conditions());
    const auto evaluate = [&](const Tensor& coordinates) {
      const Evaluation evaluation = unless_unsolved([&] { return program(coordinates, study_.conditions()); },
                                                    [&] { return no_result(misfit_.residual_count()); });
      const double norm = norm_of(evaluation.values.array().values<double>());
      add_evaluation(coordinates, norm * norm / 2, evaluation.diagnostics);
      return evaluation.values;
    };
    return levenberg_marquardt(evaluate, derivatives, record_.start(), {.stop = stopping()}, space_.bounds()).reason;
  }

  void add_evaluation(const Tensor& coordinates, double loss, const Tensors& diagnostics) {
    if (record_.evaluations() == 0 && std::isfinite(loss)) expect_stable(study_, diagnostics, "the loss at the start");
    record_.add_evaluation(coordinates, loss, diagnostics);
  }

  Stopping stopping() {
    return {.max_iterations = plan_.iterations - record_.earlier_iterations(),
            .gradient_tolerance = plan_.tolerance,
            .loss_tolerance = plan_.tolerance,
            .step_tolerance = plan_.tolerance,
            .progress = std::bind_front(&Search::after_iteration, this)};
  }

  bool after_iteration(std::int64_t iteration, double loss) {
    record_.add_iteration(iteration, loss);
    const std::int64_t done = record_.earlier_iterations() + iteration;
    if (iteration == 0) {
      study_.reporter().note(
          fmt::format("{}: iteration {} of at most {}, loss {:.4g}", plan_.method, done, plan_.iterations, loss));
      progress_.emplace(study_.reporter(), "iteration", done, plan_.iterations);
    } else {
      progress_->update(done, fmt::format("loss {:.3g}", loss));
    }
    stoppable_.stop_if_asked();
    return loss > plan_.goal;
  }

  Study& study_;
  const FitPlan& plan_;
  const Misfit& misfit_;
  const SearchSpace& space_;
  FitRecord& record_;
  const Stoppable& stoppable_;
  /// It starts with the iterations, so that compilation does not count against their rate.
  std::optional<ProgressMeter> progress_;
};

/// Compiles the derivatives that the deck's method needs and runs it, reporting progress. What it finds is left in the
/// record. It is cancelled once the loss meets the goal.
StopReason minimise(Study& study, const Misfit& misfit, const SearchSpace& space, FitRecord& record,
                    const Stoppable& stoppable) {
  const FitPlan& plan = *study.setup().fit;
  Search search(study, misfit, space, record, stoppable);
  if (plan.method != "lm") return search.by_gradients();
  return std::ranges::any_of(plan.inputs(), &Input::is_field) ? search.by_jacobian_products() : search.by_jacobians();
}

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
  std::string kept;
  on_lead([&] { kept = keep_best_point(study, record, "solve failed"); });
  throw Error(fmt::format("{}\n{}", error.what(), from_lead(kept)));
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
  const FitPlan& plan = *study.setup().fit;
  on_lead([&] { draw_targets(study, targets, unpack(results, plan.observables()), unpack(point, plan.inputs())); });
}

/// Why the fit has failed, though its results are written.
std::optional<std::string> fault_of(const Study& study, const Rollout& rollout, const FitRecord& record,
                                    StopReason reason) {
  if (const auto objection = rollout.substitution().objection_to(record.best_point(), study.conditions())) {
    return fmt::format("the fit's best point {}\ntighter bounds in fit.free may help", *objection);
  }
  if (const auto limit = limit_that_is_reached(study, rollout, record.best_point());
      limit && reason != StopReason::cancelled) {
    return fmt::format(
        "the fit has ended where {} is barely stable, with a limit of about {:.2g} on {}, and the minimum may lie "
        "beyond\n"
        "a smaller step, or time.method = \"implicit\", would let it go on",
        study.setup().model.integrator.name, *limit, to_toml(study.setup().dt_key));
  }
  if (reason != StopReason::not_finite) return std::nullopt;
  return fmt::format(
      "the fit reached values for which the loss or its gradient is not finite; the best point before that is kept\n"
      "tighter bounds in fit.free{} may help",
      study.setup().fit->method.starts_with("adam") ? ", or a smaller fit.learning_rate," : "");
}

/// A search is expected within its bounds, and within a factor of its start. Twins are run too.
std::vector<Range> ranges_of(const FitPlan& plan) {
  constexpr double factor = 10;
  std::vector<Range> ranges;
  const auto include = [&](const Input& input, double value) {
    auto range = std::ranges::find(ranges, input.place(), [](const Range& x) { return x.input.place(); });
    if (range == ranges.end()) range = ranges.insert(range, {input, value, value});
    *range = {input, std::min(range->least, value), std::max(range->most, value)};
  };
  for (const Unknown& unknown : plan.unknowns) {
    if (unknown.input.is_field()) continue;
    const double start = unknown.input.number.formula.evaluate().item();
    for (const double value : {start / factor, start * factor})
      include(unknown.input, std::clamp(value, unknown.lower, unknown.upper));
  }
  for (const Target& target : plan.targets) {
    const auto* twin = std::get_if<Twin>(&target.value);
    for (std::size_t i = 0; twin != nullptr && i < twin->inputs.size(); ++i) include(twin->inputs[i], twin->values[i]);
  }
  return ranges;
}

FitResult fit_case(const Case& subject, const Options& options, Reporter& reporter) {
  Study study(for_ranges(subject, ranges_of(subject.setup().fit.value_or(FitPlan()))), options, Use::derivatives,
              reporter);
  const FitPlan& plan = plan_of(study);
  study.vary(plan.inputs());
  const Rollout rollout(study.setup(), plan.inputs(), plan.observables());
  const std::vector<Array> targets = target_values(study.setup(), study.runner(twin_purpose));
  const Misfit misfit(rollout, plan.targets, targets);
  const SearchSpace space(plan, study.conditions());
  study.begin({Output::fit_plot, Output::fit_target_plot, Output::fit_field_plot, Output::fit_profile_plot,
               Output::fit_values, Output::fit_record},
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
  const std::optional<std::string> fault = fault_of(study, rollout, record, reason);
  if (!fault) {
    record.set_errors(find_fit_errors(study, misfit, space, record.best_point()));
    on_lead([&] { record.amend(because, costs_json(study.costs())); });
  }
  if (study.setup().output.plots) draw_result(study, rollout, targets, record.best_point());
  warn_of_doubts(reason, record, reporter);
  const Result result = study.conclude(record.text(because));
  if (fault) {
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
