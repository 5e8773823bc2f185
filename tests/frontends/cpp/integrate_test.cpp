#include <doctest/doctest.h>

#include <cmath>
#include <complex>

#include "tests/support/numbers.h"

namespace wholestep::testing {
namespace {

const AdaptiveOptions tight{.relative_tolerance = 1e-11, .absolute_tolerance = 1e-13};

/// y' = rate y (1 - y), from y(0) = start.
struct Logistic {
  Tensor rate;
  Tensor start;
  Tensor end_time;

  [[nodiscard]] Tensor exact() const { return 1 / (1 + (1 / start - 1) * exp(-rate * end_time)); }
  [[nodiscard]] Tensor integrated() const {
    return DormandPrince([&](const Tensor& y) { return rate * y * (1 - y); }, tight)(start, 0.0, end_time);
  }
};

TEST_CASE("Dormand-Prince follows a tree of real and complex parts that depends on time") {
  struct State {
    Tensor wave;
    Tensor bell;
  };
  const auto rates = [](const State& y, const Tensor& t) {
    return State{std::complex(0.0, 3.0) * y.wave, -2 * t * y.bell};
  };
  const State start{random_array(DType::complex128, {3}, 1), random_array(DType::float64, {2, 2}, 2)};
  const auto solve = compile([&](const Tensor& tolerance) {
    const DormandPrince integrator(rates, {tolerance, 0.01 * tolerance});
    const AdaptiveStep<State> last = integrator.advance(integrator.begin(start, -1.0), 2.0);
    return std::pair{integrator.state_at(last, 2.0), last.clock.accepted};
  });
  std::vector<double> steps;
  for (const double tolerance : {1e-5, 1e-10}) {
    const auto [end, accepted] = solve(tolerance);
    CHECK(relative_error(end.wave, start.wave * std::polar(1.0, 9.0)) < 20 * tolerance);
    CHECK(relative_error(end.bell, start.bell * std::exp(-3.0)) < 20 * tolerance);
    steps.push_back(static_cast<double>(accepted.item<std::int64_t>()));
  }
  // A method of order 5 needs ten times the steps for five more digits.
  CHECK(steps[1] / steps[0] == doctest::Approx(10).epsilon(0.25));
}

TEST_CASE("dense output is exact for a quartic, and asking for it does not change the steps") {
  const DormandPrince integrator([](const Tensor& /*y*/, const Tensor& t) { return 4 * pow(t, 3) - 2 * t + 1; });
  const auto frames = compile([&] {
    const auto next = [&](const AdaptiveStep<Tensor>& step, const Tensor& i) {
      const AdaptiveStep<Tensor> covering = integrator.advance(step, 0.25 * i);
      return std::pair{covering, integrator.state_at(covering, 0.25 * i)};
    };
    return scan(13, integrator.begin(Tensor(1.0)), next);
  });
  const auto [last, values] = frames();
  const Tensor t = 0.25 * arange(13);
  // Steps without error grow fast, so the last ends far beyond the frames, and its size sets that of their rounding.
  CHECK(relative_error(values, pow(t, 4) - t * t + t + 1, last.end.item()) < 1e-14);
  CHECK(last.clock.accepted.item<std::int64_t>() < 6);
  const AdaptiveClock direct = integrator.advance(integrator.begin(Tensor(1.0)), 3.0).clock;
  CHECK(last.clock.time.item() == doctest::Approx(direct.time.item()).epsilon(1e-12));
}

TEST_CASE("adaptive steps have the solution's derivatives in both modes, and under vmap") {
  const Logistic at{2.0, 0.01, 3.0};
  const auto integrated = std::mem_fn(&Logistic::integrated);
  const Logistic expected = grad(std::mem_fn(&Logistic::exact))(at);
  for (const Logistic& found : {compile(jacfwd(integrated))(at), compile(grad(integrated))(at)}) {
    CHECK(relative_error(found.rate, expected.rate) < 1e-8);
    CHECK(relative_error(found.start, expected.start) < 1e-8);
    CHECK(relative_error(found.end_time, expected.end_time) < 1e-8);
  }
  const Logistic cases{vector_of({0.1, 2, 30}), vector_of({0.5, 0.01, 2}), vector_of({1, 3, 0})};
  CHECK(relative_error(compile(vmap(integrated))(cases), cases.exact()) < 1e-9);
}

TEST_CASE("an attempt that is not finite is rejected, and leaves no trace in the gradient") {
  // Long steps overshoot to y < 0, where the logarithm is NaN. The solution is exp(-t).
  const auto decay = [](const Tensor& start) {
    const DormandPrince integrator([](const Tensor& y) { return -exp(log(y)); }, {1e-3, 1e-3});
    const AdaptiveStep<Tensor> last = integrator.advance(integrator.begin(start), 12.0);
    return std::pair{integrator.state_at(last, 12.0), last.clock.rejected};
  };
  const auto [results, gradient] = compile(value_and_grad(decay))(1.0);
  CHECK(results.second.item<std::int64_t>() > 0);
  CHECK(std::abs(results.first.item() - std::exp(-12.0)) < 1e-5);
  CHECK(gradient.item() == doctest::Approx(results.first.item()).scale(0).epsilon(1e-9));
}

TEST_CASE("an integration that cannot reach its end is an error") {
  // The solution is 1 / (1 - t).
  const auto blow_up = compile([](const Tensor& until, const Tensor& attempts) {
    return DormandPrince([](const Tensor& y) { return y * y; }, {.max_attempts = attempts})(Tensor(1.0), 0.0, until);
  });
  CHECK(blow_up(0.5, 100).item() == doctest::Approx(2).epsilon(1e-5));
  CHECK(mentions(error_from([&] { blow_up(0.99, 3); }), "in 3 attempts"));
  CHECK(mentions(error_from([&] { blow_up(2.0, 1'000'000); }), "adaptive time stepping got no further than t = 1,"));
  const DormandPrince widens([](const Tensor& /*y*/) { return ones({3}); });
  CHECK(mentions(error_from([&] { std::ignore = widens.begin(Tensor(1.0)); }),
                 "DormandPrince: tensor 1 of the state is float64[] but its rate is float64[3]"));
}

TEST_CASE("Dormand-Prince runs backwards in time, and gives no state outside its step") {
  // The rate is not defined after the start.
  const DormandPrince integrator([](const Tensor& y, const Tensor& t) { return y * cos(t) + 0 * sqrt(2 - t); }, tight);
  const auto solve = compile([&](const Tensor& until, const Tensor& wanted) {
    return integrator.state_at(integrator.advance(integrator.begin(Tensor(1.0), 2.0), until), wanted);
  });
  for (const double time : {2.0, 1.0, -7.0}) {
    CHECK(relative_error(solve(time, time), std::exp(std::sin(time) - std::sin(2.0))) < 1e-9);
  }
  for (const double wanted : {1.9, -3.0}) {
    CHECK(mentions(error_from([&] { solve(0.0, wanted); }), "is outside the last step"));
  }
}

TEST_CASE("the steps of a state at rest are short enough for its derivatives") {
  const auto check_slope = [](const std::function<Tensor(const Tensor&)>& f, double expected) {
    for (const Tensor& found : {compile(jacfwd(f))(0.0), compile(grad(f))(0.0)}) {
      CHECK(relative_error(found, expected) < 1e-5);
    }
  };
  check_slope(
      [](const Tensor& p) { return DormandPrince([&](const Tensor& y) { return p - 5 * y; })(Tensor(0.0), 0.0, 10.0); },
      0.2);
  check_slope(
      [](const Tensor& p) {
        const DormandPrince integrator([&](const Tensor& /*y*/, const Tensor& t) { return p * cos(9 * t); });
        const auto frame = [&](const AdaptiveStep<Tensor>& last, const Tensor& i) {
          return integrator.advance(last, i + 1);
        };
        return integrator.state_at(scan(5, integrator.begin(Tensor(0.0)), frame), 5.0);
      },
      std::sin(45.0) / 9);
  // One part moves slowly, and the other switches between two formulas.
  const auto kinked = [](const Tensor& p) {
    using Both = std::pair<Tensor, Tensor>;
    const auto rates = [&](const Both& y) { return Both{-0.01 * y.first, p - 5 * maximum(y.second, -1)}; };
    return DormandPrince(rates)(Both{1.0, 0.0}, 0.0, 10.0).second;
  };
  CHECK(relative_error(compile(grad(kinked))(0.0), 0.2) < 2e-2);
}

}  // namespace
}  // namespace wholestep::testing
