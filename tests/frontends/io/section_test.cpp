#include <cmath>
#include <numbers>

#include "frontends/io/plot.h"
#include "tests/frontends/io/image.h"
#include "tests/frontends/io/support.h"

namespace wholestep::io {
namespace {

using namespace testing;

/// Two rings, from the radius 1 to 3 about (10, 0), stretched along x. Each has an upper and a lower cell.
Section two_rings(double stretch) {
  constexpr int nodes = 2 * 40 + 1;
  Section section{"rings", Array(DType::float64, {3, nodes}), Array(DType::float64, {3, nodes})};
  for (int ring = 0; ring < 3; ++ring) {
    for (int j = 0; j < nodes; ++j) {
      const double angle = 2 * std::numbers::pi * j / (nodes - 1);
      section.x.values<double>()[ring * nodes + j] = 10 + stretch * (1 + ring) * std::cos(angle);
      section.y.values<double>()[ring * nodes + j] = (1 + ring) * std::sin(angle);
    }
  }
  return section;
}

Array ring_values(const std::vector<double>& values) { return {{2, 2}, values}; }

Image drawn(const std::vector<Section>& sections, const std::vector<SectionField>& fields) {
  const ScratchFolder folder;
  write_section_plot(folder / "a.png", {"title", "R", "Z", sections, fields});
  return decode_png(folder / "a.png");
}

TEST_CASE("sections: curved cells have their true areas and places, on axes of one scale") {
  constexpr double stretch = 1.5;
  const Image image = drawn({two_rings(stretch)}, {{"n", {ring_values({0, 1, 1, 2})}}});
  const Patch inner_upper = image.patch(viridis_lowest);
  const Patch outer_lower = image.patch(viridis_highest);
  CHECK(1.0 * outer_lower.area / inner_upper.area == doctest::Approx(5.0 / 3).epsilon(0.03));

  // The centroid of half a ring is 4 (b^3 - a^3) / (3 pi (b^2 - a^2)) from its centre.
  const double pixels_per_unit = (outer_lower.y - inner_upper.y) / (4 / (3 * std::numbers::pi) * (7.0 / 3 + 19.0 / 5));
  const double area = stretch * 5 * std::numbers::pi / 2;
  CHECK(outer_lower.area / (pixels_per_unit * pixels_per_unit) == doctest::Approx(area).epsilon(0.03));
}

TEST_CASE("sections: a row shares its colours, and points lie in a row above the fields") {
  Section pierced = two_rings(1);
  pierced.points = {{"line", std::vector<double>(9, 12), std::vector<double>(9, 0)}};
  const Image image = drawn({pierced, two_rings(1)}, {{"n", {ring_values({0, 0, 0, 0}), ring_values({1, 1, 1, 1})}}});
  const Patch left = image.patch(viridis_lowest);
  CHECK(left.area == doctest::Approx(image.patch(viridis_highest).area).epsilon(0.01));
  CHECK(left.x < image.patch(viridis_highest).x - 400);
  CHECK(image.patch(curve_blue).x > left.x + 100);
  CHECK(image.patch(curve_blue).y < left.y - 400);
}

TEST_CASE("sections: values that do not fit the cells are refused") {
  CHECK_FAILS(drawn({two_rings(1)}, {{"n", {Array(DType::float64, {3, 2})}}}), InputError, "cannot plot 'n'");
  CHECK_FAILS(drawn({two_rings(1)}, {}), InputError, "nothing to draw");
}

}  // namespace
}  // namespace wholestep::io
