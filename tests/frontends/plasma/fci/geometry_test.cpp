#include <doctest/doctest.h>

#include "frontends/plasma/fci/configurations.h"
#include "frontends/plasma/fci/laplacian.h"
#include "frontends/plasma/fci/two_field.h"
#include "tests/support/numbers.h"

namespace wholestep::testing {
namespace {

using namespace plasma::fci;

std::string verdict(const Geometry& geometry) {
  return error_from([&] { validate(geometry); });
}

TEST_CASE("the sheared torus has the metric of its embedding, stored for one plane") {
  const double alpha = 0.25;
  const double sigma = 0.6;
  const Geometry geometry = shifted_torus({7, 10, 6}, {.shear = sigma});
  const auto [x, y, z] = geometry.centres();
  const Metric metric = metric_at(geometry, {x, y, z});
  const Tensor angle = y + sigma * (x - 0.575);
  const Tensor g_xy = -alpha * x * sin(angle);
  const Tensor g_xx = 1 + 2 * alpha * cos(angle) + alpha * alpha;
  CHECK(metric.jacobian.shape() == Shape{7, 10, 1});
  CHECK(relative_error(metric.lower[0][0], g_xx + 2 * sigma * g_xy + square(sigma * x)) < 1e-14);
  CHECK(relative_error(metric.lower[0][1], g_xy + sigma * square(x)) < 1e-14);
  CHECK(relative_error(metric.jacobian, (3 + x * (alpha + cos(angle))) * x * (1 + alpha * cos(angle))) < 1e-14);
}

TEST_CASE("a Jacobian or a toroidal field that vanishes or changes sign is refused") {
  const Grid::Cells cells{6, 8, 4};
  const std::string folded = "Jacobian vanishes or changes sign";
  CHECK(verdict(slab(cells)) == "no error");
  CHECK(verdict(shifted_torus(cells, {.shear = 0.6})) == "no error");
  CHECK(verdict(rotating_ellipse(cells)) == "no error");
  CHECK(mentions(verdict(shifted_torus(cells, {.shift = 1.2})), folded));
  CHECK(mentions(verdict(rotating_ellipse(cells, {.elongation = 1.0})), folded));
  CHECK(mentions(verdict(rotating_ellipse(cells, {.major_radius = 1.0})), folded));
  CHECK(mentions(verdict(rotating_ellipse(cells, {.elongation = std::nan("")})), folded));
  // Only the wall touches the axis.
  CHECK(mentions(verdict(rotating_ellipse(cells, {.x_min = 0})), folded));
  CHECK(mentions(verdict(rotating_ellipse(cells, {.field_scale = 0.0})), "the toroidal field vanishes"));
}

TEST_CASE("a false claim of axisymmetry is refused") {
  Geometry geometry = rotating_ellipse({6, 8, 4});
  geometry.axisymmetric = true;
  CHECK(mentions(verdict(geometry), "is marked as axisymmetric, but"));
}

TEST_CASE("grids, walls and counts that make no sense are refused") {
  CHECK(error_from([] { (void)slab({3, 8, 4}); }) ==
        "a grid of [3, 8, 4] is too small for the stencils, which need at least 4 cells along x");
  CHECK(mentions(error_from([] { (void)shifted_torus({8, 8, 2}); }), "at least 3 cells along z"));
  CHECK(mentions(error_from([] { (void)rotating_ellipse({8, -1, 4}); }), "at least 4 cells along y"));
  CHECK(mentions(error_from([] { (void)rotating_ellipse({8, 8, 4}, {.x_min = 2}); }), "along x must be positive"));

  const Geometry box = slab({4, 4, 4});
  CHECK(mentions(error_from([&] { (void)TwoField{box.grid}.fold(slab({4, 4, 5})); }), "differs from its geometry's"));
  CHECK(mentions(error_from([&] { (void)field_line_maps(box, Scheme::corrected, 0); }), "at least 1 substep"));
  CHECK(mentions(error_from([&] { (void)perpendicular_laplacian(box)(zeros({4, 4, 4}), {Boundary{}, Boundary{}}); }),
                 "cannot be periodic"));
}

}  // namespace
}  // namespace wholestep::testing
