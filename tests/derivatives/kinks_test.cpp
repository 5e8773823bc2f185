#include <doctest/doctest.h>

#include "tests/derivatives/checks.h"

namespace wholestep::testing {
namespace {

using Scalar = std::function<Tensor(const Tensor&)>;

void check_gradient_is(const Scalar& f, const Tensor& x, const Tensor& expected) {
  CHECK(elements(compile(grad(f))(x)) == elements(expected));
  CHECK(elements(compile(jacfwd(f))(x)) == elements(expected));
  CHECK(elements(grad(f)(x)) == elements(expected));
}

TEST_CASE("an untaken branch adds exactly zero (G1)") {
  check_gradient_is([](const Tensor& x) { return where(x >= 0, x, sqrt(-x)); }, 1.0, 1.0);
  check_gradient_is([](const Tensor& x) { return where(x <= 10, exp(x), 1); }, 1e10, 0.0);
  check_gradient_is([](const Tensor& x) { return where(x > 0, x, x * log(-x) / (x - 1)); }, 1.0, 1.0);
  check_gradient_is([](const Tensor& x) { return minimum(x, exp(x) * exp(x)); }, 1e3, 1.0);
}

TEST_CASE("a polynomial that overflows where nothing uses it adds zero too") {
  const Tensor missing = vector_of({2, NAN});
  check_gradient_is([&](const Tensor& x) { return sum(slice(x * missing, 0, 0, 1)); }, 3.0, 2.0);
  check_gradient_is([&](const Tensor& x) { return sum(where(isfinite(missing), x * missing, 0)); }, 3.0, 2.0);
  const auto blow_up = [](const Tensor& x) { return scan(20, x, [](const Tensor& y) { return y * y; }); };
  check_gradient_is([&](const Tensor& x) { return where(x < 1, blow_up(x), 2 * x); }, 3.0, 2.0);
  check_gradient_is([&](const Tensor& x) { return cond(x < 1, [y = blow_up(x)] { return y; }, [&] { return x; }); },
                    3.0, 1.0);
  const auto by_case = [&](const Tensor& x) { return cond(x < 1, [&] { return blow_up(x); }, [&] { return 2 * x; }); };
  check_gradient_is([&](const Tensor& x) { return sum(vmap(by_case)(x)); }, vector_of({0, 3}), vector_of({0, 2}));
}

TEST_CASE("one result of a loop, branch or call may be masked while another is not") {
  const Tensor data = vector_of({1, NAN});
  const auto total = [&](const Leaves& both) { return both[0] + sum(where(isfinite(data), both[1], 0)); };
  const auto pair = [&](const Tensor& x) { return Leaves{x * x, x * data}; };
  check_gradient_is([&](const Tensor& x) { return total(checkpoint(pair)(x)); }, 1.0, 3.0);
  check_gradient_is(
      [&](const Tensor& x) { return total(cond(x > 0, [&] { return pair(x); }, [&] { return pair(-x); })); }, 1.0, 3.0);
  const auto misfit = [&](const Tensor& p) {
    return total(scan(3, Leaves{1.0, zeros({2})},
                      [&](const Leaves& s) { return Leaves{s[0] * p, s[1] + square(s[0] - data)}; }));
  };
  check_gradient_is(misfit, 1.0, 3.0);
  const auto with_reset = [](const Tensor& p) {
    return scan(2, Tensor(1.0), [&](const Tensor& s, const Tensor& i) {
      return where(isfinite(s), s, 2) * p * where(i == 0, HUGE_VAL, 1);
    });
  };
  check_gradient_is(with_reset, 1.0, 2.0);
}

TEST_CASE("each kink has its documented convention (G2)") {
  const Tensor origin = vector_of({0, 0});
  const auto part = [](const Tensor& x, int i) { return sum(slice(x, 0, i, i + 1)); };
  check_gradient_is([](const Tensor& x) { return square(sqrt(sum(x * x))); }, origin, origin);
  check_gradient_is([](const Tensor& x) { return sqrt(sum(x * x)); }, origin, origin);
  check_gradient_is([&](const Tensor& x) { return square(abs(complex(part(x, 0), part(x, 1)))); }, origin, origin);
  check_gradient_is([&](const Tensor& x) { return arctan2(part(x, 0), part(x, 1)); }, origin, origin);
  check_gradient_is([](const Tensor& x) { return abs(x); }, 0.0, 0.0);
  check_gradient_is([](const Tensor& x) { return maximum(x, x); }, 2.0, 1.0);
  check_gradient_is([](const Tensor& x) { return minimum(x, 2); }, 2.0, 0.5);
  check_gradient_is([](const Tensor& x) { return max(x); }, vector_of({3, 1, 3}), vector_of({0.5, 0, 0.5}));
  check_gradient_is([](const Tensor& x) { return x * sqrt(x); }, 0.0, 0.0);
  check_gradient_is([](const Tensor& x) { return sqrt(x); }, 0.0, HUGE_VAL);
  check_gradient_is([&](const Tensor& x) { return pow(part(x, 0), part(x, 1)); }, vector_of({0, 2.5}), origin);
  check_gradient_is([](const Tensor& x) { return floor(x); }, 1.0, 0.0);
}

TEST_CASE("the complex square root is smooth across the imaginary axis, and one-sided on its cut") {
  const auto root = [](const Tensor& z) { return sqrt(z); };
  for (const Tensor z : {std::complex(0.0, 2.0), std::complex(-4.0, 0.0), std::complex(3.0, 0.0)}) {
    const std::complex direction(0.3, 0.7);
    CHECK(relative_error(jvp(root, z, direction).second, direction * 0.5 / sqrt(z)) < 1e-15);
  }
}

TEST_CASE("the derivative of a polynomial has only plain products") {
  const auto guards = [](const Scalar& f) { return occurrences(compile(grad(f)).dump("plan", ones({5})), "= scale("); };
  const auto rollout = [](const Tensor& x) {
    return scan(9, x, [](const Tensor& y) { return y * roll(y, 1, 0) - y; });
  };
  CHECK(guards([&](const Tensor& x) { return mean(square(rollout(x))); }) == 0);
  CHECK(guards([&](const Tensor& x) { return max(rollout(x)); }) > 1);
}

TEST_CASE("slices need no guards if together they cover their array") {
  const auto pieces = [](std::int64_t restart) {
    return [=](const Tensor& x) {
      const Tensor y = x * vector_of({1, 2, restart == 2 ? 3.0 : NAN, 4, 5});
      return sum(slice(y, 0, 0, 2)) + 2 * sum(slice(y, 0, restart, 5));
    };
  };
  CHECK(!mentions(compile(grad(pieces(2))).dump("plan", 1.0), "= scale("));
  check_gradient_is(pieces(2), 1.0, 27.0);
  check_gradient_is(pieces(3), 1.0, 21.0);
}

TEST_CASE("a quotient needs no guards unless its denominator may be infinite") {
  const auto guards = [](const Scalar& f) { return occurrences(compile(grad(f)).dump("plan", ones({5})), "= scale("); };
  const auto softened = [](const Tensor& x) { return x / ((1 + x * x) * sqrt(1 + x * x)); };
  CHECK(guards([&](const Tensor& x) { return sum(scan(9, x, softened)); }) == 0);
  check_gradient_is([](const Tensor& x) { return x / (1 + exp(x)); }, 1e3, 0.0);
  check_gradient_is([](const Tensor& x) { return x + 1 / (1 + 1 / (x * x)); }, 0.0, 1.0);
  check_gradient_is([](const Tensor& x) { return x / (1 + sqrt(x * x)); }, 0.0, 1.0);
  check_gradient_is([](const Tensor& x) { return x + 1 / (x * Tensor(Array::scalar(HUGE_VAL))); }, 2.0, 1.0);
  check_gradient_is([](const Tensor& x) { return x + 1 / (1 + square(x * x)); }, Tensor(1e30F), Tensor(1.0F));
}

TEST_CASE("the slope of tanh keeps its precision far out, and its own slopes at zero") {
  const auto slope = [](const Tensor& x) { return grad([](const Tensor& y) { return sum(tanh(y)); })(x); };
  for (const double x : {-30.0, 0.0, 0.3, 10.0}) {
    const double expected = 1 / std::pow(std::cosh(x), 2);
    CHECK(relative_error(compile(slope)(x), expected) < 1e-14);
    CHECK(relative_error(compile(slope)(astype(Tensor(x), DType::float32)), expected) < 1e-6);
  }
  CHECK(slope(1e4).item() == 0);
  CHECK(grad(grad(slope))(0.0).item() == doctest::Approx(-2).epsilon(1e-14));
}

}  // namespace
}  // namespace wholestep::testing
