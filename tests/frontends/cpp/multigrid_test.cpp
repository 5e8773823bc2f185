#include <doctest/doctest.h>
#include <wholestep/solve.h>
#include <wholestep/stencil.h>

#include "tests/derivatives/checks.h"

namespace wholestep::testing {
namespace {

using enum Boundary::Kind;

/// Diffusion with a smooth conductivity and a drift along each axis, in a box with these walls and sides.
LinearMap transport(const Shape& shape, const std::vector<Boundary::Kind>& walls, const std::vector<double>& sides,
                    double drift = 0.3) {
  return [=](const Tensor& f) {
    Tensor total = zeros(shape);
    for (int axis = 0; axis < shape.size(); ++axis) {
      const GridAxis along{axis, sides[axis] / shape[axis], {walls[axis]}, {walls[axis]}};
      const Tensor slope = face_difference(f, along);
      const std::int64_t faces = slope.shape()[axis];
      const Tensor position =
          reshape(arange(faces), ir::with_extent(Shape(shape.size(), 1), axis, faces)) / shape[axis];
      total = total + flux_divergence((2 + sin(6.283 * position)) * slope + drift * face_mean(f, along), along);
    }
    return total;
  };
}

int iterations_with(const LinearMap& a, const Shape& shape, const MultigridOptions& cycle, SolveOptions options = {}) {
  options.preconditioner = multigrid(a, shape, cycle);
  Tensor exact = random_array(DType::float64, shape, 1);
  if (options.project) exact = options.project(exact);
  const Solution solution = compile([&] { return linear_solve(a, a(exact), options); })();
  CHECK(relative_error(solution.x, exact) < 1e-6);
  return static_cast<int>(solution.iterations.item());
}

TEST_CASE("multigrid takes as few iterations on a fine grid as on a coarse one") {
  for (const Shape& shape : {Shape{24, 21}, Shape{127, 130}}) {
    CHECK(iterations_with(transport(shape, {dirichlet, periodic}, {1, 1}), shape, {.coarsest_width = 6}) <= 12);
  }
}

TEST_CASE("lines cope with strong coupling, and weakly coupled planes are a batch") {
  const Shape shape{40, 48, 5};
  const LinearMap a = transport(shape, {dirichlet, periodic, periodic}, {0.2, 3, 30});
  CHECK(iterations_with(a, shape, {.independent = {-1}, .lines = 0, .coarsest_width = 6}) <= 9);
}

TEST_CASE("a grid that is narrow enough is solved exactly, and so is its transpose") {
  for (const auto first : {dirichlet, periodic}) {
    const Shape shape{first == periodic ? 25 : 23, 6, 3};
    const LinearMap stencil = transport(shape, {first, periodic, periodic}, {1, 1, 1e9});
    const LinearMap a = [&](const Tensor& f) { return stencil(f) - f; };
    const LinearMap inverse = multigrid(a, shape, {.independent = {2}, .precision = DType::float64}).apply;
    const Tensor x = random_array(DType::float64, shape, 1);
    const LinearMap round_trip = [&](const Tensor& f) { return inverse(a(f)); };
    CHECK(relative_error(compile(round_trip)(x), x) < 1e-8);
    CHECK(relative_error(compile([&] { return vjp(round_trip, x).second(x); })(), x) < 1e-8);
  }
}

TEST_CASE("multigrid serves a singular matrix, and conjugate gradients") {
  const Shape shape{33, 40};
  const SolveOptions options{.method = Krylov::conjugate_gradients,
                             .project = [](const Tensor& f) { return f - mean(f); }};
  CHECK(iterations_with(transport(shape, {flux, periodic}, {1, 1}, 0), shape, {}, options) <= 12);
}

TEST_CASE("the transpose of a cycle is its adjoint") {
  const Shape shape{12, 14};
  const LinearMap a = transport(shape, {dirichlet, periodic}, {1, 1});
  const Preconditioner cycle = multigrid(a, shape, {.lines = 0, .coarsest_width = 4, .precision = DType::float64});
  check_derivatives([&](const Leaves& in) { return Leaves{1e3 * cycle.apply(in[0])}; },
                    {random_array(DType::float64, shape, 1)});
}

TEST_CASE("multigrid refuses what is not a stencil") {
  const auto error_with = [](const LinearMap& a, const MultigridOptions& options = {}) {
    return error_from([&] { (void)multigrid(a, {20}, options); });
  };
  CHECK(
      mentions(error_with([](const Tensor& f) { return 3 * f + roll(f, 3, 0); }), "further away than the reach of 2"));
  CHECK(mentions(error_with([](const Tensor& f) { return f * f; }), "is not linear"));
  CHECK(mentions(error_with([](const Tensor& f) { return f / 0.0; }), "is not finite"));
  CHECK(mentions(error_with(std::identity(), {.independent = {0}}), "must not be independent"));
  CHECK(mentions(error_from([] { compile([] { return multigrid(std::identity(), {20}).apply(ones({20})); })(); }),
                 "outside the function that is compiled"));
}

}  // namespace
}  // namespace wholestep::testing
