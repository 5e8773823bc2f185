#include <doctest/doctest.h>

#include <algorithm>
#include <numbers>
#include <set>

#include "frontends/bloch/algebra.h"
#include "frontends/bloch/comparison/view.h"
#include "frontends/bloch/goniometer.h"
#include "tests/frontends/bloch/inputs.h"
#include "tests/support/numbers.h"

namespace wholestep::testing {
namespace {

using namespace bloch;

/// By trying every triple in a box.
std::set<Miller> excited_at(const Rocking& rocking, const BlochwaveSettings& settings, const std::vector<int>& tilts) {
  constexpr int reach = 14;
  std::set<Miller> beams;
  for (int i = 0; i < 8 * reach * reach * reach; ++i) {
    const Miller h{i % (2 * reach) - reach, i / (2 * reach) % (2 * reach) - reach, i / (4 * reach * reach) - reach};
    for (const int tilt : tilts) {
      const Vector3 g = times(rocking.tilts[tilt], times(rocking.orientation, h));
      const double error = (2 * rocking.wavenumber * g[2] - dot(g, g)) / (2 * rocking.wavenumber);
      if (length(g) < settings.g_max && std::abs(error) < settings.sg_max) beams.insert(h);
    }
  }
  return beams;
}

View first_view(const Inputs& inputs) {
  const Experiment experiment = inputs.experiment();
  return make_view(experiment, experiment.nominal_alignments().front());
}

TEST_CASE("beam lists are those of a plain search, even in a very oblique cell") {
  Inputs inputs = small_inputs({{{7, 6, 8}, {55, 130, 100}}, {{}}, {{"C", 6, {}, 1, 0.01}}}, 1);
  for (const Coupling coupling : {Coupling::per_tilt, Coupling::segments}) {
    for (const Geometry geometry : {Geometry::continuous_rotation, Geometry::precession}) {
      for (const double alpha : {-61.0, 0.0, 33.0, 90.0}) {
        inputs.settings.blochwave.coupling_mode = coupling;
        inputs.measurements[0].geometry = geometry;
        inputs.measurements[0].frames[0].alpha = alpha;
        const Rocking rocking = first_view(inputs).rocking;
        int next = 0;
        for (const auto& [first, last, beams] : rocking.segments) {
          CHECK(first == std::exchange(next, last + 1));
          CHECK(std::ranges::equal(beams, excited_at(rocking, inputs.settings.blochwave, {first, last})));
        }
        CHECK(next == 16);
      }
    }
  }
}

TEST_CASE("fixed segments have the longer runs first, and the last takes the last tilt") {
  const auto ranges = [](int tilts, int segments) {
    Inputs inputs = small_inputs(quartz(), 1);
    inputs.settings.blochwave.union_adaptive = false;
    inputs.settings.blochwave.rocking_curve_sampling = tilts;
    inputs.settings.blochwave.fixed_n_segments = segments;
    std::vector<int> ends;
    for (const Segment& each : first_view(inputs).rocking.segments)
      ends.insert(ends.end(), {each.first_tilt, each.last_tilt});
    return ends;
  };
  CHECK(ranges(10, 3) == std::vector{0, 3, 4, 6, 7, 9});
  CHECK(ranges(5, 4) == std::vector{0, 1, 2, 2, 3, 4});
  CHECK(ranges(3, 12) == std::vector{0, 0, 1, 2});
  CHECK(ranges(1, 12) == std::vector{0, 0});
}

TEST_CASE("tilts turn about the axis that the frames turn about, whatever its azimuth") {
  for (const double azimuth : {230.391, -129.884}) {
    Measurement measurement = goniometry(quartz().cell, 2);
    measurement.axis_azimuth = azimuth;
    measurement.frames = {{.alpha = 20, .omega = azimuth - 0.001}, {.alpha = 21.5, .omega = azimuth - 0.001}};
    const Matrix3 tilted = times(tilts(measurement, 3).back(), orientation(measurement, measurement.frames[0]));
    const Matrix3 next = orientation(measurement, measurement.frames[1]);
    for (int row = 0; row < 3; ++row) CHECK(length(minus(tilted[row], next[row])) < 1e-6);
    const Vector3 beam = times(transposed(inverse(next)), zone_axis(measurement, measurement.frames[1]));
    CHECK(beam[2] == doctest::Approx(length(beam)));
  }
}

TEST_CASE("the listed reflections tell precession from rotation") {
  for (const Geometry geometry : {Geometry::continuous_rotation, Geometry::precession}) {
    Inputs inputs = small_inputs(quartz(), 8);
    inputs.measurements[0].geometry = geometry;
    inputs.observe();
    inputs.measurements[0].geometry = {};
    CHECK(evident_geometry(inputs.measurements[0]) == geometry);
  }
}

TEST_CASE("mosaicity weighs a tilt by the windows that hold it") {
  Measurement measurement = goniometry(quartz().cell, 1);
  const auto weights = [&](double mosaicity) {
    measurement.mosaicity = mosaicity;
    return mosaic_weights(measurement, 6);
  };
  CHECK(weights(0) == std::vector(6, 1.0));
  CHECK(weights(1.25) == std::vector{0.5, 1.0, 1.0, 1.0, 1.0, 0.5});
  CHECK(weights(2) == std::vector{0.25, 0.5, 0.75, 0.75, 0.5, 0.25});
  CHECK(mentions(error_from([&] { weights(3.5); }), "wider than a frame"));
}

TEST_CASE("the energy snaps to a usual one only if it is near") {
  CHECK(electron_of_wavelength(0.0251).energy == 200e3);
  CHECK(std::abs(electron_of_wavelength(0.0251).wavelength - 0.0250793) < 1e-7);
  CHECK(std::abs(electron_of_wavelength(0.033492).energy - 120e3) < 5);
}

TEST_CASE("the data's cell is used, with a warning at 2 % and an error at 6 %") {
  Inputs inputs = small_inputs(quartz(), 1);
  CHECK(inputs.warnings().empty());
  inputs.structure.cell.lengths[2] = 5.4 * 1.02;
  CHECK(mentions(inputs.warnings(), "by over 1 %: c is 5.508 against 5.4"));
  CHECK(inputs.experiment().structure().cell.lengths == quartz().cell.lengths);
  inputs.structure.cell.lengths[2] = 5.4 * 1.06;
  inputs.structure.cell.angles[0] = 96;
  CHECK(mentions(inputs.error(), "by over 5 %: c is 5.724 against 5.4, alpha is 96 against 90"));
}

TEST_CASE("the measured cell takes the constraints of the space group") {
  Inputs inputs = small_inputs(quartz(), 1);
  inputs.measurements[0] = goniometry({{4.91, 4.93, 5.41}, {90.2, 89.7, 120}}, 1);
  const Cell hexagonal = inputs.experiment().structure().cell;
  CHECK(hexagonal.lengths[0] == hexagonal.lengths[1]);
  CHECK(std::abs(hexagonal.lengths[0] - 4.92) < 1e-4);
  CHECK(hexagonal.lengths[2] == 5.41);
  CHECK(hexagonal.angles == Vector3{90, 90, 120});

  inputs = small_inputs(hydroxide(), 1);
  inputs.measurements[0] = goniometry({{4.61, 5.19, 4.9}, {90.2, 101.3, 89.9}}, 1);
  CHECK(inputs.experiment().structure().cell.lengths == Vector3{4.61, 5.19, 4.9});
  CHECK(inputs.experiment().structure().cell.angles == Vector3{90, 101.3, 90});
}

TEST_CASE("rotations run on through the data files, and files of one energy share a potential") {
  Inputs inputs = small_inputs(quartz(), 2);
  inputs.measurements.push_back(goniometry(quartz().cell, 2, "second"));
  inputs.measurements.push_back(goniometry(quartz().cell, 1, "third"));
  inputs.measurements[1].wavelength = 0.01969;
  inputs.settings.blochwave.ignore_orientations = {0, 2};
  inputs.settings.sample.mean_thickness_by_dataset = {{"made up", 100}, {"second", 200}, {"third", 300}};
  const Experiment experiment = inputs.experiment();
  std::vector<std::tuple<int, double, int>> found;
  for (const Alignment& alignment : experiment.nominal_alignments()) {
    found.emplace_back(alignment.rotation, alignment.thicknesses.at(0), make_view(experiment, alignment).potential);
  }
  CHECK(found == std::vector<std::tuple<int, double, int>>{{1, 100, 0}, {3, 200, 1}, {4, 300, 0}});
}

TEST_CASE("settings and data that cannot be used are refused, with the cause") {
  const auto refuses = [](std::string_view cause, const auto& change) {
    Inputs inputs = small_inputs(quartz(), 2);
    change(inputs.settings, inputs.measurements[0]);
    CHECK_MESSAGE(mentions(inputs.error(), cause), inputs.error());
  };
  refuses("blochwave.g_max must be positive", [](auto& s, auto&) { s.blochwave.g_max = NAN; });
  refuses("225 is too large", [](auto& s, auto&) { s.blochwave.g_max = 225; });
  refuses("rotations run from 0 to 1", [](auto& s, auto&) { s.blochwave.ignore_orientations = {2}; });
  refuses("leaves no rotation", [](auto& s, auto&) { s.blochwave.ignore_orientations = {0, 1}; });
  refuses("gives no mosaicity", [](auto& s, auto&) { s.blochwave.mosaicity = true; });
  refuses("does not name made up", [](auto& s, auto&) { s.sample.mean_thickness_by_dataset["other"] = 1; });
  refuses("with absorption",
          [](auto& s, auto&) { s.blochwave = {.solver = Method::eigenvectors, .absorption = true}; });
  refuses("UB is not that of the cell", [](auto&, auto& m) { m.ub = identity3; });
  refuses("not that of fast electrons", [](auto&, auto& m) { m.wavelength = 1.54; });
  refuses("precession angle", [](auto&, auto& m) { m.half_range = 0; });
}

}  // namespace
}  // namespace wholestep::testing
