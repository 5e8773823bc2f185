#include <doctest/doctest.h>
#include <wholestep/adam_step.h>

#include <algorithm>

#include "tests/frontends/cpp/optimise/problems.h"

namespace wholestep::testing {
namespace {

LossAndGradient parabola(const Values& x) { return {x[0] * x[0], {2 * x[0]}}; }

/// The mean of some values, in which each counts `beta` times as much as the next.
double weighted_mean(const Values& values, double beta) {
  double total = 0;
  double weights = 0;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const double weight = std::pow(beta, values.size() - 1 - i);
    total += weight * values[i];
    weights += weight;
  }
  return total / weights;
}

/// Checks iterates on Rosenbrock's function against the closed form of the moments, which needs no bias correction.
void check_iterates(const std::vector<Values>& iterates, const AdamWOptions& options) {
  REQUIRE(iterates.size() == 21);
  for (std::size_t i = 0; i < 2; ++i) {
    Values gradients;
    Values squares;
    for (std::size_t t = 0; t + 1 < iterates.size(); ++t) {
      gradients.push_back(rosenbrock(iterates[t]).second[i]);
      squares.push_back(gradients.back() * gradients.back());
      const double ratio = weighted_mean(gradients, options.beta1) /
                           (std::sqrt(weighted_mean(squares, options.beta2)) + options.epsilon);
      const double expected = iterates[t][i] - options.learning_rate * (ratio + options.weight_decay * iterates[t][i]);
      CHECK(std::abs(iterates[t + 1][i] - expected) < 1e-14);
    }
  }
}

TEST_CASE("single steps of Adam are those of its paper, and refuse moments of the wrong size") {
  const AdamWOptions options{.learning_rate = 0.01, .weight_decay = 0.1};
  std::vector<Values> iterates{{-1.2, 1}};
  Values moments(4);
  for (int steps = 0; steps < 20; ++steps) {
    Values x = iterates.back();
    adam_step(x, rosenbrock(x).second, moments, steps, options);
    iterates.push_back(x);
  }
  check_iterates(iterates, options);
  CHECK(mentions(error_from([&] { adam_step(iterates[0], iterates[1], {}, 0, options); }), "twice the size of x"));
}

TEST_CASE("Adam and AdamW take the steps of their papers") {
  std::vector<Values> iterates;
  const auto objective = objective_of(rosenbrock, &iterates);
  const Tensor start = vector_of({-1.2, 1});
  const Stopping stop{.max_iterations = 20};
  SUBCASE("Adam by default") {
    const auto found = adam(objective, start, {.stop = stop});
    check_iterates(iterates, {1e-3, 0.9, 0.999, 1e-8, 0});
    CHECK(found.reason == StopReason::iteration_limit);
    CHECK(found.evaluations == 21);
    CHECK(found.losses.size() == 21);
  }
  SUBCASE("Adam with other options") {
    (void)adam(objective, start, {0.1, 0.5, 0.8, 3.0, stop});
    check_iterates(iterates, {0.1, 0.5, 0.8, 3.0, 0});
  }
  SUBCASE("AdamW by default") {
    (void)adamw(objective, start, {.stop = stop});
    check_iterates(iterates, {1e-3, 0.9, 0.999, 1e-8, 1e-2});
  }
}

TEST_CASE("AdamW decays an unknown whose gradient is zero") {
  std::vector<Values> iterates;
  const auto flat = objective_of([](const Values&) { return LossAndGradient{1, {0}}; }, &iterates);
  (void)adamw(flat, vector_of({8}), {.learning_rate = 0.5, .weight_decay = 1, .stop = {.max_iterations = 2}});
  CHECK(iterates == std::vector<Values>{{8}, {4}, {2}});
}

TEST_CASE("Adam returns its best point, not its last") {
  const auto found =
      adam(objective_of(parabola), vector_of({1}), {.learning_rate = 0.5, .stop = {.max_iterations = 4}});
  CHECK(found.loss == std::ranges::min(found.losses));
  CHECK(found.loss < found.losses.back());
  CHECK(found.loss == parabola(elements(found.x)).first);
}

TEST_CASE("Adam stays within the bounds, and stops on one that holds it") {
  std::vector<Values> iterates;
  const auto found = adam(objective_of(parabola, &iterates), vector_of({9}), {.learning_rate = 0.3}, {1.0, 2.0});
  CHECK(iterates.front() == Values{2});
  CHECK(std::ranges::min(iterates) == Values{1});
  CHECK(elements(found.x) == Values{1});
  CHECK(found.reason == StopReason::small_gradient);
}

TEST_CASE("Adam keeps the last good point when the loss blows up") {
  const auto cliff = [](const Values& x) { return LossAndGradient{x[0] < 2.5 ? -x[0] : not_a_number, {-1}}; };
  const auto found = adam(objective_of(cliff), vector_of({0}), {.learning_rate = 1});
  CHECK(found.reason == StopReason::not_finite);
  CHECK(found.x.item() == doctest::Approx(2));
}

TEST_CASE("Adam adds up steps that are too small for float32") {
  const auto slope = [](const Tensor& x) { return std::pair{x, Tensor(1.0F)}; };
  const auto found = adam(slope, 1.0F, {.learning_rate = 2.5e-8, .stop = {.max_iterations = 400}});
  CHECK(found.x.dtype() == DType::float32);
  CHECK(std::abs(found.x.item() - (1 - 1e-5)) < 6e-8);
}

}  // namespace
}  // namespace wholestep::testing
