#include <doctest/doctest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numbers>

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

/// A function beside the C library's, which works in extended precision.
struct Peer {
  std::string_view name;
  Tensor (*ours)(const Operand&);
  long double (*exact)(long double);
  /// In the last place. Zero is for functions whose results are exact, down to the sign of a zero.
  int units;
};

/// Infinite if only one is NaN or infinite, or if their signs differ.
double units_between(double actual, long double exact, DType dtype) {
  const bool single = dtype == DType::float32;
  const double nearest = single ? static_cast<float>(exact) : static_cast<double>(exact);
  if (std::isnan(nearest) || std::isnan(actual)) return std::isnan(nearest) == std::isnan(actual) ? 0 : infinity;
  if (std::signbit(actual) != std::signbit(nearest)) return infinity;
  if (actual == nearest) return 0;
  if (std::isinf(nearest)) return infinity;
  const int place = single ? std::max(std::ilogb(nearest), -126) - 23 : std::max(std::ilogb(nearest), -1022) - 52;
  return static_cast<double>(std::ldexp(std::abs(actual - exact), -place));
}

TEST_CASE("functions of one real number follow the C library over the whole range") {
  // Just short of overflow sinh and cosh are squares, which doubles their error.
  const std::vector<Peer> peers{
      {"expm1", expm1, expm1l, 2},     {"log1p", log1p, log1pl, 2},     {"log2", log2, log2l, 2},
      {"log10", log10, log10l, 2},     {"arcsin", arcsin, asinl, 2},    {"arccos", arccos, acosl, 2},
      {"arctan", arctan, atanl, 2},    {"sinh", sinh, sinhl, 3},        {"cosh", cosh, coshl, 3},
      {"arcsinh", arcsinh, asinhl, 2}, {"arccosh", arccosh, acoshl, 2}, {"arctanh", arctanh, atanhl, 2},
      {"erf", erf, erfl, 2},           {"erfc", erfc, erfcl, 4},        {"ceil", ceil, ceill, 0},
      {"trunc", trunc, truncl, 0},     {"round", round, nearbyintl, 0}};
  for (const DType dtype : {DType::float64, DType::float32}) {
    const bool single = dtype == DType::float32;
    const Tensor uniform = random_array(DType::float64, {500}, 7);
    const Tensor edges =
        vector_of({0,    1,    0.5,  1.5,   2.5,   0.5 - 0x1p-54, 0x1p23 - 0.5, 0x1p23 + 1, 0x1p52 - 0.5, 0x1p52 + 1,
                   88.7, 89.4, 89.5, 709.7, 710.4, 710.5,         3.4e38,       1.79e308,   infinity,     nan});
    const Tensor sizes = concatenate({edges, uniform, 30 * uniform, (single ? 88 : 709) + 2 * uniform,
                                      pow(2.0, single ? 138 * uniform - 11 : 1048 * uniform - 25)});
    const Tensor x = astype(concatenate({sizes, -sizes}), dtype);
    const Recording model(
        {x}, [&](const Leaves& in) { return ir::mapped(peers, [&](const Peer& peer) { return peer.ours(in[0]); }); });
    const std::vector<double> points = elements(x);
    for (const auto& target : targets()) {
      const std::vector<Array> results = model.compiled({}, target);
      for (std::size_t k = 0; k < peers.size(); ++k) {
        std::pair worst{0.0, 0.0};
        for (std::size_t i = 0; const double actual : elements(results[k])) {
          const double point = points[i++];
          worst = std::max(worst, {units_between(actual, peers[k].exact(point), dtype), point});
        }
        CHECK_MESSAGE(worst.first <= peers[k].units, peers[k].name, " of ", to_string(dtype), " ", worst.second);
      }
    }
  }
}

