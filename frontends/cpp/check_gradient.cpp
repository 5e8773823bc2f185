#include <wholestep/check_gradient.h>
#include <wholestep/compile.h>
#include <wholestep/derivatives.h>

#include <cmath>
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

/// Each tensor has a size of about its own root mean square to the given power.
Leaves random_like(const Leaves& tensors, int power, std::mt19937_64& bits) {
  const auto uniform = [&] { return static_cast<double>(bits() >> 11) * 0x1p-52 - 1; };
  return ir::mapped(tensors, [&](const Tensor& tensor) {
    const double size = norm(numbers_of({tensor})) / std::sqrt(static_cast<double>(tensor.size()));
    Array random(DType::complex128, tensor.shape());
    if (ir::is_inexact(tensor.dtype())) {
      for (auto& z : random.values<std::complex<double>>())
        z = (size > 0 ? std::pow(size, power) : 1) * std::complex{uniform(), uniform()};
    }
    return Tensor(random.astype(tensor.dtype()));
  });
}

bool has_single_precision(const Leaves& tensors) {
  return std::ranges::any_of(tensors, [](const Tensor& x) { return ir::real_dtype(x.dtype()) == DType::float32; });
}

}  // namespace

GradientCheck check_gradient(const Body& function, const Leaves& point, std::uint64_t seed, Location where) {
  if (is_recording())
    reject(where, "check_gradient", "it runs the function, so it cannot be used inside a compiled one");
  std::mt19937_64 bits(seed);
  const Leaves direction = random_like(point, 1, bits);
  const auto [results, tangents] =
      compile([&](const Leaves& x, const Leaves& v) { return jvp(function, x, v, where); })(point, direction);
  const Leaves weights = random_like(tangents, -1, bits);
  const Leaves pulled =
      compile([&](const Leaves& x, const Leaves& u) { return vjp(function, x, where).second(u); })(point, weights);
  const auto moved = compile([&](Leaves x, const Leaves& v, const Tensor& distance) {
    for (std::size_t i = 0; i < x.size(); ++i) {
      if (ir::is_inexact(x[i].dtype())) x[i] = astype(x[i] + distance * v[i], x[i].dtype());
    }
    return function(x);
  });

  const Numbers slope = numbers_of(tangents);
  const auto across = [&](double h) {
    return plus(numbers_of(moved(point, direction, h)), -1, numbers_of(moved(point, direction, -h)));
  };
  GradientCheck check{.forward_error = NAN};
  for (const double h : {1e-2, 1e-3, 1e-4, 1e-5, 1e-6, 1e-7}) {
    const Numbers estimate = plus(plus(Numbers(slope.size()), 8 / (12 * h), across(h)), -1 / (12 * h), across(2 * h));
    const double error = relative(norm(plus(estimate, -1, slope)), std::max(norm(slope), norm(estimate)));
    check.forward_error = std::fmin(check.forward_error, error);
  }
  const Numbers u = numbers_of(weights);
  const Numbers v = numbers_of(direction);
  const Numbers adjoint = numbers_of(pulled);
  double terms = 0;
  for (std::size_t i = 0; i < u.size(); ++i) terms += std::abs(u[i] * slope[i]);
  for (std::size_t i = 0; i < v.size(); ++i) terms += std::abs(v[i] * adjoint[i]);
  check.reverse_error = relative(std::abs(dot(u, slope) - dot(adjoint, v)), terms);

  const bool single = has_single_precision(point) || has_single_precision(results);
  check.passed = check.forward_error <= (single ? 1e-2 : 1e-6) && check.reverse_error <= (single ? 1e-4 : 1e-10);
  return check;
}

}  // namespace wholestep::detail
