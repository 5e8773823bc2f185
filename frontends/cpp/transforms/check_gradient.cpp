#include <wholestep/check_gradient.h>
#include <wholestep/compile.h>
#include <wholestep/derivatives.h>

#include <cmath>
#include <numeric>
#include <random>

#include "frontends/cpp/trace.h"

namespace wholestep::detail {
namespace {

/// All the real and complex elements of some tensors, on the host.
using Numbers = std::vector<std::complex<double>>;

Numbers numbers_of(const Leaves& tensors) {
  Numbers all;
  for (const Tensor& tensor : tensors) {
    if (!ir::is_inexact(tensor.dtype())) continue;
    const Array wide = tensor.array().astype(DType::complex128);
    all = ir::joined(std::move(all), wide.values<std::complex<double>>());
  }
  return all;
}

double dot(const Numbers& a, const Numbers& b) {
  double total = 0;
  for (std::size_t i = 0; i < a.size(); ++i) total += std::real(std::conj(a[i]) * b[i]);
  return total;
}

double norm(const Numbers& a) { return std::sqrt(dot(a, a)); }

Numbers plus(Numbers a, double factor, const Numbers& b) {
  for (std::size_t i = 0; i < a.size(); ++i) a[i] += factor * b[i];
  return a;
}

double relative(double difference, double size) { return difference == 0 ? 0 : difference / size; }

/// Random tensors like these, each with a norm of about the given size.
Leaves random_like(const Leaves& tensors, const std::vector<double>& sizes, std::mt19937_64& bits) {
  const auto uniform = [&] { return static_cast<double>(bits() >> 11) * 0x1p-52 - 1; };
  Leaves all;
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    const double each = sizes[i] > 0 && std::isfinite(sizes[i]) ? sizes[i] / std::sqrt(tensors[i].size()) : 1;
    Array random(DType::complex128, tensors[i].shape());
    for (auto& z : random.values<std::complex<double>>()) z = each * std::complex{uniform(), uniform()};
    all.emplace_back(random.astype(tensors[i].dtype()));
  }
  return all;
}

bool has_single_precision(const Leaves& tensors) {
  return std::ranges::any_of(tensors, [](const Tensor& x) { return ir::real_dtype(x.dtype()) == DType::float32; });
}

/// A function's results along a line through a point, and what they say of its slope there.
struct Differences {
  Leaves results;
  /// How fast each result changes nearby. Unlike the slope, this is not zero at a minimum.
  std::vector<double> scales;
  /// For each step size, the estimate for each result.
  std::vector<std::vector<Numbers>> slopes;

  Differences(const Body& function, const Leaves& point, const Leaves& direction) {
    const auto moved = compile([&](Leaves x, const Tensor& distance) {
      for (std::size_t i = 0; i < x.size(); ++i) {
        if (ir::is_inexact(x[i].dtype())) x[i] = astype(x[i] + distance * direction[i], x[i].dtype());
      }
      return function(x);
    });
    const auto combine = [&](std::initializer_list<std::pair<double, double>> distances_and_weights) {
      std::vector<Numbers> sums = ir::mapped(results, [](const Tensor& y) { return Numbers(numbers_of({y}).size()); });
      for (const auto& [distance, weight] : distances_and_weights) {
        const Leaves values = moved(point, distance);
        for (std::size_t i = 0; i < sums.size(); ++i) sums[i] = plus(sums[i], weight, numbers_of({values[i]}));
      }
      return sums;
    };
    results = moved(point, 0.0);
    scales = ir::mapped(combine({{1e-3, 1e3}, {0, -1e3}}), norm);
    for (const double h : {1e-2, 1e-3, 1e-4, 1e-5, 1e-6, 1e-7}) {
      slopes.push_back(
          combine({{h, 8 / (12 * h)}, {-h, -8 / (12 * h)}, {2 * h, -1 / (12 * h)}, {-2 * h, 1 / (12 * h)}}));
    }
  }

  /// The least `error` of any step size, or NaN if all are.
  [[nodiscard]] double best(const std::function<double(const std::vector<Numbers>&)>& error) const {
    double least = NAN;
    for (const std::vector<Numbers>& estimates : slopes) least = std::fmin(least, error(estimates));
    return least;
  }

  [[nodiscard]] double worst_error(const Leaves& tangents) const {
    double worst = 0;
    for (std::size_t i = 0; i < tangents.size() && !std::isnan(worst); ++i) {
      const Numbers slope = numbers_of({tangents[i]});
      const double error = best([&](const std::vector<Numbers>& estimates) {
        return relative(norm(plus(estimates[i], -1, slope)), std::fmax(norm(slope), scales[i]));
      });
      worst = std::max(error, worst);
    }
    return worst;
  }
};

}  // namespace

GradientCheck check_gradient(const Body& function, const Leaves& point, std::uint64_t seed, Location where) {
  if (is_recording())
    reject(where, "check_gradient", "it runs the function, so it cannot be used inside a compiled one");
  std::mt19937_64 bits(seed);
  const Leaves direction =
      random_like(point, ir::mapped(point, [](const Tensor& x) { return norm(numbers_of({x})); }), bits);
  const Differences differences(function, point, direction);
  // Weighted like this, a small result counts as much as a large one.
  const Leaves weights =
      random_like(differences.results, ir::mapped(differences.scales, [](double scale) { return 1 / scale; }), bits);
  const Numbers u = numbers_of(weights);
  const Numbers v = numbers_of(direction);
  const Numbers adjoint =
      numbers_of(compile([&](const Leaves& x) { return vjp(function, x, where).second(weights); })(point));
  const auto reverse_error = [&](const Numbers& slope) {
    double terms = 1e-2;
    for (std::size_t i = 0; i < u.size(); ++i) terms += std::abs(u[i] * slope[i]);
    for (std::size_t i = 0; i < v.size(); ++i) terms += std::abs(v[i] * adjoint[i]);
    return std::abs(dot(u, slope) - dot(adjoint, v)) / terms;
  };

  const bool single = has_single_precision(point) || has_single_precision(differences.results);
  const double tolerance = single ? 1e-2 : 1e-6;
  if (has_reverse_rule(function, point, where)) {
    const double error = differences.best([&](const std::vector<Numbers>& estimates) {
      return reverse_error(
          std::accumulate(estimates.begin(), estimates.end(), Numbers(), ir::joined<std::complex<double>, Numbers>));
    });
    return {std::nullopt, error, error <= tolerance};
  }
  const Leaves tangents = compile([&](const Leaves& x) { return jvp(function, x, direction, where).second; })(point);
  GradientCheck check{differences.worst_error(tangents), reverse_error(numbers_of(tangents))};
  check.passed = check.forward_error <= tolerance && check.reverse_error <= (single ? 1e-4 : 1e-10);
  return check;
}

}  // namespace wholestep::detail