/// Checks compiled functions of two numbers on every target, and the interpreter, for every pair of some values.
template <class T, class Exact>
void check_pairs(const std::vector<T>& values, const detail::Body& functions, const Exact& exact) {
  const Tensor row = Array({std::ssize(values)}, values);
  std::vector<T> expected;
  for (const T a : values) {
    for (const T b : values) std::ranges::copy(exact(a, b), std::back_inserter(expected));
  }
  const auto marked = [](const Tensor& x) { return where(isnan(x), 77, x).array(); };
  const auto check = [&](const std::vector<Array>& results) {
    const Tensor actual = astype(reshape(stack({results.begin(), results.end()}, -1), {-1}), dtype_of<T>);
    CHECK((marked(actual) == marked(Array({std::ssize(expected)}, expected))));
  };
  const Recording model({expand_dims(row, 1), row}, functions);
  check(model.interpreted());
  for (const auto& target : targets()) check(model.compiled({}, target));
}

TEST_CASE_TEMPLATE("signs and neighbours are those of the C library", T, float, double) {
  using Limits = std::numeric_limits<T>;
  const auto functions = [](const Leaves& in) {
    const Tensor both = broadcast_to(in[0], {in[0].size(), in[0].size()});
    return Leaves{copysign(in[0], in[1]), nextafter(in[0], in[1]), signbit(both), isinf(both), sign(both)};
  };
  check_pairs<T>({0, -T{0}, 1, -2.5, Limits::denorm_min(), -Limits::min(), Limits::max(), Limits::infinity(),
                  -Limits::infinity(), Limits::quiet_NaN()},
                 functions, [](T a, T b) {
                   return std::array<T, 5>{std::copysign(a, b), std::nextafter(a, b), T(std::signbit(a)),
                                           T(std::isinf(a)), a > 0 || a < 0 ? std::copysign(T{1}, a) : a};
                 });
}

