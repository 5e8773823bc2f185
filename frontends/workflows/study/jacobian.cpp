#include "frontends/workflows/study/jacobian.h"

#include <fmt/core.h>

#include <algorithm>

#include "frontends/workflows/common/text.h"

namespace wholestep::workflows {
namespace {

/// There is none if the objective does not depend on the state.
Reversal time_loop_of(const Report& report) { return report.reversals.empty() ? Reversal{} : report.reversals.front(); }

ReversalPlan reversal_plan_of(const Report& report, std::int64_t steps) {
  return report.reversals.empty() ? ReversalPlan{} : report.reversals.front().plan(steps);
}

std::string recomputation_text(const ReversalPlan& plan) {
  if (plan.repeated_steps == 0) return "none";
  return fmt::format("{}, which is {:.2f} of a run, from {}", counted(plan.repeated_steps, "step"),
                     static_cast<double>(plan.repeated_steps) / plan.steps, counted(plan.checkpoints, "checkpoint"));
}

/// The memory and recomputation that a program will take to get back through a run of so many steps.
Json reversal_json(const Report& report, std::int64_t steps) {
  const ReversalPlan plan = reversal_plan_of(report, steps);
  return {{"budget_bytes", time_loop_of(report).budget},
          {"kept_bytes", plan.bytes},
          {"working_bytes", report.arena_bytes},
          {"taped_steps", plan.taped_steps},
          {"checkpoints", plan.checkpoints},
          {"repeated_steps", plan.repeated_steps}};
}

std::string reversal_text(const Report& report, std::int64_t steps) {
  const ReversalPlan plan = reversal_plan_of(report, steps);
  return fmt::format("memory: {} kept, of {} allowed, with {} on the tape; {} of working memory\nrecomputation: {}",
                     format_bytes(plan.bytes), format_bytes(time_loop_of(report).budget),
                     counted(plan.taped_steps, "step"), format_bytes(report.arena_bytes), recomputation_text(plan));
}

std::string reason_for(Mode mode, std::optional<Mode> request, std::int64_t inputs, std::int64_t outputs) {
  const std::string size = fmt::format("{} by {}", counted(outputs, "output"), counted(inputs, "input"));
  if (!request) return "the cheaper for " + size;
  const Mode cheaper = choose_mode(inputs, outputs);
  return mode == cheaper ? "as asked" : fmt::format("as asked, though {} is cheaper for {}", name_of(cheaper), size);
}

Conditions without_steps(Conditions conditions) {
  conditions.steps = 0;
  return conditions;
}

}  // namespace

Products compile_products(Study& study, const Response& response, Mode mode, const Tensor& point,
                          const Shape& directions) {
  const Conditions& conditions = study.conditions();
  const Tensor rows = Array(DType::float64, directions);
  const auto program = study.compile(purpose_of(mode), lineariser_of(response, mode), point, rows, conditions);
  if (mode == Mode::reverse) {
    // Code for a named architecture is loaded by its first call, and has no budget to report until then.
    if (!study.compile_options().architecture.empty()) std::ignore = program(point, rows, without_steps(conditions));
    study.reporter().note(reversal_text(study.last_report(), study.setup().steps));
  }
  return [program, conditions](const Tensor& x, const Tensor& along) { return program(x, along, conditions); };
}

Jacobian::Jacobian(Study& study, const Response& response, const Tensor& point, std::int64_t outputs)
    : inputs_(point.size()), outputs_(outputs), seeds_(plan_seeds(study.options().mode, inputs_, outputs_)) {
  const std::string reason = reason_for(seeds_.mode, study.options().mode, inputs_, outputs_);
  study.reporter().note(fmt::format("mode: {}, {}", name_of(seeds_.mode), reason));
  products_ = compile_products(study, response, seeds_.mode, point, {seeds_.batch, seeds_.directions});
  method_ = {{"mode", name_of(seeds_.mode)}, {"mode_reason", reason}, {"directions_per_batch", seeds_.batch}};
  if (seeds_.mode == Mode::reverse) method_["reversal"] = reversal_json(study.last_report(), study.setup().steps);
}

Linearisation Jacobian::operator()(const Tensor& point, const std::function<void(std::int64_t)>& progress) const {
  const bool forward = seeds_.mode == Mode::forward;
  const std::int64_t width = forward ? outputs_ : inputs_;
  Array matrix(DType::float64, {outputs_, inputs_});
  const std::span<double> entries = matrix.values<double>();
  Linearisation batch;
  for (std::int64_t first = 0; first < seeds_.directions; first += seeds_.batch) {
    batch = products_(point, seeds_.batch_from(first));
    const std::span<const double> rows = batch.derivatives.array().values<double>();
    const std::int64_t last = std::min(first + seeds_.batch, seeds_.directions);
    for (std::int64_t i = first; i < last; ++i) {
      for (std::int64_t j = 0; j < width; ++j) {
        entries[forward ? j * inputs_ + i : i * inputs_ + j] = rows[(i - first) * width + j];
      }
    }
    if (progress) progress(last);
  }
  return {batch.evaluation, std::move(matrix)};
}

}  // namespace wholestep::workflows
