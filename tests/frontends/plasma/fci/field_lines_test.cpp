#include "frontends/plasma/fci/field_lines.h"

#include <doctest/doctest.h>

#include "frontends/plasma/fci/configurations.h"
#include "frontends/plasma/fci/parallel.h"
#include "tests/support/numbers.h"

namespace wholestep::testing {
namespace {

using namespace plasma::fci;

/// A box of height 1 whose field lines are x = x0 exp(growth z) and y = y0 + z / 4.
Geometry flaring_box(double growth) {
  return {.grid = Grid::of_cells({8, 5, 4}, 1, 2, 1, 4),
          .embedding = [](const Vector& point) { return point; },
          .field = [=](const Vector& point) { return FluxDensity{growth * point[0], 0.25, 1.0}; },
          .axisymmetric = true,
          .toroidal = false};
}

/// The length of such a line between two values of x.
Tensor flaring_length(double growth, const Tensor& from, const Tensor& to) {
  const double c = std::hypot(1, 0.25);
  const auto integral = [&](const Tensor& x) {
    const Tensor root = hypot(growth * x, c);
    return (root - c * log((c + root) / x)) / growth;
  };
  return abs(integral(to) - integral(from));
}

TEST_CASE("maps follow the exact field, and end on the wall where they cross it") {
  const double growth = 0.2;
  const Geometry geometry = flaring_box(growth);
  const auto [maps, masks, connections] = compile([&] {
    return std::tuple{field_line_maps(geometry), end_masks(geometry, {.wall = true}), connection_lengths(geometry, 2)};
  })();
  const auto [x, y, z] = geometry.grid.centres();
  const Shape plane{8, 5, 1};
  for (const int way : {0, 1}) {
    CAPTURE(way);
    const Tensor unhindered = x * std::exp(way == 0 ? growth : -growth);
    const Tensor end = minimum(maximum(unhindered, 1), 2);
    const Tensor dz = log(end / x) / growth;
    CHECK(relative_error(maps[way].end[0], broadcast_to(end, plane)) < 1e-8);
    CHECK(relative_error(maps[way].end[1], (y + dz / 4) % 1) < 1e-8);
    CHECK(relative_error(maps[way].end[2], broadcast_to((z + dz) % 4, geometry.grid.shape())) < 1e-8);
    CHECK(relative_error(maps[way].length, broadcast_to(flaring_length(growth, x, end), plane)) < 1e-8);
    CHECK(any(maps[way].hits_wall).item<bool>());
    CHECK(all(maps[way].hits_wall == (end != unhindered)).item<bool>());
  }
  // Only the last row is masked, and the inner wall is no target.
  CHECK(all(masks[0] == (x > 1.9)).item<bool>());
  CHECK(!any(masks[1]).item<bool>());
  CHECK(all(connections[0].open & !connections[1].open).item<bool>());
  CHECK(max(abs(connections[0].turns - log(2 / x) / growth / 4)).item() < 1.0 / 64);
  CHECK(min(connections[1].turns).item() == 2);
}

TEST_CASE("a Poincare section turns by the transform, and loses the lines that meet a wall") {
  const Tensor radius = vector_of({0.3, 0.9});
  const Punctures closed = compile([&] { return poincare(rotating_ellipse({4, 4, 4}), {radius, 0.1, 0.0}, 5); })();
  const Tensor angle = 0.1 + 0.9 * Grid::turn * reshape(1 + arange(5), {5, 1});
  CHECK(relative_error(closed.position[0], 3 + 1.35 * radius * cos(angle)) < 1e-12);
  CHECK(relative_error(closed.position[1], 0.65 * radius * sin(angle)) < 1e-12);
  CHECK(all(closed.inside).item<bool>());

  const Punctures open = compile([] { return poincare(flaring_box(0.05), {vector_of({1.1, 1.5}), 0.0, 0.0}, 3); })();
  CHECK(elements(open.inside) == std::vector<double>{1, 1, 1, 0, 0, 0});
}

TEST_CASE("the traced gradient interpolates cubics exactly, also next to a wall") {
  const double growth = 0.05;
  const Geometry geometry = flaring_box(growth);
  const Tensor x = geometry.grid.centres()[0];
  const Tensor slope = compile([&] {
    return parallel_derivatives(geometry, Parallel::traced).gradient(broadcast_to(pow(x, 3), geometry.grid.shape()));
  })();
  const Tensor ahead = x * std::exp(growth);
  const Tensor behind = x * std::exp(-growth);
  const Tensor a = flaring_length(growth, x, ahead);
  const Tensor b = flaring_length(growth, x, behind);
  const Tensor parabola =
      (b * b * (pow(ahead, 3) - pow(x, 3)) + a * a * (pow(x, 3) - pow(behind, 3))) / (a * b * (a + b));
  const Tensor cut_short = (pow(x, 3) - pow(behind, 3)) / (2 * b);
  CHECK(relative_error(slope, broadcast_to(where(ahead > 2, cut_short, parabola), slope.shape())) < 1e-8);
}

TEST_CASE("the traced divergence is minus the adjoint of the gradient, and nothing passes through a limiter") {
  const Geometry geometry = island_field({7, 10, 6}, {.resonances = {{2, 1, 0.11}}});
  const Tensor f = random_array(DType::float64, geometry.grid.shape(), 1);
  const Tensor h = random_array(DType::float64, geometry.grid.shape(), 2);
  const auto along = compile([&] { return parallel_derivatives(geometry, Parallel::traced, {.limiter = 0}); })();
  const auto apply = compile([&](const Tensor& u) { return std::pair{along.gradient(u), along.divergence(u)}; });
  const Tensor gradient = apply(f).first;
  const Tensor divergence = apply(h).second;
  CHECK(relative_error(sum(along.jacobian * h * gradient), -sum(along.jacobian * f * divergence)) < 1e-12);
  CHECK(abs(sum(along.jacobian * divergence)).item() < 1e-13 * sum(along.jacobian * abs(divergence)).item());

  const auto [felt_gradient, felt_divergence] = apply(where(arange(6) == 0, f, 0));
  CHECK(max(abs(slice(felt_gradient, 2, 1, 2))).item() > 0.01);
  CHECK(max(abs(slice(felt_gradient, 2, 5, 6))).item() == 0);
  CHECK(max(abs(slice(felt_divergence, 2, 5, 6))).item() == 0);
}

TEST_CASE("traced derivatives are differentiable by the field, where lines meet the wall too") {
  const Tensor f = random_array(DType::float64, {7, 10, 6}, 1);
  const auto both = compile(value_and_grad([&](const Tensor& amplitude) {
    const Geometry geometry = island_field({7, 10, 6}, {.resonances = {{2, 1, amplitude}}});
    return sum(square(parallel_derivatives(geometry, Parallel::traced).divergence(f))) +
           sum(field_line_maps(geometry)[0].length);
  }));
  const double h = 1e-6;
  CHECK(relative_error(both(0.11).second, (both(0.11 + h).first - both(0.11 - h).first) / (2 * h)) < 1e-6);
}

}  // namespace
}  // namespace wholestep::testing
