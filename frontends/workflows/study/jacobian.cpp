#include "frontends/workflows/study/jacobian.h"

#include <fmt/core.h>
#include <wholestep/vmap.h>

#include <algorithm>

#include "frontends/workflows/common/text.h"

namespace wholestep::workflows {
namespace {

/// A batch shares the run itself among its directions, and that gain soon loses to the room they take in the cache.
constexpr std::int64_t most_directions = 4;

Linearisation push_forward(const Response& response, const Tensor& point, const Tensor& direction,
                           const Conditions& conditions) {
  const auto [evaluation, tangent] = jvp([&](const Tensor& x) { return response(x, conditions); }, point, direction);
  return {evaluation, tangent.values};
}

// A pullback would want cotangents for the diagnostics too, and spend work on those zeros.
Linearisation pull_back(const Response& response, const Tensor& point, const Tensor& direction,
                        const Conditions& conditions) {
  const auto projection = [&](const Tensor& x) {
    const Evaluation evaluation = response(x, conditions);
    return std::pair{sum(direction * evaluation.values), evaluation};
  };
  const auto [results, gradient] = value_and_grad(projection)(point);
  return {results.second, gradient};
}

Tensor first_row(const Tensor& rows) {
  return reshape(slice(rows, 0, 0, 1), Shape(rows.shape().begin() + 1, rows.shape().end()));
}

Linearisation linearise(const Response& response, Mode mode, const Tensor& point, const Tensor& directions,
                        const Conditions& conditions) {
  const auto along = [&](const Tensor& direction) {
    return (mode == Mode::forward ? push_forward : pull_back)(response, point, direction, conditions);
  };
  if (directions.shape()[0] == 1) {
    const auto [evaluation, derivatives] = along(first_row(directions));
    return {evaluation, expand_dims(derivatives, 0)};
  }
  const auto [evaluations, derivatives] = vmap(along)(directions);
  return {tree_map(first_row, evaluations), derivatives};
}

/// The least that needs no more batches than the largest would, so that the last is as full as it can be.
std::int64_t directions_per_batch(std::int64_t directions) {
  const std::int64_t batches = (directions + most_directions - 1) / most_directions;
  return (directions + batches - 1) / batches;
}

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

Lineariser lineariser_of(const Response& response, Mode mode) { return std::bind_front(linearise, response, mode); }

Array Seeds::batch_from(std::int64_t first) const {
  Array rows(DType::float64, {batch, directions});
  for (std::int64_t row = 0; row < batch && first + row < directions; ++row) {
    rows.values<double>()[row * directions + first + row] = 1;
  }
  return rows;
}

Seeds plan_seeds(std::optional<Mode> request, std::int64_t inputs, std::int64_t outputs) {
  const Mode mode = request.value_or(choose_mode(inputs, outputs));
  const std::int64_t directions = mode == Mode::forward ? inputs : outputs;
  return {mode, directions, directions_per_batch(directions)};
}

std::string name_of(Mode mode) { return mode == Mode::forward ? "forward" : "reverse"; }

std::string purpose_of(Mode mode) { return "Derivatives in " + name_of(mode) + " mode"; }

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

Jacobian::Jacobian(Study& study, const Response& response, const Tensor& point, std::int64_t outputs, Mode mode)
    : inputs_(point.size()),
      outputs_(outputs),
      seeds_(plan_seeds(mode, inputs_, outputs_)),
      products_(compile_products(study, response, mode, point, {seeds_.batch, seeds_.directions})) {}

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
