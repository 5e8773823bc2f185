#include <doctest/doctest.h>

#include <cmath>
#include <limits>

#include "tests/support/graphs.h"

namespace wholestep::testing {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr double nan = std::numeric_limits<double>::quiet_NaN();

Leaves elementary_functions(const Leaves& in) {
  const Tensor& x = in[0];
  return {exp(x), log(x), sin(x), cos(x), pow(x, 1.7), tan(x), tanh(x), arctan2(x, 0.3), hypot(x, 2)};
}

TEST_CASE("elementary functions are within two units in the last place of the C library's") {
  for (const auto& target : targets()) {
    for (const DType dtype : {DType::float64, DType::float32}) {
      const Recording model({1.6 + 1.5 * Tensor(random_array(dtype, {101}, 3))}, elementary_functions);
      const std::vector<Array> expected = model.interpreted();
      const std::vector<Array> actual = model.compiled({}, target);
      for (std::size_t i = 0; i < expected.size(); ++i) {
        const Tensor ratio = astype(actual[i], DType::float64) / expected[i];
        CHECK(max(abs(ratio - 1)).item() <= (dtype == DType::float64 ? 0x1p-51 : 0x1p-22));
      }
    }
  }
}

TEST_CASE("a logarithm is within one unit in the last place, at every magnitude") {
  for (const DType dtype : {DType::float64, DType::float32}) {
    const bool single = dtype == DType::float32;
    const Tensor uniform = random_array(DType::float64, {20'000}, 5);
    const Tensor spread = pow(2.0, single ? 138 * uniform - 11 : 1048 * uniform - 26);
    const Tensor x = astype(concatenate({spread, 1.5 + uniform, 1 + pow(uniform, 5.0) / 2}, 0), dtype);
    const Array wide = x.array().astype(DType::float64);
    const Tensor special = astype(Array({6}, std::vector{0.0, -0.0, 1.0, infinity, -1.0, nan}), dtype);
    const Recording model({x, special}, [](const Leaves& in) { return Leaves{log(in[0]), log(in[1])}; });
    for (const auto& target : targets()) {
      const std::vector<Array> results = model.compiled({}, target);
      const Array actual = results[0].astype(DType::float64);
      long double worst = 0;
      for (std::int64_t i = 0; i < wide.size(); ++i) {
        const long double exact = std::log(static_cast<long double>(wide.values<double>()[i]));
        const long double unit = exact == 0 ? 1e-300 : std::ldexp(1.0L, std::ilogb(exact) - (single ? 23 : 52));
        const long double error = std::abs(actual.values<double>()[i] - exact) / unit;
        if (std::isnan(error) || error > worst) worst = error;
      }
      CHECK(worst <= 1);
      CHECK(elements(slice(results[1], 0, 0, 4)) == std::vector{-infinity, -infinity, 0.0, infinity});
      for (const double undefined : elements(slice(results[1], 0, 4, 6))) CHECK(std::isnan(undefined));
    }
  }
}

TEST_CASE("an elementary function gives the same bits wherever in an array, and on whichever thread (C6)") {
  for (const double value : {0.1234567, 2.718, 77.7}) {
    const std::vector<Array> alone = Recording({value}, elementary_functions).compiled();
    for (const std::int64_t count : {1, 3, 5, 1003, 5003}) {
      for (const int threads : {1, 3}) {
        const auto repeated = Recording({full({count}, value)}, elementary_functions).compiled({.threads = threads});
        for (std::size_t i = 0; i < alone.size(); ++i) CHECK((repeated[i] == full({count}, alone[i]).array()));
      }
    }
  }
}

TEST_CASE("arithmetic is never reassociated, and infinities are respected (C7)") {
  for (const bool fuse : {true, false}) {
    const auto program = compile(
        [](const Tensor& one, const Tensor& huge) {
          const Tensor& same = huge;
          return std::tuple{(one + 1e16) - 1e16, huge * 0, huge - same, 1 / (-one * 0 + 0)};
        },
        {.fuse = fuse});
    const auto [absorbed, times_zero, difference, signed_zero] = program(1.0, infinity);
    CHECK(absorbed.item() == 0);
    CHECK(std::isnan(times_zero.item()));
    CHECK(std::isnan(difference.item()));
    CHECK(signed_zero.item() == infinity);
  }
}

TEST_CASE("a product and a sum are rounded once or twice, as asked") {
  const auto residual = [](const Tensor& x) { return x * x - 1; };
  const double x = 1 + 0x1p-30;
  CHECK(compile(residual, {.fma = false})(x).item() == 0x1p-29);
  CHECK(compile(residual)(x).item() == (targets()[0].machine.fma ? 0x1p-29 + 0x1p-60 : 0x1p-29));
}

TEST_CASE("special values compare, convert and propagate as the interpreter says") {
  const Tensor values = vector_of({nan, infinity, -infinity, 0.0, -0.0, 2.5, -2.5, 3e9, -1e19});
  const Recording model({expand_dims(values, 1), values}, [](const Leaves& in) {
    const Tensor& x = in[0];
    const Tensor& y = in[1];
    const auto marked = [](const Tensor& z) { return where(z == z * 1.0, z, 7); };
    return Leaves{marked(minimum(x, y)),
                  marked(maximum(x, y)),
                  x < y,
                  x <= y,
                  x != y,
                  astype(y, DType::int32),
                  astype(y, DType::int64),
                  marked(floor(y)),
                  isfinite(y),
                  astype(y, DType::boolean),
                  marked(max(y))};
  });
  for (const auto& target : targets()) CHECK((model.compiled({}, target) == model.interpreted()));
}

TEST_CASE("integer remainders follow the divisor's sign and never trap") {
  constexpr std::int64_t least = std::numeric_limits<std::int64_t>::min();
  const Array a({6}, std::vector<std::int64_t>{7, -7, 7, -7, 5, least});
  const Array b({6}, std::vector<std::int64_t>{3, 3, -3, -3, 0, -1});
  const auto remainder = [](const Tensor& x, const Tensor& y) { return x % y; };
  CHECK(elements(compile(remainder)(a, b)) == std::vector<double>{1, 2, -2, -1, 0, 0});
  CHECK(elements(remainder(a, b)) == std::vector<double>{1, 2, -2, -1, 0, 0});
}

TEST_CASE("complex division neither overflows nor underflows on the way") {
  const auto divide = compile([](const Tensor& x, const Tensor& y) { return x / y; });
  for (const double size : {1e-300, 1e300}) {
    CHECK(relative_error(divide(std::complex(size, 2 * size), std::complex(3 * size, 4 * size)),
                         std::complex(0.44, 0.08)) < 1e-15);
  }
}

TEST_CASE("a long float32 sum keeps its accuracy and its bits on any number of threads") {
  const Recording model({full({3'000'001}, Tensor(0.1F))}, [](const Leaves& in) { return Leaves{sum(in[0])}; });
  const std::vector<Array> total = model.compiled({.threads = 1});
  CHECK(relative_error(total[0], 3'000'001 * static_cast<double>(0.1F)) < 2e-6);
  CHECK((model.compiled({.threads = 3}) == total));
}

}  // namespace
}  // namespace wholestep::testing
