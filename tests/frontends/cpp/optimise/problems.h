#pragma once

#include <cmath>
#include <functional>
#include <limits>
#include <utility>
#include <vector>

#include "tests/support/numbers.h"

// Problems for the optimisers, in plain C++ with derivatives by hand.

namespace wholestep::testing {

using Values = std::vector<double>;
using LossAndGradient = std::pair<double, Values>;

inline constexpr double infinity = std::numeric_limits<double>::infinity();
inline constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

/// A function of one float64 vector as an objective. If `visited` is given, each argument is added to it.
inline auto objective_of(std::function<LossAndGradient(const Values&)> function,
                         std::vector<Values>* visited = nullptr) {
  return [function = std::move(function), visited](const Tensor& x) {
    if (visited != nullptr) visited->push_back(elements(x));
    const auto [loss, gradient] = function(elements(x));
    return std::pair<Tensor, Tensor>{loss, vector_of(gradient)};
  };
}

/// The minimum is 0, where every unknown is 1.
inline LossAndGradient rosenbrock(const Values& x) {
  double loss = 0;
  Values gradient(x.size());
  for (std::size_t i = 0; i + 1 < x.size(); ++i) {
    const double valley = x[i + 1] - x[i] * x[i];
    loss += 100 * valley * valley + (1 - x[i]) * (1 - x[i]);
    gradient[i] += -400 * valley * x[i] - 2 * (1 - x[i]);
    gradient[i + 1] += 200 * valley;
  }
  return {loss, gradient};
}

/// A x - b, with random entries. A part common to all the columns couples the unknowns strongly.
struct LinearSystem {
  LinearSystem(std::int64_t rows, std::int64_t columns, std::uint64_t seed)
      : matrix(random_array(DType::float64, {rows, columns}, seed) +
               3 * random_array(DType::float64, {rows, 1}, ~seed)),
        target(3 * Tensor(random_array(DType::float64, {rows}, seed + 1000))) {}

  [[nodiscard]] Tensor times(const Tensor& x) const { return sum(matrix * x, 1); }
  [[nodiscard]] Tensor adjoint_times(const Tensor& u) const { return sum(matrix * expand_dims(u, 1), 0); }
  [[nodiscard]] Tensor residuals(const Tensor& x) const { return times(x) - target; }
  [[nodiscard]] Tensor gradient(const Tensor& x) const { return adjoint_times(residuals(x)); }

  Tensor matrix;
  Tensor target;
};

/// Zero exactly where the Karush-Kuhn-Tucker conditions hold.
inline double optimality(const Tensor& x, const Tensor& gradient, double lower, double upper) {
  return max(abs(minimum(maximum(x - gradient, lower), upper) - x)).item();
}

}  // namespace wholestep::testing
