#include "frontends/cli/study/jacobian.h"

#include <fmt/core.h>
#include <wholestep/vmap.h>

#include <algorithm>

#include "frontends/cli/console.h"
#include "frontends/cli/study/reversal.h"

namespace wholestep::cli {

namespace {

/// A batch shares the run itself among its directions, and that gain soon loses to the room they take in the cache.
constexpr std::int64_t largest_batch = 4;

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

std::string name_of(Mode mode) { return mode == Mode::forward ? "forward" : "reverse"; }

Mode mode_for(const std::string& request, std::int64_t inputs, std::int64_t outputs) {
  if (request == "auto") return choose_mode(inputs, outputs);
  return request == "forward" ? Mode::forward : Mode::reverse;
}

std::string reason_for(Mode mode, const std::string& request, std::int64_t inputs, std::int64_t outputs) {
  const std::string size = fmt::format("{} by {}", counted(outputs, "output"), counted(inputs, "input"));
  if (request == "auto") return "the cheaper for " + size;
  const Mode cheaper = choose_mode(inputs, outputs);
  return mode == cheaper ? "as asked" : fmt::format("as asked, though {} is cheaper for {}", name_of(cheaper), size);
}

/// The least that needs no more batches than the largest would, so that the last is as full as it can be.
std::int64_t batch_for(std::int64_t directions) {
  const std::int64_t batches = (directions + largest_batch - 1) / largest_batch;
  return (directions + batches - 1) / batches;
}

}  // namespace

Products compile_products(Study& study, const Response& response, Mode mode, const Tensor& point,
                          const Shape& directions) {
  const auto function = [response, mode](const Tensor& x, const Tensor& rows, const Conditions& conditions) {
    return linearise(response, mode, x, rows, conditions);
  };
  const Conditions& conditions = study.conditions();
  const auto program = study.compile(fmt::format("Derivatives in {} mode", name_of(mode)), function, point,
                                     Tensor(Array(DType::float64, directions)), conditions);
  if (mode == Mode::reverse) study.note(reversal_text(study.last_report(), study.setup().steps));
  return [program, conditions](const Tensor& x, const Tensor& rows) { return program(x, rows, conditions); };
}

Jacobian::Jacobian(Study& study, const Response& response, const Tensor& point, std::int64_t outputs)
    : inputs_(point.size()),
      outputs_(outputs),
      mode_(mode_for(study.options().mode, inputs_, outputs_)),
      batch_(batch_for(directions())) {
  const std::string reason = reason_for(mode_, study.options().mode, inputs_, outputs_);
  study.note(fmt::format("mode: {}, {}", name_of(mode_), reason));
  products_ = compile_products(study, response, mode_, point, {batch_, directions()});
  method_ = {{"mode", name_of(mode_)}, {"mode_reason", reason}, {"directions_per_batch", batch_}};
  if (mode_ == Mode::reverse) method_["reversal"] = reversal_json(study.last_report(), study.setup().steps);
}

Linearisation Jacobian::operator()(const Tensor& point, const std::function<void(std::int64_t)>& progress) const {
  const bool forward = mode_ == Mode::forward;
  const std::int64_t width = forward ? outputs_ : inputs_;
  Array matrix(DType::float64, {outputs_, inputs_});
  const std::span<double> entries = matrix.values<double>();
  Linearisation batch;
  for (std::int64_t first = 0; first < directions(); first += batch_) {
    batch = products_(point, unit_directions(first));
    const std::span<const double> rows = batch.derivatives.array().values<double>();
    const std::int64_t last = std::min(first + batch_, directions());
    for (std::int64_t i = first; i < last; ++i) {
      for (std::int64_t j = 0; j < width; ++j) {
        entries[forward ? j * inputs_ + i : i * inputs_ + j] = rows[(i - first) * width + j];
      }
    }
    if (progress) progress(last);
  }
  return {batch.evaluation, std::move(matrix)};
}

Array Jacobian::unit_directions(std::int64_t first) const {
  Array rows(DType::float64, {batch_, directions()});
  for (std::int64_t row = 0; row < batch_ && first + row < directions(); ++row) {
    rows.values<double>()[row * directions() + first + row] = 1;
  }
  return rows;
}

}  // namespace wholestep::cli
