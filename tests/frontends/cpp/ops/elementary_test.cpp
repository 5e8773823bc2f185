#include <doctest/doctest.h>

#include <complex>
#include <numbers>

#include "tests/support/graphs.h"

namespace wholestep::testing {
namespace {

using Wide = std::complex<long double>;

struct ComplexPeer {
  std::string_view name;
  Tensor (*ours)(const Operand&);
  Wide (*exact)(const Wide&);
};

TEST_CASE("complex functions follow the C library near zero, far out, at branch points and on both sides of cuts") {
  const std::vector<ComplexPeer> peers{
      {"arcsin", arcsin, std::asin},
      {"arccos", arccos, std::acos},
      {"arctan", arctan, std::atan},
      {"arcsinh", arcsinh, std::asinh},
      {"arccosh", arccosh, std::acosh},
      {"arctanh", arctanh, std::atanh},
      {"sinh", sinh, std::sinh},
      {"cosh", cosh, std::cosh},
      {"log10", log10, std::log10},
      {"log2", log2, [](const Wide& z) { return std::log(z) / std::log(2.0L); }},
      {"expm1", expm1,
       [](const Wide& z) {
         return std::abs(z) < 1 ? 2.0L * std::exp(z / 2.0L) * std::sinh(z / 2.0L) : std::exp(z) - 1.0L;
       }},
      {"log1p", log1p,
       [](const Wide& z) { return std::abs(z) < 0.5 ? 2.0L * std::atanh(z / (2.0L + z)) : std::log(1.0L + z); }},
      {"sign", sign, [](const Wide& z) { return z == 0.0L ? z : z / std::abs(z); }},
      {"reciprocal", reciprocal, [](const Wide& z) { return 1.0L / z; }},
      {"round", round, [](const Wide& z) { return Wide(std::nearbyint(z.real()), std::nearbyint(z.imag())); }}};
  const Tensor sizes = vector_of({0, 1e-200, 1e-9, 0.3, 1, 1.5, 2.5, 40, 1e200});
  const Tensor parts = concatenate({sizes, -sizes});
  const Array z = complex(expand_dims(parts, 1), parts).array();
  const Leaves results =
      compile([&](const Tensor& x) { return ir::mapped(peers, [&](const auto& peer) { return peer.ours(x); }); })(z);
  for (std::size_t k = 0; k < peers.size(); ++k) {
    for (std::size_t i = 0; const Wide point : z.values<std::complex<double>>()) {
      const Wide actual = results[k].array().values<std::complex<double>>()[i++];
      const Wide exact = peers[k].exact(point);
      if (!(std::abs(exact) < 1e300)) continue;
      CHECK_MESSAGE(std::abs(actual - exact) <= 1e-15 * std::abs(exact) + 1e-320, peers[k].name, " of ", point);
    }
  }
}

TEST_CASE("logaddexp neither overflows nor loses a small term, and infinities of one sign do not cancel") {
  const Tensor a = vector_of({1000, 0, HUGE_VAL, -HUGE_VAL, -HUGE_VAL, NAN});
  const Tensor b = vector_of({1000, -700, HUGE_VAL, -HUGE_VAL, 2, HUGE_VAL});
  const std::vector<double> sums =
      elements(compile([](const Tensor& x, const Tensor& y) { return logaddexp(x, y); })(a, b));
  CHECK(sums[0] == 1000 + std::numbers::ln2);
  CHECK(relative_error(sums[1], std::exp(-700.0)) < 1e-15);
  CHECK(std::vector(sums.begin() + 2, sums.end() - 1) == std::vector{HUGE_VAL, -HUGE_VAL, 2.0});
  CHECK(std::isnan(sums[5]));
}

TEST_CASE("the formulas for large arguments have the right slopes, and do not disturb those at zero") {
  const auto slopes = [](const Tensor& x) {
    const auto slope = [](Tensor (*f)(const Operand&), const Tensor& at) {
      return grad([&](const Tensor& y) { return sum(f(y)); })(at);
    };
    return std::array{slope(arcsinh, x * 1e300), slope(sinh, x * 709.5), slope(cosh, x * 709.5)};
  };
  const auto [of_arcsinh, of_sinh, of_cosh] = compile(slopes)(vector_of({0, -1}));
  const double large = std::cosh(709.5);
  CHECK(relative_error(of_arcsinh * vector_of({1, 1e300}), ones({2})) < 1e-15);
  CHECK(relative_error(of_sinh / vector_of({1, large}), ones({2})) < 1e-15);
  CHECK(relative_error(of_cosh / vector_of({1, large}), vector_of({0, -1})) < 1e-15);
}

TEST_CASE("integers stay integers where NumPy's do") {
  const Tensor i = astype(arange(5) - 2, DType::int32);
  for (const Tensor& same : {ceil(i), trunc(i), round(i), clip(i, -2, 2), ~~i}) CHECK((same.array() == i.array()));
  CHECK((sign(i).array() == clip(i, -1, 1).array()));
  CHECK(elements(floor_divide(i * 1.0, 2)) == std::vector<double>{-1, -1, 0, 0, 1});
  CHECK_FALSE(any(isnan(i) | isinf(i)).item<bool>());
  CHECK(sinh(i).dtype() == DType::float64);
}

}  // namespace
}  // namespace wholestep::testing
