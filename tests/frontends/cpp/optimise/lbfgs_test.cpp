#include <doctest/doctest.h>

#include <algorithm>
#include <complex>
#include <numeric>

#include "tests/frontends/cpp/optimise/problems.h"

namespace wholestep::testing {
namespace {

double dot(const Values& a, const Values& b) { return std::inner_product(a.begin(), a.end(), b.begin(), 0.0); }

TEST_CASE("L-BFGS finds the minimum of Rosenbrock's function") {
  std::vector<Values> visited;
  const auto found = lbfgs(objective_of(rosenbrock, &visited), vector_of({-1.2, 1}));
  CHECK(converged(found.reason));
  CHECK(relative_error(found.x, ones({2})) < 1e-10);
  CHECK(found.evaluations == visited.size());
  CHECK(found.evaluations < 70);
  CHECK(found.losses.front() == doctest::Approx(24.2));
  CHECK(found.losses.back() == found.loss);
  CHECK(relative_error(lbfgs(objective_of(rosenbrock), zeros({100})).x, ones({100})) < 1e-8);
}

TEST_CASE("without bounds, every step of L-BFGS meets the strong Wolfe conditions") {
  std::vector<Values> visited;
  std::vector<Values> iterates;
  const auto keep = [&](std::int64_t, double loss) {
    iterates.push_back(visited.back());
    return loss > 1e-15;
  };
  (void)lbfgs(objective_of(rosenbrock, &visited), vector_of({-1.2, 1, -3, 2}), {.stop = {.progress = keep}});
  REQUIRE(iterates.size() > 20);
  for (std::size_t t = 1; t < iterates.size(); ++t) {
    const Values step = elements(vector_of(iterates[t]) - vector_of(iterates[t - 1]));
    const auto [loss_before, gradient_before] = rosenbrock(iterates[t - 1]);
    const auto [loss, gradient] = rosenbrock(iterates[t]);
    CHECK(loss <= loss_before + 1e-4 * dot(gradient_before, step));
    CHECK(std::abs(dot(gradient, step)) <= -0.9 * dot(gradient_before, step));
  }
}

// Powers of two scale without rounding, so the runs must agree in every bit.
TEST_CASE("L-BFGS does not depend on the units of the loss or of the unknowns") {
  const auto run = [](double height, double width) {
    const auto objective = [=](const Tensor& x) {
      const auto [loss, gradient] = objective_of(rosenbrock)(x / width);
      return std::pair{height * (loss + 1), height / width * gradient};
    };
    return lbfgs(objective, width * vector_of({-1.2, 1}));
  };
  const auto plain = run(1, 1);
  CHECK(relative_error(plain.x, ones({2})) < 1e-7);
  for (const auto& [height, width] : {std::pair{0x1p-40, 1.0}, {0x1p20, 1.0}, {1.0, 0x1p-30}, {0x1p-60, 0x1p30}}) {
    const auto found = run(height, width);
    CHECK(elements(found.x / width) == elements(plain.x));
    CHECK(found.evaluations == plain.evaluations);
    CHECK(found.reason == plain.reason);
  }
}

TEST_CASE("L-BFGS is not misled by an extreme start") {
  const auto wall = [](const Values& x) { return LossAndGradient{std::exp(x[0]) - 2 * x[0], {std::exp(x[0]) - 2}}; };
  for (const double start : {60.0, 1e-30, 0.0, -1e3, std::log(2.0) + 1e-12}) {
    CAPTURE(start);
    const auto found = lbfgs(objective_of(wall), vector_of({start}));
    CHECK(converged(found.reason));
    CHECK(std::abs(found.x.item() - std::log(2.0)) < 1e-7);
  }
}

TEST_CASE("L-BFGS finds a minimum on a bound, and never looks outside") {
  std::vector<Values> visited;
  const auto found =
      lbfgs(objective_of(rosenbrock, &visited), vector_of({-1.2, 1}), {}, {.upper = vector_of({0.5, infinity})});
  CHECK(converged(found.reason));
  CHECK(elements(found.x)[0] == 0.5);
  CHECK(std::abs(elements(found.x)[1] - 0.25) < 1e-8);
  CHECK(std::ranges::max(visited)[0] == 0.5);
}

TEST_CASE("L-BFGS meets the optimality conditions with many active bounds") {
  for (std::uint64_t seed = 1; seed <= 10; ++seed) {
    CAPTURE(seed);
    const LinearSystem system(30, 20, seed);
    const auto objective = [&](const Tensor& x) {
      return std::pair{sum(square(system.residuals(x))) / 2, system.gradient(x)};
    };
    const auto found = lbfgs(objective, random_array(DType::float64, {20}, seed), {}, {-0.2, 0.3});
    CHECK(converged(found.reason));
    CHECK(optimality(found.x, system.gradient(found.x), -0.2, 0.3) < 1e-4);
    CHECK(std::ranges::count(elements(found.x), -0.2) + std::ranges::count(elements(found.x), 0.3) >= 5);
  }
}

// A string under a load of 1 hangs in parabolas from each end, which meet a floor at -1/32 tangentially at 1/4.
TEST_CASE("L-BFGS lays a string on a floor") {
  constexpr int cells = 200;
  const auto energy = compile([](const Tensor& u) {
    const Tensor ends = pad(u, 0, 1, 1);
    const Tensor stretch = shift(ends, 1, 0) - ends;
    const Tensor bend = shift(u, 1, 0) - 2 * u + shift(u, -1, 0);
    return std::pair{cells * sum(square(stretch)) / 2 + sum(u) / cells, 1.0 / cells - cells * bend};
  });
  const auto found = lbfgs(energy, zeros({cells - 1}), {}, {.lower = -1.0 / 32});
  const Tensor from_middle = abs((arange(cells - 1) + 1) / cells - 0.5);
  CHECK(converged(found.reason));
  CHECK(relative_error(found.x, square(maximum(from_middle - 0.25, 0)) / 2 - 1.0 / 32) < 1e-5);
}

TEST_CASE("L-BFGS takes a linear loss to a corner, and leaves fixed unknowns alone") {
  const auto plane = [](const Values& x) { return LossAndGradient{x[0] - 1e-3 * x[1] + x[2], {1, -1e-3, 1}}; };
  const auto found = lbfgs(objective_of(plane), zeros({3}), {}, {vector_of({-5, -5, 2}), vector_of({7, 7, 2})});
  CHECK(found.reason == StopReason::small_gradient);
  CHECK(elements(found.x) == Values{-5, 7, 2});
}

TEST_CASE("L-BFGS takes a tree of real and complex tensors in either precision") {
  struct Unknowns {
    Tensor level, modes;
  };
  const Tensor modes = random_array(DType::complex64, {3, 2}, 1);
  const auto distance = compile([&](const Unknowns& x) {
    const Unknowns error{x.level - 3, x.modes - modes};
    const Tensor loss = square(error.level) + 5 * sum(square(abs(error.modes)));
    return std::pair{loss, Unknowns{2 * error.level, 10 * error.modes}};
  });
  const auto found = lbfgs(distance, Unknowns{0.0, zeros_like(modes)}, {}, {.upper = Unknowns{infinity, 0.1}});
  CHECK(converged(found.reason));
  CHECK(found.x.modes.dtype() == DType::complex64);
  CHECK(std::abs(found.x.level.item() - 3) < 1e-3);
  CHECK(relative_error(found.x.modes, complex(minimum(real(modes), 0.1), minimum(imag(modes), 0.1))) < 1e-3);
  CHECK(max(real(found.x.modes)).item() <= 0.1);  // The float32 that is nearest to 0.1 is above it.
}

TEST_CASE("L-BFGS shortens a step that blows up") {
  for (const LossAndGradient& blown_up : {LossAndGradient{infinity, {0, 0}}, LossAndGradient{0, {not_a_number, 0}}}) {
    int blow_ups = 0;
    const auto fragile = [&](const Values& x) {
      if (std::abs(x[0]) < 1.21 && x[1] < 1.1 && x[1] > -0.1) return rosenbrock(x);
      ++blow_ups;
      return blown_up;
    };
    const auto found = lbfgs(objective_of(fragile), vector_of({-1.2, 1}));
    CHECK(blow_ups > 0);
    CHECK(converged(found.reason));
    CHECK(relative_error(found.x, ones({2})) < 1e-10);
  }
}

TEST_CASE("L-BFGS says why it stopped") {
  const auto objective = objective_of(rosenbrock);
  const Tensor start = vector_of({-1.2, 1});
  const auto uphill = [&](const Tensor& x) { return std::pair{objective(x).first, -objective(x).second}; };
  const auto cliff = [](const Values& x) { return LossAndGradient{x[0] < 2 ? 5 - x[0] : not_a_number, {-1}}; };
  const auto until_third = [](std::int64_t iteration, double) { return iteration < 3; };

  CHECK(to_string(lbfgs(objective, ones({2})).reason) == "small gradient");
  CHECK(to_string(lbfgs(objective, start, {.stop = {.loss_tolerance = 0.5}}).reason) == "stalled loss");
  CHECK(to_string(lbfgs(objective, start, {.stop = {.step_tolerance = 0.5}}).reason) == "stalled step");
  CHECK(to_string(lbfgs(objective, start, {.stop = {.max_iterations = 0}}).reason) == "iteration limit");
  CHECK(to_string(lbfgs(uphill, start).reason) == "line search failed");
  CHECK(to_string(lbfgs(objective_of(cliff), vector_of({0})).reason) == "not finite");

  const auto bad_start = lbfgs(objective, vector_of({not_a_number, 1}));
  CHECK(bad_start.reason == StopReason::not_finite);
  CHECK(bad_start.evaluations == 1);

  const auto cancelled = lbfgs(objective, start, {.stop = {.progress = until_third}});
  CHECK(to_string(cancelled.reason) == "cancelled");
  CHECK(cancelled.losses.size() == 4);
}

TEST_CASE("L-BFGS finds a minimum whose unknowns differ in scale by a million") {
  const auto check_scaled = [](const auto& objective, const Tensor& units, const Tensor& start, const Tensor& best) {
    const auto in_units = [&](const Tensor& x) {
      const auto [loss, gradient] = objective(x / units);
      return std::pair{loss, gradient / units};
    };
    const auto found = lbfgs(in_units, units * start);
    CHECK(converged(found.reason));
    CHECK(relative_error(found.x / units, best) < 1e-6);
    CHECK(found.evaluations < 3 * lbfgs(objective, start).evaluations + 30);
  };
  for (const Tensor units : {vector_of({1, 1e6}), vector_of({1e6, 1}), vector_of({1e-6, 1e3})}) {
    for (const Tensor start : {vector_of({-1.2, 1}), vector_of({0, 0})})
      check_scaled(objective_of(rosenbrock), units, start, ones({2}));
    const auto apart = value_and_grad([](const Tensor& x) { return 7 + sum(square(x - 2)); });
    check_scaled(apart, units, ones({2}), full({2}, 2.0));
  }
  const Tensor times = 0.2 * arange(20);
  const auto decay = [&](const Tensor& x) { return take(x, 0) * exp(-take(x, 1) * times) + take(x, 2); };
  const Tensor truth = vector_of({2, 1.3, 0.4});
  check_scaled(compile(value_and_grad([&](const Tensor& x) { return sum(square(decay(x) - decay(truth))); })),
               vector_of({1e3, 1e-3, 1}), vector_of({1, 0.5, 0}), truth);

  const LinearSystem system(60, 25, 1);
  const auto squares = [&](const Tensor& x) {
    return std::pair{0.5 * sum(square(system.times(x - 1))), system.adjoint_times(system.times(x - 1))};
  };
  check_scaled(squares, pow(10.0, arange(25) / 4.0), zeros({25}), ones({25}));
}

TEST_CASE("L-BFGS leaves alone an unknown whose gradient is only rounding") {
  const auto objective = [](const Values& x) {
    auto [loss, gradient] = rosenbrock({x[0], x[1]});
    gradient.push_back(1e-16 * gradient[0]);
    return LossAndGradient{loss, gradient};
  };
  CHECK(relative_error(lbfgs(objective_of(objective), vector_of({-1.2, 1, 1})).x, ones({3})) < 1e-8);
}

}  // namespace
}  // namespace wholestep::testing
