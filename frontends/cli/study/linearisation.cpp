#include "frontends/cli/study/linearisation.h"

#include <wholestep/vmap.h>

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

Mode mode_for(const std::string& request, std::int64_t inputs, std::int64_t outputs) {
  if (request == "auto") return choose_mode(inputs, outputs);
  return request == "forward" ? Mode::forward : Mode::reverse;
}

/// The least that needs no more batches than the largest would, so that the last is as full as it can be.
std::int64_t batch_for(std::int64_t directions) {
  const std::int64_t batches = (directions + largest_batch - 1) / largest_batch;
  return (directions + batches - 1) / batches;
}

}  // namespace

Lineariser lineariser_of(const Response& response, Mode mode) { return std::bind_front(linearise, response, mode); }

Array Sweep::batch_from(std::int64_t first) const {
  Array rows(DType::float64, {batch, directions});
  for (std::int64_t row = 0; row < batch && first + row < directions; ++row) {
    rows.values<double>()[row * directions + first + row] = 1;
  }
  return rows;
}

Sweep plan_sweep(const std::string& request, std::int64_t inputs, std::int64_t outputs) {
  const Mode mode = mode_for(request, inputs, outputs);
  const std::int64_t directions = mode == Mode::forward ? inputs : outputs;
  return {mode, directions, batch_for(directions)};
}

std::string name_of(Mode mode) { return mode == Mode::forward ? "forward" : "reverse"; }

std::string purpose_of(Mode mode) { return "Derivatives in " + name_of(mode) + " mode"; }

}  // namespace wholestep::cli