TEST_CASE_TEMPLATE("integer quotients and bits are exact, and never trap", T, std::int32_t, std::int64_t) {
  using Limits = std::numeric_limits<T>;
  const auto functions = [](const Leaves& in) {
    const Tensor& a = in[0];
    const Tensor& b = in[1];
    return Leaves{floor_divide(a, b), a & b, a | ~b, a ^ b, a << b, a >> b, (a < 0) ^ ~(b < 0), -7 >> b | (1 << a)};
  };
  const auto left = [](T a, T count) { return count < 0 || count > Limits::digits ? T{0} : T(a << count); };
  const auto right = [](T a, T count) { return count < 0 || count > Limits::digits ? -T(a < 0) : T(a >> count); };
  check_pairs<T>({0, 1, -1, 2, 7, -7, 31, 32, 63, 64, Limits::min(), Limits::max()}, functions, [&](T a, T b) {
    const long double quotient = b == 0 ? 0 : std::floor(static_cast<long double>(a) / b);
    return std::array<T, 8>{quotient > Limits::max() ? Limits::min() : T(quotient),
                            a & b,
                            a | ~b,
                            a ^ b,
                            left(a, b),
                            right(a, b),
                            (a < 0) == (b < 0),
                            right(-7, b) | left(1, a)};
  });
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

TEST_CASE("the functions in line are within 1.5 units in the last place, and tanh 2.5, at every magnitude") {
  using Exact = long double (*)(long double);
  const std::vector<Exact> exact{expl, sinl, cosl, tanhl, erfl, log1pl, [](long double x) { return hypotl(x, x / 2); }};
  const Tensor uniform = random_array(DType::float64, {10'000}, 5);
  const Tensor special = vector_of({0.0, -0.0, infinity, -infinity, nan, -1.0, 0x1p-1030, 0x1p-140, 1e-30, 1e30, 1e200,
                                    709.78, 709.79, -745.1, 88.72, -103.9});
  const Tensor wide = concatenate(
      {uniform, 8 * uniform, 800 * uniform, pow(2.0, 40 * uniform), arange(3000) * std::numbers::pi / 2, special});
  for (const DType dtype : {DType::float64, DType::float32}) {
    const bool single = dtype == DType::float32;
    const std::vector<double> x = elements(astype(wide, dtype));
    const Recording model({astype(wide, dtype)}, [](const Leaves& in) {
      return Leaves{exp(in[0]), sin(in[0]), cos(in[0]), tanh(in[0]), erf(in[0]), log1p(in[0]), hypot(in[0], in[0] / 2)};
    });
    const std::vector<Array> results = model.compiled();
    for (std::size_t f = 0; f < exact.size(); ++f) {
      const std::vector<double> actual = elements(results[f]);
      long double worst = 0;
      int wrong = 0;
      for (std::size_t i = 0; i < x.size(); ++i) {
        const long double y = exact[f](x[i]);
        const double rounded = single ? static_cast<float>(y) : static_cast<double>(y);
        if (std::isfinite(rounded) && y != 0) {
          const int last_place = single ? std::max(std::ilogb(y) - 23, -149) : std::max(std::ilogb(y) - 52, -1074);
          worst = std::max(worst, std::ldexp(std::abs(actual[i] - y), -last_place));
          wrong += std::isnan(actual[i]) ? 1 : 0;
        } else {
          wrong += (std::isnan(y) ? std::isnan(actual[i])
                                  : actual[i] == rounded && std::signbit(actual[i]) == std::signbit(y))
                       ? 0
                       : 1;
        }
      }
      CAPTURE(f);
      CHECK(worst <= (f == 3 ? 2.5 : 1.5));
      CHECK(wrong == 0);
    }
    CHECK(max(abs(slice(results[3], 0, 0, 40'000))).item() == 1);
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
  const Tensor values = vector_of(
      {nan, infinity, -infinity, 0.0, -0.0, 2.5, -2.5, 3e9, -1e19, -0.9, 1e15 + 0.5, -7.9, 3e15, 1e18, 5.5, -1e9});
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

TEST_CASE("a histogram of whole numbers is exact") {
  const auto histogram =
      compile([](const Tensor& x) { return segment_sum(x, floor_divide(arange(x.size()), 5), x.size() / 5); });
  for (const std::int64_t terms : {100, 10'000, 100'000}) {
    const Tensor weights = astype(floor_divide(arange(terms), 5) % 1000, DType::float64);
    CHECK(elements(histogram(weights)) == elements(5.0 * (arange(terms / 5) % 1000)));
  }
}

TEST_CASE("each segment of a long sum is as exact as its own terms allow, whatever their size") {
  constexpr int count = 12;
  constexpr int length = 3000;
  constexpr double infinity = std::numeric_limits<double>::infinity();
  for (const DType dtype : {DType::float32, DType::float64}) {
    const int reach = dtype == DType::float32 ? 120 : 1015;
    // The last segment has no terms, and the first only zeros.
    const std::array<int, count> exponents{-9999, -reach, -reach / 2, -20, 0, 1, 33, reach};
    Array terms = random_array(DType::float64, {length}, 1);
    const std::span values = terms.values<double>();
    for (int i = 0; i < length; ++i) values[i] = std::ldexp(values[i], exponents.at(i % (count - 1)));
    values[8] = values[8 + 11] = values[10] = infinity;
    values[9] = values[10 + 11] = -infinity;
    terms = terms.astype(dtype);
    const Array wide = terms.astype(DType::float64);
    std::array<long double, count> exact{};
    for (int i = 0; i < length; ++i) exact.at(i % (count - 1)) += wide.values<double>()[i];

    const auto sum = [](const Tensor& x) { return segment_sum(x, arange(length) % (count - 1), count); };
    const std::vector<double> sums = elements(compile(sum)(Tensor(terms)));
    for (int i = 0; i < 8; ++i) {
      CAPTURE(i);
      CHECK(std::abs(sums[i] - exact.at(i)) <= std::ldexp(dtype == DType::float32 ? 2e-5 : 4e-14, exponents.at(i)));
    }
    CHECK(sums[8] == infinity);
    CHECK(sums[9] == -infinity);
    CHECK(std::isnan(sums[10]));
    CHECK(sums[11] == 0);
  }
}

TEST_CASE("the two parts of a long complex segment sum are each exact to their own size") {
  const auto sum = [](const Tensor& x) {
    const Tensor sums = segment_sum(complex(x * 0x1p300, -x * 0x1p-300), arange(1000) % 2, 2);
    return concatenate({real(sums) * 0x1p-300, imag(sums) * 0x1p300});
  };
  const Tensor terms = astype(arange(1000), DType::float64);
  CHECK(elements(compile(sum)(terms)) == std::vector<double>{499 * 500, 500 * 500, -499 * 500, -500 * 500});
}

}  // namespace

}  // namespace wholestep::testing
