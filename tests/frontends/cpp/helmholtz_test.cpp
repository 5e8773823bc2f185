#include <doctest/doctest.h>

#include <numbers>

#include "tests/derivatives/checks.h"

namespace wholestep::testing {
namespace {

using std::numbers::pi;
using Wall = Helmholtz::Wall;

TEST_CASE("the Helmholtz solve divides each eigenfunction by its eigenvalue") {
  constexpr int cells = 7;
  // z comes first here, and a batch lies between the two.
  for (const int points : {8, 9}) {
    const Tensor x = reshape((arange(cells) + 0.5) / cells, {1, 1, cells});
    const Tensor z = reshape(arange(points) * (2 * pi / points), {points, 1, 1});
    const Tensor zz = reshape(vector_of({0.8, 3}), {2, 1});
    const auto check = [&](Wall low, Wall high, double half_waves, int mode) {
      const Tensor f =
          (low == Wall::zero_value ? sin(half_waves * pi * x) : cos(half_waves * pi * x)) * cos(mode * z + 0.3);
      const Tensor eigenvalue = -1.3 * square(2 / 0.4 * std::sin(half_waves * pi / (2 * cells))) -
                                zz * square(2 * pi * mode / (points * 0.7)) - 0.25;
      const Helmholtz a{2, 0, 0.4, 0.7, 1.3, zz, -0.25, low, high};
      CHECK(relative_error(solve_helmholtz(a, eigenvalue * f), f * ones({2, 1})) < 1e-13);
    };
    check(Wall::zero_value, Wall::zero_value, 3, 0);
    check(Wall::zero_value, Wall::zero_slope, 1.5, 4);
    check(Wall::zero_slope, Wall::zero_value, 0.5, 1);
    check(Wall::zero_slope, Wall::zero_slope, 2, 3);
  }
}

TEST_CASE("the Helmholtz solve has derivatives by its coefficients, which may not vary along z") {
  const auto solve = [](const Leaves& in) {
    return Leaves{solve_helmholtz({.dx = 1 + 0.1 * in[1], .xx = 2 + in[2], .constant = in[1] - 1}, in[0])};
  };
  const Tensor b = random_array(DType::float64, {5, 6}, 1);
  check_derivatives(solve, {b, 0.3, random_array(DType::float64, {5, 1}, 2)});
  CHECK(mentions(error_from([&] { std::ignore = solve_helmholtz({.zz = b}, b); }), "zz must be real and broadcast to"));
  CHECK(mentions(error_from([&] { std::ignore = solve_helmholtz({.x_axis = 1}, b); }), "x and z are both axis 1"));
}

TEST_CASE("a linear recurrence broadcasts its factors") {
  const Tensor x = vector_of({1, 2, 3});
  CHECK(elements(linear_recurrence(1, x, 0)) == std::vector<double>{1, 3, 6});
  CHECK(elements(linear_recurrence(reshape(vector_of({2, -1}), {2, 1}), x, -1, true)) ==
        std::vector<double>{17, 8, 3, 2, -1, 3});
}

}  // namespace
}  // namespace wholestep::testing
