#include "tests/derivatives/checks.h"

#include <doctest/doctest.h>

namespace wholestep::testing {
namespace {

Leaves plus(Leaves x, double factor, const Leaves& v) {
  for (std::size_t i = 0; i < x.size(); ++i) {
    if (ir::is_inexact(x[i].dtype())) x[i] = x[i] + factor * v[i];
  }
  return x;
}

Leaves stacked(const std::vector<Leaves>& cases) {
  Leaves stacks;
  for (std::size_t i = 0; i < cases[0].size(); ++i) {
    stacks.push_back(stack(ir::mapped(cases, [&](const Leaves& one) { return one[i]; })));
  }
  return stacks;
}

}  // namespace

Leaves random_like(const Leaves& tensors, std::uint64_t seed) {
  return ir::mapped(tensors, [&](const Tensor& x) {
    return ir::is_inexact(x.dtype()) ? Tensor(random_array(x.dtype(), x.shape(), seed += 1000)) : zeros_like(x);
  });
}

double dot(const Leaves& a, const Leaves& b) {
  using Complex = std::complex<double>;
  double total = 0;
  for (std::size_t i = 0; i < a.size(); ++i) {
    const Array x = a[i].array().astype(DType::complex128);
    const Array y = b[i].array().astype(DType::complex128);
    for (std::int64_t k = 0; k < x.size(); ++k)
      total += std::real(std::conj(x.values<Complex>()[k]) * y.values<Complex>()[k]);
  }
  return total;
}

double largest_error(const Leaves& actual, const Leaves& expected) {
  double error = actual.size() == expected.size() ? 0 : HUGE_VAL;
  for (std::size_t i = 0; i < actual.size(); ++i) error = std::max(error, relative_error(actual[i], expected.at(i), 1));
  return error;
}

Leaves finite_difference(const Function& f, const Leaves& x, const Leaves& v) {
  constexpr double h = 1e-5;
  Leaves slope = ir::mapped(f(x), [](const Tensor& y) { return zeros_like(y); });
  for (const auto& [offset, weight] : {std::pair{1, 8}, {-1, -8}, {2, -1}, {-2, 1}}) {
    slope = plus(slope, weight / (12 * h), f(plus(x, offset * h, v)));
  }
  return slope;
}

void check_derivatives(const Function& f, const Leaves& x, const CompileOptions& options) {
  const Leaves v = random_like(x, 1);
  const auto [y, slope] = compile([&](const Leaves& at) { return jvp(f, at, v); }, options)(x);
  CHECK(largest_error(y, f(x)) < 1e-12);
  CHECK(largest_error(slope, finite_difference(f, x, v)) < 1e-8);

  const Leaves u = random_like(y, 2);
  const auto reverse = [&](const Leaves& at) {
    const auto [value, pullback] = vjp(f, at);
    return std::pair{value, pullback(u)};
  };
  const auto [again, pulled] = compile(reverse, options)(x);
  CHECK(largest_error(again, y) < 1e-12);
  CHECK(std::abs(dot(u, slope) - dot(pulled, v)) <= 1e-13 * std::sqrt(dot(u, u) * (1 + dot(slope, slope))));
  CHECK(largest_error(pulled, reverse(x).second) < 1e-12);
}

void check_batch(const Function& f, const std::vector<Leaves>& cases, const ir::Mask& batched) {
  const Leaves shared = ir::selected(cases[0], ir::inverted(batched));
  const auto of_batched = [&](const Leaves& own) { return f(ir::interleaved(batched, own, shared)); };
  const std::vector<Leaves> own = ir::mapped(cases, [&](const Leaves& one) { return ir::selected(one, batched); });
  CHECK(largest_error(compile(vmap(of_batched))(stacked(own)), stacked(ir::mapped(own, of_batched))) < 1e-12);
}

}  // namespace wholestep::testing
