#include <doctest/doctest.h>
#include <wholestep/stencil.h>

#include "tests/derivatives/checks.h"

namespace wholestep::testing {
namespace {

using enum Boundary::Kind;

TEST_CASE("a ghost lies on the polynomial that its condition names") {
  const double h = 0.25;
  const Tensor centres = (arange(8) + 0.5) * h;
  const Tensor with_ghosts = (arange(10) - 0.5) * h;
  const auto check = [&](const auto& f, const Boundary& low, const Boundary& high) {
    const GridAxis along{0, h, low, high};
    const Tensor all = f(with_ghosts);
    const auto from = [&](int start, int count) { return slice(all, 0, start, start + count); };
    const auto [slope, mean, jump] = compile([&](const Tensor& x) {
      return std::tuple{centred_difference(x, along), face_mean(x, along), face_difference(x, along)};
    })(f(centres));
    CHECK(relative_error(slope, (from(2, 8) - from(0, 8)) / (2 * h)) < 1e-14);
    CHECK(relative_error(mean, (from(1, 9) + from(0, 9)) / 2) < 1e-14);
    CHECK(relative_error(jump, (from(1, 9) - from(0, 9)) / h) < 1e-14);
  };
  const auto cubic = [](const Tensor& x) { return 1 + x * (2 + x * (x - 3)); };
  check(cubic, {dirichlet, 1.0}, {neumann, 2.0});
  check(cubic, {neumann, -2.0}, {dirichlet, 1.0});
  check([](const Tensor& x) { return x * (x - 3); }, {Boundary::Kind::free}, {flux, 7.0});
}

TEST_CASE("periodic differences have the symbols of their formulas") {
  const double h = 2 * std::numbers::pi / 12;
  const Tensor x = arange(12) * h * ones({3, 1});
  const GridAxis along{-1, h};
  CHECK(relative_error(centred_difference(sin(x), along), cos(x) * std::sin(h) / h) < 1e-14);
  CHECK(relative_error(face_mean(sin(x), along), sin(x - h / 2) * std::cos(h / 2)) < 1e-14);
  CHECK(relative_error(flux_divergence(face_difference(sin(x), along), along),
                       sin(x) * (2 * std::cos(h) - 2) / (h * h)) < 1e-14);
}

TEST_CASE("the content changes by the flux through the walls") {
  const Tensor f = random_array(DType::float32, {7, 5}, 1);
  const Tensor inflow = random_array(DType::float64, {5}, 2);
  const GridAxis along{0, 0.5, {flux, inflow}, {flux, 3.0}};
  const Tensor rate = flux_divergence(face_difference(f, along), along);
  CHECK(rate.dtype() == DType::float32);
  CHECK(relative_error(0.5 * sum(rate, 0), 3 - inflow) < 1e-6);
}

TEST_CASE("a stencil is differentiable by its field, its spacing and its walls") {
  const Function f = [](const Leaves& in) {
    const GridAxis along{1, 2 + in[1], {dirichlet, in[2]}, {neumann, in[1]}};
    return Leaves{flux_divergence(face_mean(in[0], along) * face_difference(in[0], along), along)};
  };
  check_derivatives(f, random_like({zeros({4, 9}), zeros({}), zeros({4, 1})}, 1));
}

TEST_CASE("an axis that a stencil does not fit is refused") {
  const auto error_with = [](const GridAxis& along) {
    return error_from([&] { (void)face_mean(ones({2, 5}), along); });
  };
  CHECK(mentions(error_with({0, 1.0, {Boundary::Kind::free}, {Boundary::Kind::free}}), "needs 3 cells, not 2"));
  CHECK(mentions(error_with({1, 1.0, {Boundary::Kind::free}}), "only one end"));
  CHECK(mentions(error_with({1, ones({5})}), "must be a scalar"));
  CHECK(mentions(error_with({2}), "there is no axis 2"));
}

TEST_CASE("gathers and segment sums follow their indices, clipped on request") {
  const Tensor x = reshape(arange(6, DType::float64), {3, 2});
  const Tensor indices = Array({2, 2}, std::vector<std::int32_t>{2, -4, 9, 1});
  const auto [taken, along, sums] = compile([&] {
    return std::tuple{take(x, indices, 0, Indices::clip), take_along_axis(x, indices, 0, Indices::clip),
                      segment_sum(slice(x, 0, 1, 3), indices, 3, 0, Indices::clip)};
  })();
  CHECK(taken.shape() == Shape{2, 2, 2});
  CHECK(elements(taken) == std::vector<double>{4, 5, 0, 1, 4, 5, 2, 3});
  CHECK(elements(along) == std::vector<double>{4, 1, 4, 3});
  CHECK(elements(sums) == std::vector<double>{0, 3, 0, 5, 6, 0});
  CHECK(mentions(error_from([&] { (void)take(x, x); }), "the indices must be integers"));
  CHECK(mentions(error_from([&] { (void)segment_sum(x, indices, 10); }), "3 terms along axis 0, but 2 indices"));
}

TEST_CASE("a negative index counts from the end, and one out of range is an error") {
  using List = std::vector<double>;
  using Function = std::function<Tensor(const Tensor&)>;
  const Tensor x = vector_of({10, 20, 30});
  const auto pair_of = [](std::int32_t a, std::int32_t b) { return Tensor(Array({2}, std::vector{a, b})); };
  const auto first_of = [](const Tensor& pair) { return reshape(slice(pair, 0, 0, 1), {}); };
  const std::vector<std::pair<Function, List>> uses{
      {[&](const Tensor& i) { return take(x, i); }, {30, 10}},
      {[&](const Tensor& i) { return take_along_axis(x, i, 0); }, {30, 10}},
      {[&](const Tensor& i) { return segment_sum(vector_of({1, 2}), i, 3); }, {2, 0, 1}},
      {[&](const Tensor& i) { return grad([&](const Tensor& v) { return sum(square(take(v, i))); })(x); }, {20, 0, 60}},
      {[&](const Tensor& i) { return dynamic_slice(x, 0, first_of(i), 1); }, {30}},
      {[&](const Tensor& i) { return dynamic_update(x, 0, first_of(i), zeros({1})); }, {10, 20, 0}}};
  for (const auto& [use, expected] : uses) {
    const auto with_indices_known = [&](const Tensor& i) { return compile([&] { return use(i); })(); };
    for (const Function& way : {use, Function(compile(use)), Function(with_indices_known)}) {
      CHECK(elements(way(pair_of(-1, -3))) == expected);
      CHECK(mentions(error_from([&] { way(pair_of(3, 0)); }), "index 3 is out of range for an axis of 3"));
      CHECK_THROWS_AS(way(pair_of(-4, 0)), ModelError);
    }
  }
  CHECK_THROWS_AS(compile([&](const Tensor& i) { return dynamic_slice(x, 0, i, 2); })(2), ModelError);
}

TEST_CASE("indices that cannot be out of range are not checked, and those that just can are") {
  const Tensor x = vector_of({10, 20, 30});
  const auto is_checked = [&](const std::function<Tensor(const Tensor&)>& index) {
    return mentions(compile([&](const Tensor& i) { return take(x, index(i)); }).dump("graph", arange(4)), "verdict");
  };
  CHECK_FALSE(is_checked([](const Tensor& i) { return reshape(i % 2 + 1, {2, 2}); }));
  CHECK_FALSE(is_checked([](const Tensor& i) { return minimum(maximum(i, 0), 2); }));
  CHECK(is_checked([](const Tensor& i) { return i % 3 + 1; }));
  CHECK(is_checked([](const Tensor& i) { return i % -3; }));
  CHECK(is_checked([](const Tensor& i) { return minimum(i, 2); }));
}

TEST_CASE("under vmap, a case that has left its loop does not have its indices checked") {
  const Tensor x = vector_of({10, 20, 30});
  using Progress = std::pair<Tensor, Tensor>;
  const auto sum_from = [&](const Tensor& first) {
    const auto add = [&](const Progress& now) { return Progress{now.first + 1, now.second + take(x, now.first)}; };
    return while_loop([](const Progress& now) { return now.first < 3; }, add, Progress{first, 0.0}).second;
  };
  CHECK(elements(compile(vmap(sum_from))(arange(4))) == std::vector<double>{60, 50, 30, 0});
}

}  // namespace
}  // namespace wholestep::testing
