#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "tests/support/graphs.h"
#include "tests/support/thread_ranks.h"

namespace wholestep::testing {
namespace {

using Line = std::vector<double>;

/// Whole numbers, of which many tie.
Tensor small_numbers(const Shape& shape, int seed) {
  return floor(9 * Tensor(random_array(DType::float64, shape, seed)));
}

Line line_of(const Tensor& matrix, int axis, std::int64_t which) { return elements(take(matrix, which, 1 - axis)); }

bool is_before(double a, double b) { return a < b || (std::isnan(b) && !std::isnan(a)); }

Line stable_order(const Line& keys, bool descending) {
  Line order(keys.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order,
                           [&](int i, int j) { return is_before(keys[descending ? j : i], keys[descending ? i : j]); });
  return order;
}

TEST_CASE("sorting is stable, with NaN last, at any length and along any axis") {
  const auto special = [](const Tensor& x) {
    return where(x == 7, NAN, where(abs(x) == 8, x * HUGE_VAL, where(x == 1, -0.0, x)));
  };
  const Leaves matrices{special(small_numbers({1, 5003}, 1)), special(small_numbers({17, 3}, 2)),
                        astype(special(small_numbers({64, 16}, 3)), DType::int32), small_numbers({5, 1}, 4) > 0};
  const auto sorted = compile([](const Leaves& all) {
    return ir::mapped(all, [](const Tensor& x) { return std::array{argsort(x, 0, true), argsort(x), sort(x)}; });
  })(matrices);
  for (std::size_t k = 0; k < matrices.size(); ++k) {
    CAPTURE(k);
    const Tensor& x = matrices[k];
    for (const int axis : {0, 1}) {
      for (std::int64_t i = 0; i < std::min<std::int64_t>(x.shape()[1 - axis], 20); ++i)
        CHECK(line_of(sorted[k][axis], axis, i) == stable_order(line_of(x, axis, i), axis == 0));
    }
    CHECK((sorted[k][2].array() == take_along_axis(x, sorted[k][1], 1).array()));
  }
}

TEST_CASE("the code of a sort does not grow with its length, and the indices that it gives need no check") {
  const auto graph_for = [](std::int64_t length) {
    const auto body = [](const Leaves& in) {
      const Tensor& x = in[0];
      return Leaves{take(x, argsort(x)), take(x, argmin(x)), take(pad(x, 0, 0, 1), searchsorted(x, x))};
    };
    return detail::record({{DType::float64, {length}}}, body, {}).graph;
  };
  for (const ir::Op op : {ir::Op::gather, ir::Op::select, ir::Op::scan})
    CHECK(count_ops(graph_for(100), op) == count_ops(graph_for(100'000'007), op));
  CHECK(count_ops(graph_for(100), ir::Op::verdict) == 0);
}

TEST_CASE("searchsorted finds either end of a run of equal entries") {
  const Line sought{-HUGE_VAL, -9, -0.5, 0, 3, 8, 20, NAN};
  for (const std::int64_t length : {0, 1, 64}) {
    Line keys = elements(small_numbers({length}, 5));
    if (length > 1) keys[0] = keys[1] = NAN;
    std::ranges::sort(keys, is_before);
    const auto [left, right] = compile([](const Tensor& a, const Tensor& v) {
      return std::pair{searchsorted(a, v), searchsorted(a, v, Side::right)};
    })(vector_of(keys), reshape(vector_of(sought), {2, 4}));
    for (std::size_t i = 0; i < sought.size(); ++i) {
      const auto [first, end] = std::ranges::equal_range(keys, sought[i], is_before);
      CHECK(elements(left)[i] == first - keys.begin());
      CHECK(elements(right)[i] == end - keys.begin());
    }
  }
}

TEST_CASE("the place of an extreme is the first, or that of the first NaN") {
  const Tensor x = reshape(vector_of({2, 5, 5, 2, HUGE_VAL, NAN, -HUGE_VAL, NAN}), {2, 4});
  const Leaves places = compile([](const Tensor& y) {
    return Leaves{argmin(y, 1), argmax(y, -1, true), argmax(y), argmin(y > 3, 0), argmax(y, {}, true)};
  })(x);
  CHECK(ir::mapped(places, elements) == std::vector<Line>{{0, 1}, {1, 1}, {5}, {0, 1, 1, 0}, {5}});
  CHECK(ir::mapped(places, std::mem_fn(&Tensor::shape)) == std::vector<Shape>{{2}, {2, 1}, {}, {4}, {1, 1}});
}

TEST_CASE("running totals, products, differences and variances are those of plain loops") {
  const Tensor x = small_numbers({7, 6}, 6) + 0.5;
  const auto totals = compile([](const Tensor& y) {
    const auto along = [&](int axis) {
      const Tensor turned = cumprod(std::complex(0.0, 1.0) * y, axis);
      return Leaves{cumsum(y, axis),     cumprod(y, axis),         diff(y, 1, axis),
                    prod(y, axis, true), stddev(y, axis, true, 1), real(turned) + 2 * imag(turned)};
    };
    return std::array{along(0), along(1)};
  })(x);
  for (const int axis : {0, 1}) {
    const Line line = line_of(x, axis, 2);
    const auto n = static_cast<double>(line.size());
    Line sums(line.size());
    Line products(line.size());
    Line steps(line.size());
    std::partial_sum(line.begin(), line.end(), sums.begin());
    std::partial_sum(line.begin(), line.end(), products.begin(), std::multiplies());
    std::adjacent_difference(line.begin(), line.end(), steps.begin());
    const double squares = std::inner_product(line.begin(), line.end(), line.begin(), 0.0);
    const auto result = [&](int k) { return line_of(totals[axis][k], axis, 2); };
    CHECK(result(0) == sums);
    CHECK(result(1) == products);
    CHECK(result(2) == ir::after(steps, 1));
    CHECK(result(3) == Line{products.back()});
    CHECK(relative_error(result(4)[0], std::sqrt((squares - sums.back() * sums.back() / n) / (n - 1))) < 1e-15);
    for (std::size_t i = 0; i < line.size(); ++i) CHECK(result(5)[i] == products[i] * std::array{2, -1, -2, 1}[i % 4]);
  }
  CHECK(elements(diff(square(arange(5)), 2)) == Line{2, 2, 2});
  CHECK(var(complex(arange(3), arange(3))).item() == 4.0 / 3);
  CHECK(elements(grad([](const Tensor& y) { return prod(y) + sum(cumprod(y)); })(vector_of({2, 0, 3}))) ==
        Line{1, 14, 0});
  const Tensor large = full({3}, Tensor((std::int64_t{1} << 60) + 1));
  CHECK((compile([](const Tensor& y) { return cumsum(y); })(large).array() == (large * (1 + arange(3))).array()));
}

TEST_CASE("scatters and segments take their terms in order") {
  const Tensor x = small_numbers({6, 5}, 7);
  const Tensor values = small_numbers({9, 5}, 8);
  const Tensor places = astype(values * values, DType::int32) % 7 - 2;
  const auto results = compile([](const Tensor& y, const Tensor& i, const Tensor& v) {
    const Leaves scattered = ir::mapped(std::array{Scatter::set, Scatter::add, Scatter::min, Scatter::max},
                                        [&](Scatter how) { return scatter_along_axis(y, i, v, 0, how); });
    return ir::joined(scattered, Leaves{segment_min(v, i, 6), segment_max(v, i, 6)});
  })(x, places, values);
  for (int column = 0; column < 5; ++column) {
    std::vector<Line> expected =
        ir::joined(std::vector(4, line_of(x, 0, column)), std::vector{Line(6, HUGE_VAL), Line(6, -HUGE_VAL)});
    for (int row = 0; const double value : line_of(values, 0, column)) {
      const auto i = ir::floor_mod(line_of(places, 0, column)[row++], 6);
      expected[0][i] = value;
      expected[1][i] += value;
      for (const int k : {2, 4}) expected[k][i] = std::min(expected[k][i], value);
      for (const int k : {3, 5}) expected[k][i] = std::max(expected[k][i], value);
    }
    CHECK(ir::mapped(results, [&](const Tensor& y) { return line_of(y, 0, column); }) == expected);
  }
}

TEST_CASE("a scatter checks or clips its indices, which may have any shape") {
  const Tensor x = zeros({2, 3}, DType::int64);
  CHECK(elements(scatter(x, reshape(arange(4), {2, 2}), arange(2) + 1, 1, Scatter::add, Indices::clip)) ==
        Line{1, 2, 3, 1, 2, 3});
  CHECK((scatter(x > 0, arange(2) * 0, true, 1, Scatter::add).array() == (x + arange(3) == 0).array()));
  const auto put = compile([](const Tensor& y, const Tensor& i) { return scatter(y, i, arange(3)); });
  CHECK(elements(put(x, -1)) == Line{0, 0, 0, 0, 1, 2});
  CHECK(error_from([&] { put(x, 2); }) ==
        error_from([&] { compile([](const Tensor& y, const Tensor& i) { return take(y, i); })(x, 2); }));
  CHECK_THROWS_AS(put(x, arange(3)), ModelError);
}

TEST_CASE("slices go backwards as Python's do, and axes flip and move") {
  CHECK(elements(slice(arange(6), 0, -1, -7, -2)) == Line{5, 3, 1});
  CHECK(elements(slice(arange(6), 0, 4, 0, -3)) == Line{4, 1});
  CHECK(slice(arange(0), 0, -1, -1, -1).shape() == Shape{0});
  CHECK(elements(flip(reshape(arange(4), {2, 2}), {0, -1})) == Line{3, 2, 1, 0});
  CHECK(moveaxis(zeros({2, 3, 4}), 0, -1).shape() == Shape{3, 4, 2});
}

/// A use of each family of functions, on a matrix.
Leaves of_every_family(const Tensor& x) {
  const Tensor places = astype(x > 0, DType::int64);
  const Tensor gram = einsum("ik,jk", {x, x}) + eye(x.shape()[0]);
  return {sort(x, 0),
          cumsum(x, 0),
          cumprod(x, 1),
          prod(x, 0),
          searchsorted(arange(3) - 1, x),
          scatter_along_axis(x, places, 2 * x, 0, Scatter::set, Indices::clip),
          scatter_along_axis(x, places, 2 * x, 1, Scatter::max, Indices::clip),
          convolve(x, ones({2, 3}), Convolution::wrap),
          idct(x, 2, 0),
          cho_solve(cholesky(gram), x),
          random::normal(random::key(1), x.shape())};
}

TEST_CASE("the composed functions take arrays with no elements, and with one") {
  for (const Shape& shape : {Shape{0, 3}, {3, 0}, {1, 1}}) {
    const Tensor x = full(shape, 2.0);
    const Leaves results = compile(of_every_family)(x);
    CHECK(elements(results[3]) == Line(shape[1], shape[0] == 0 ? 1 : 2));
    for (std::size_t k = 0; k < results.size(); ++k) CHECK(results[k].shape() == (k == 3 ? Shape{shape[1]} : shape));
    if (x.size() == 1)
      CHECK(relative_error(concatenate({results.begin() + 4, results.end() - 1}),
                           reshape(vector_of({3, 4, 4, 12, 1, 0.4}), {6, 1})) < 1e-15);
  }
}

TEST_CASE("the composed functions give the same bits on two ranks as on one") {
  const Tensor x = random_array(DType::float64, {20, 9}, 9);
  const auto bits_on = [&](const Sharding& sharding) {
    return ir::mapped(compile(of_every_family, {.sharding = sharding})(x), [](const Tensor& y) { return y.array(); });
  };
  const std::vector<Array> expected = bits_on({});
  on_ranks(2, [&] { CHECK((bits_on({x.shape(), {2, 1}}) == expected)); });
}

}  // namespace
}  // namespace wholestep::testing
