#include "frontends/cli/study/fit.h"

#include <fmt/core.h>

#include "frontends/cli/console.h"
#include "frontends/cli/study/failure.h"
#include "frontends/cli/study/minimise.h"
#include "frontends/io/spelling.h"

namespace wholestep::cli {

namespace {

std::string keep_best_point(const Study& study, const FitRecord& record, std::string_view because) {
  if (!record.has_result()) return "nothing was written";
  study.folder().remove({Output::fit_profile_trace});
  record.write(because);
  return "the best point so far is in " + study.folder().path(Output::fit_record).string();
}

StopReason search(Study& study, const Misfit& misfit, const SearchSpace& space, FitRecord& record) try {
  const ExitOnInterrupt guard = study.exit_on_interrupt([&] { return keep_best_point(study, record, "interrupted"); });
  const StopReason reason = minimise(study, misfit, space, record);
  if (!record.has_result()) fail_with_value(study, "the loss at the start");
  if (reason != StopReason::not_finite || record.evaluations() > 1) return reason;
  fail_with_derivative(study, "the loss at the start", io::listed(names_of(study.setup().fit->inputs()), "or"));
} catch (const SolveError& error) {
  throw Error(fmt::format("{}\n{}", error.what(), keep_best_point(study, record, "solve failed")));
}

/// An outcome that looks like an answer, but may not be one.
void warn_of_doubts(StopReason reason, const FitRecord& record) {
  if (reason == StopReason::line_search_failed) {
    warn("no step lowered the loss as its gradient promised; it may be rough, as that of a long chaotic run is");
  } else if (reason == StopReason::small_gradient && record.evaluations() == 1 && record.best_loss() > 0) {
    warn("the fit did not move: where it starts, the loss has no slope that the bounds let it follow");
  }
}

}  // namespace

void fit(const StudyOptions& options) {
  Study study(options);
  if (!study.setup().fit) {
    throw InputError(options.deck.string() + " has no [fit] table, which would give fit.free and fit.target");
  }
  const Misfit misfit(study.setup(), *study.setup().fit);
  const SearchSpace space(*study.setup().fit, study.conditions());
  study.begin({Output::fit_record, Output::fit_values, Output::fit_plot}, Output::fit_profile_trace);

  FitRecord record(study, space);
  const StopReason reason = search(study, misfit, space, record);
  const std::string_view because = reason == StopReason::cancelled ? "goal reached" : to_string(reason);
  record.write(because, costs_json(study.costs()));
  study.conclude(record.text(because));
  warn_of_doubts(reason, record);
  expect_valid_shape(study, study.setup().fit->inputs(), record.best_point(), "the fit's best point");
  if (reason == StopReason::not_finite) {
    throw Error(
        "the fit reached values for which the loss or its gradient is not finite; the best point before that is kept\n"
        "tighter bounds in fit.free, or a smaller time.dt or fit.learning_rate, may help");
  }
}

}  // namespace wholestep::cli
