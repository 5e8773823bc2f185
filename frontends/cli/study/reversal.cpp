#include "frontends/cli/study/reversal.h"

#include <fmt/core.h>

#include "frontends/cli/console.h"

namespace wholestep::cli {

namespace {

/// There is none if the objective does not depend on the state.
Reversal time_loop_of(const Report& report) { return report.reversals.empty() ? Reversal{} : report.reversals.front(); }

ReversalPlan plan_of(const Report& report, std::int64_t steps) {
  return report.reversals.empty() ? ReversalPlan{} : report.reversals.front().plan(steps);
}

std::string recomputation_text(const ReversalPlan& plan) {
  if (plan.repeated_steps == 0) return "none";
  return fmt::format("{}, which is {:.2f} of a run, from {}", counted(plan.repeated_steps, "step"),
                     static_cast<double>(plan.repeated_steps) / plan.steps, counted(plan.checkpoints, "checkpoint"));
}

}  // namespace

Json reversal_json(const Report& report, std::int64_t steps) {
  const ReversalPlan plan = plan_of(report, steps);
  return {{"budget_bytes", time_loop_of(report).budget},
          {"kept_bytes", plan.bytes},
          {"working_bytes", report.arena_bytes},
          {"taped_steps", plan.taped_steps},
          {"checkpoints", plan.checkpoints},
          {"repeated_steps", plan.repeated_steps}};
}

std::string reversal_text(const Report& report, std::int64_t steps) {
  const ReversalPlan plan = plan_of(report, steps);
  return fmt::format("memory: {} kept, of {} allowed, with {} on the tape; {} of working memory\nrecomputation: {}",
                     format_bytes(plan.bytes), format_bytes(time_loop_of(report).budget),
                     counted(plan.taped_steps, "step"), format_bytes(report.arena_bytes), recomputation_text(plan));
}

}  // namespace wholestep::cli
