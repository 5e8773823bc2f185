#include "frontends/workflows/study/linearisation.h"

#include <wholestep/vmap.h>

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

}  // namespace wholestep::workflows
