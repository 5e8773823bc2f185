#include <doctest/doctest.h>

#include <algorithm>

#include "tests/frontends/cpp/optimise/problems.h"

namespace wholestep::testing {
namespace {

/// The problem Misra1a of NIST's Statistical Reference Datasets: volume = capacity (1 - exp(-rate pressure)).
struct Isotherm {
  Tensor capacity, rate;
};

Optimum<Isotherm> fit_isotherm(const Isotherm& start, double unit = 1) {
  const Tensor pressure =
      vector_of({77.6, 114.9, 141.1, 190.8, 239.9, 289.0, 332.8, 378.4, 434.8, 477.3, 536.8, 593.1, 689.1, 760.0});
  const Tensor volume =
      vector_of({10.07, 14.73, 17.94, 23.93, 29.61, 35.18, 40.02, 44.82, 50.76, 55.05, 61.01, 66.40, 75.47, 81.78});
  const auto residuals = [&](const Isotherm& x) { return x.capacity * (1 - exp(-x.rate * pressure)) - unit * volume; };
  const auto derivatives = [&](const Isotherm& x) {
    return Isotherm{1 - exp(-x.rate * pressure), x.capacity * pressure * exp(-x.rate * pressure)};
  };
  return levenberg_marquardt(residuals, derivatives, start);
}

TEST_CASE("Levenberg-Marquardt reaches NIST's certified values from both starts") {
  for (const Isotherm& start : {Isotherm{500.0, 1e-4}, Isotherm{250.0, 5e-4}}) {
    const auto found = fit_isotherm(start);
    CHECK(converged(found.reason));
    CHECK(relative_error(found.x.capacity, 2.3894212918e2) < 1e-7);
    CHECK(relative_error(found.x.rate, 5.5015643181e-4) < 1e-7);
    CHECK(relative_error(2 * found.loss, 1.2455138894e-1) < 1e-10);
    CHECK(std::ranges::is_sorted(found.losses, std::greater()));
  }
}

TEST_CASE("Levenberg-Marquardt does not depend on the units of the residuals or of any one unknown") {
  const auto plain = fit_isotherm({500.0, 1e-4});
  for (const double unit : {0x1p-50, 0x1p50}) {
    const auto found = fit_isotherm({500 * unit, 1e-4}, unit);
    CHECK(found.x.capacity.item() == unit * plain.x.capacity.item());
    CHECK(found.evaluations == plain.evaluations);
    CHECK(found.reason == plain.reason);
  }
}

TEST_CASE("Levenberg-Marquardt assembles the Jacobian of one tree by another") {
  using Pair = std::pair<Tensor, Tensor>;
  const LinearSystem system(2000, 3, 1);
  const Tensor field = vector_of({1, -2, 3});
  const auto residuals = [&](const Pair& x) {
    return Pair{system.times(x.first - field) + (x.second - 4), square(x.second) - 16};
  };
  const auto derivatives = [&](const Pair& x) {
    return std::vector<Pair>{{system.matrix, ones({2000})}, {zeros({3}), 2 * x.second}};
  };
  const auto found = levenberg_marquardt(residuals, derivatives, Pair{zeros({3}), 1.0});
  CHECK(converged(found.reason));
  CHECK(relative_error(found.x.first, field) < 1e-12);
  CHECK(relative_error(found.x.second, 4.0) < 1e-12);
}

TEST_CASE("Levenberg-Marquardt does not wander where the Jacobian lacks rank") {
  // Only the sum of the first two unknowns matters. Its best value is the mean of the data.
  for (const Values& data : {Values{1, 2, 4, 9}, Values{4}}) {
    const auto rows = std::ssize(data);
    const auto residuals = [&](const Tensor& x) { return sum(slice(x, 0, 0, 2)) - vector_of(data); };
    const auto derivatives = [&](const Tensor&) { return broadcast_to(vector_of({1, 1, 0}), {rows, 3}); };
    const auto found = levenberg_marquardt(residuals, derivatives, vector_of({1, 0, 7}));
    CHECK(converged(found.reason));
    CHECK(relative_error(found.x, vector_of({2.5, 1.5, 7})) < 1e-8);
  }
}

TEST_CASE("Levenberg-Marquardt does not freeze an unknown that starts on a steep wall") {
  const auto found =
      levenberg_marquardt([](const Tensor& x) { return exp(x) - 2; }, [](const Tensor& x) { return exp(x); }, 50.0);
  CHECK(converged(found.reason));
  CHECK(relative_error(found.x, std::log(2.0)) < 1e-12);
}

TEST_CASE("Levenberg-Marquardt meets the optimality conditions with many active bounds") {
  for (std::uint64_t seed = 1; seed <= 10; ++seed) {
    CAPTURE(seed);
    const LinearSystem system(30, 20, seed);
    const auto residuals = [&](const Tensor& x) {
      CHECK(all((x >= -0.2) & (x <= 0.3)).item<bool>());
      return system.residuals(x);
    };
    const auto check = [&](const auto& derivatives) {
      const auto found = levenberg_marquardt(residuals, derivatives, ones({20}), {}, {-0.2, 0.3});
      CHECK(converged(found.reason));
      CHECK(optimality(found.x, system.gradient(found.x), -0.2, 0.3) < 1e-5);
      CHECK(found.evaluations < 30);
    };
    check([&](const Tensor&) { return system.matrix; });
    check(JacobianProducts([&](const Tensor&, const Tensor& v) { return system.times(v); },
                           [&](const Tensor&, const Tensor& u) { return system.adjoint_times(u); }));
  }
}

TEST_CASE("Levenberg-Marquardt recovers a complex field from products alone") {
  const auto blur = [](const Tensor& z) { return z + 0.4 * (roll(z, 1, 0) + roll(z, -1, 0)); };
  const Tensor truth = 2 + Tensor(random_array(DType::complex128, {5000}, 1));
  const auto residuals = compile([&](const Tensor& z) { return blur(z * z - truth * truth); });
  const JacobianProducts products(compile([&](const Tensor& z, const Tensor& v) { return blur(2 * z * v); }),
                                  compile([&](const Tensor& z, const Tensor& u) { return 2 * conj(z) * blur(u); }));
  const auto found = levenberg_marquardt(residuals, products, 2 * ones({5000}, DType::complex128));
  CHECK(converged(found.reason));
  CHECK(relative_error(found.x, truth) < 1e-10);
  CHECK(found.evaluations < 30);
}

TEST_CASE("Levenberg-Marquardt converges to the precision of float32") {
  const auto found =
      levenberg_marquardt([](const Tensor& x) { return x * x - 2; }, [](const Tensor& x) { return 2 * x; }, 10.0F);
  CHECK(converged(found.reason));
  CHECK(found.x.dtype() == DType::float32);
  CHECK(std::abs(found.x.item() - std::sqrt(2.0)) < 1.2e-7);
}

TEST_CASE("Levenberg-Marquardt shortens a step to where the residuals or their derivatives are not finite") {
  // The Gauss-Newton steps from 100 lead to negative numbers.
  const auto logarithm =
      levenberg_marquardt([](const Tensor& x) { return log(x); }, [](const Tensor& x) { return 1 / x; }, 100.0);
  const auto root = levenberg_marquardt([](const Tensor& x) { return sqrt(x) - 1; },
                                        [](const Tensor& x) { return 0.5 / sqrt(x); }, 100.0, {}, {.lower = 0.0});
  for (const Optimum<Tensor>& found : {logarithm, root}) {
    CHECK(converged(found.reason));
    CHECK(relative_error(found.x, 1.0) < 1e-12);
  }
}

TEST_CASE("Levenberg-Marquardt says why it failed") {
  const auto line = [](const Tensor& x) { return x - 5; };
  const auto cliff = [](const Tensor& x) { return where(x < 2, x - 5, not_a_number); };
  const auto slope = [](double value) { return [=](const auto&...) { return Tensor(value); }; };
  CHECK(levenberg_marquardt(line, slope(-1), 1.0).reason == StopReason::line_search_failed);
  CHECK(levenberg_marquardt(line, slope(not_a_number), 1.0).reason == StopReason::not_finite);
  CHECK(levenberg_marquardt(line, JacobianProducts(slope(not_a_number), slope(1)), 1.0).reason ==
        StopReason::not_finite);
  CHECK(levenberg_marquardt(cliff, slope(1), 3.0).reason == StopReason::not_finite);
  CHECK(levenberg_marquardt(cliff, slope(1), 1.0).reason == StopReason::not_finite);
}

}  // namespace
}  // namespace wholestep::testing
