#include <doctest/doctest.h>
#include <wholestep/ranks.h>
#include <wholestep/solve.h>

#include "tests/support/numbers.h"
#include "tests/support/thread_ranks.h"

namespace wholestep::testing {
namespace {

Array part_of(Tensor x, const ranks::Box& box) {
  for (int axis = 0; axis < x.ndim(); ++axis) x = slice(x, axis, box.start[axis], box.start[axis] + box.shape[axis]);
  return x.array();
}

Tensor scattered(const Sharding& sharding, const Tensor& x) {
  return ranks::scatter(sharding, x.shape(), part_of(x, ranks::own_box(sharding, x.shape())));
}

TEST_CASE("one process is a job of one rank, in which sharding does nothing") {
  const Sharding sharding{{5, 4}, {2, 2}, true};
  const Tensor x = random_array(DType::float64, {5, 4}, 1);
  CHECK(ranks::count() == 1);
  CHECK(ranks::parts_of(sharding) == Shape{1, 1});
  const Tensor y =
      compile([](const Tensor& f) { return roll(f, 1, 0); }, {.sharding = sharding})(scattered(sharding, x));
  CHECK((y.array() == roll(x, 1, 0).array()));
}

TEST_CASE("any box of a scattered tensor can be collected, by one rank or by all") {
  const Sharding sharding{{7, 5, 3}, {2, 2, 1}};
  for (const Shape& shape : {Shape{7, 5, 3}, {2, 7, 1, 3}, {6, 5}}) {
    const Tensor x = random_array(DType::complex64, shape, 1);
    on_ranks(4, [&] {
      const Tensor parts = scattered(sharding, x);
      CHECK(ranks::is_scattered(parts) == (shape.size() > 2));
      CHECK((ranks::collect(parts) == x.array()));
      ranks::Box box{Shape(shape.size()), shape};
      box.start[1] = 1;
      box.shape[1] = ranks::index();
      CHECK((ranks::collect(parts, box) == part_of(x, box)));
    });
  }
}

TEST_CASE("ranks that each make the multigrid cycle of their own planes get the bits of one that makes all") {
  const Shape shape{6, 12, 5};
  // Only the last plane is coupled along x, so the ranks find different stencils.
  const Tensor coupling = where(arange(5) > 3, 2 + sin(random_array(DType::float64, shape, 1)), 0);
  const Tensor b = random_array(DType::float64, shape, 2);
  const auto cycle_of_b = [&](const Sharding& sharding, const Tensor& along_x) {
    const auto a = [&](const Tensor& f) { return 9 * f - roll(f, 1, 1) - roll(f, -1, 1) - along_x * roll(f, 1, 0); };
    const MultigridOptions options{.independent = {2}, .coarsest_width = 4, .sharding = sharding};
    return compile(multigrid(a, shape, options).apply, {.sharding = sharding})(b).array();
  };
  const Array expected = cycle_of_b({}, coupling);
  for (const Shape& parts : {Shape{1, 1, 2}, Shape{2, 1, 1}}) {
    const Sharding sharding{shape, parts};
    on_ranks(2, [&] { CHECK((cycle_of_b(sharding, scattered(sharding, coupling)) == expected)); });
  }
}

TEST_CASE("ranks gather arrays of different shapes") {
  on_ranks(3, [] {
    const std::vector<Array> all = ranks::all_gather(arange(ranks::index()).array());
    for (int rank = 0; rank < 3; ++rank) CHECK((all.at(rank) == arange(rank).array()));
  });
}

TEST_CASE("a program takes scattered arguments and captures, and leaves only what is on the grid scattered") {
  const Sharding sharding{{9, 4}, {}, true};
  const Tensor x = random_array(DType::float64, {9, 4}, 1);
  const Tensor c = random_array(DType::float64, {9, 1}, 2);
  on_ranks(3, [&] {
    const Tensor captured = scattered(sharding, c);
    const auto model = [&](const Tensor& f) { return std::pair{f * roll(captured, 1, 0), max(f)}; };
    const auto [product, largest] = compile(model, {.sharding = sharding})(scattered(sharding, x));
    CHECK(ranks::own_part(product).shape() == Shape{3, 4});
    CHECK((ranks::collect(product) == (x * roll(c, 1, 0)).array()));
    CHECK(largest.item() == max(x).item());
  });
}

TEST_CASE("complex tensors are scattered as real ones are") {
  const Sharding sharding{{6, 4}, {1, 2}, true};
  const Tensor z = random_array(DType::complex128, {6, 4}, 1);
  const auto model = [](const Tensor& f) { return conj(roll(f, 1, 1)); };
  on_ranks(2, [&] {
    const Tensor result = compile(model, {.sharding = sharding})(scattered(sharding, z));
    CHECK(ranks::own_part(result).shape() == Shape{6, 2});
    CHECK((ranks::collect(result) == model(z).array()));
  });
}

TEST_CASE("a solve that fails is an error on every rank") {
  on_ranks(2, [] {
    const auto solve = [](const Tensor& b) {
      const auto matrix = [](const Tensor& f) { return 2.01 * f - roll(f, 1, 0) - roll(f, -1, 0); };
      return linear_solve(matrix, b, {.max_iterations = 2}).x;
    };
    const auto program = compile(solve, {.sharding = {{30}}});
    CHECK_THROWS_AS(std::ignore = program(random_array(DType::float64, {30}, 1)), SolveError);
  });
}

TEST_CASE("misuse of scattered tensors and sharded programs is named") {
  on_ranks(2, [] {
    const Sharding sharding{{4, 4}, {2, 1}};
    const Tensor x = scattered(sharding, ones({4, 4}));
    const auto twice = [](const Tensor& f) { return 2 * f; };
    const auto fails = [](const auto& action, const char* words) {
      CHECK(mentions(error_from([&] { action(); }), words));
    };
    fails([&] { return x + 1; }, "scattered over the ranks");
    fails([&] { return compile(twice)(x); }, "the program is not sharded so");
    fails([&] { return compile(twice, {.sharding = {{4, 4}, {1, 2}}})(x); }, "scattered in [2, 1] parts");
    fails([&] { compile(twice, {.sharding = sharding}).save("unused.wsx", {}, x); }, "cannot be exported");
    fails([&] { return ranks::scatter(sharding, {4, 4}, Array()); }, "holds [2, 4]");
    fails([&] { return ranks::collect(x, {{2, 0}, {3, 4}}); }, "is not inside");
    const auto differs = [](const Tensor& f) { return f + ranks::index(); };
    fails([&] { return compile(differs, {.sharding = sharding})(x); }, "not compiling the same program");
  });
}

}  // namespace
}  // namespace wholestep::testing
