#pragma once

#include <cmath>
#include <numeric>
#include <span>
#include <vector>

#include "frontends/bloch/arrays.h"

// Vectors of parameters and of residuals, on the host.

namespace wholestep::bloch {

[[nodiscard]] inline double inner_product(std::span<const double> a, std::span<const double> b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

[[nodiscard]] inline double norm(std::span<const double> a) { return std::sqrt(inner_product(a, a)); }

/// a + factor b.
[[nodiscard]] inline std::vector<double> plus(std::vector<double> a, double factor, std::span<const double> b) {
  for (std::size_t i = 0; i < a.size(); ++i) a[i] += factor * b[i];
  return a;
}

}  // namespace wholestep::bloch
