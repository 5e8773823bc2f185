#include "frontends/cli/study/jacobian.h"

#include <fmt/core.h>

#include <algorithm>

#include "frontends/cli/console.h"
#include "frontends/cli/study/reversal.h"

namespace wholestep::cli {

namespace {

std::string reason_for(Mode mode, const std::string& request, std::int64_t inputs, std::int64_t outputs) {
  const std::string size = fmt::format("{} by {}", counted(outputs, "output"), counted(inputs, "input"));
  if (request == "auto") return "the cheaper for " + size;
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
    study.note(reversal_text(study.last_report(), study.setup().steps));
  }
  return [program, conditions](const Tensor& x, const Tensor& along) { return program(x, along, conditions); };
}

Jacobian::Jacobian(Study& study, const Response& response, const Tensor& point, std::int64_t outputs)
    : inputs_(point.size()), outputs_(outputs), sweep_(plan_sweep(study.options().mode, inputs_, outputs_)) {
  const std::string reason = reason_for(sweep_.mode, study.options().mode, inputs_, outputs_);
  study.note(fmt::format("mode: {}, {}", name_of(sweep_.mode), reason));
  products_ = compile_products(study, response, sweep_.mode, point, {sweep_.batch, sweep_.directions});
  method_ = {{"mode", name_of(sweep_.mode)}, {"mode_reason", reason}, {"directions_per_batch", sweep_.batch}};
  if (sweep_.mode == Mode::reverse) method_["reversal"] = reversal_json(study.last_report(), study.setup().steps);
}

Linearisation Jacobian::operator()(const Tensor& point, const std::function<void(std::int64_t)>& progress) const {
  const bool forward = sweep_.mode == Mode::forward;
  const std::int64_t width = forward ? outputs_ : inputs_;
  Array matrix(DType::float64, {outputs_, inputs_});
  const std::span<double> entries = matrix.values<double>();
  Linearisation batch;
  for (std::int64_t first = 0; first < sweep_.directions; first += sweep_.batch) {
    batch = products_(point, sweep_.batch_from(first));
    const std::span<const double> rows = batch.derivatives.array().values<double>();
    const std::int64_t last = std::min(first + sweep_.batch, sweep_.directions);
    for (std::int64_t i = first; i < last; ++i) {
      for (std::int64_t j = 0; j < width; ++j) {
        entries[forward ? j * inputs_ + i : i * inputs_ + j] = rows[(i - first) * width + j];
      }
    }
    if (progress) progress(last);
  }
  return {batch.evaluation, std::move(matrix)};
}

}  // namespace wholestep::cli
