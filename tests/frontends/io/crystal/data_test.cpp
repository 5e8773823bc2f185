#include "tests/frontends/io/crystal/samples.h"

namespace wholestep::testing {
namespace {

TEST_CASE("reflections go to the frame of their id, in the order of the file") {
  const io::DataFile file = SampleFolder().data(with(sample_data, "\n", "\r\n"));
  const bloch::Measurement& data = file.measurement;
  CHECK_FALSE(file.synthetic);
  CHECK(data.wavelength == 0.02508);
  CHECK(data.ub[2] == bloch::Vector3{0.03634, 0, 0.13932});
  CHECK(data.geometry == bloch::Geometry::continuous_rotation);
  CHECK(data.axis_azimuth == 230.391);
  CHECK(data.half_range == 0.9);
  CHECK(data.mosaicity == 0.08);
  CHECK(data.dstar_max == 1.4);
  REQUIRE(data.frames.size() == 2);
  CHECK(bloch::Vector3{data.frames[1].alpha, data.frames[1].beta, data.frames[1].omega} ==
        bloch::Vector3{-9, 0.02, 230.4});
  CHECK(data.frames[0].observations.at(0).intensity == -3);
  CHECK(data.frames[1].observations.at(1).index == bloch::Miller{0, 4, -1});
  CHECK(data.frames[1].observations.at(1).sigma == 5.79);
}

TEST_CASE("X3: the summary is found under either tag, and in its other spellings") {
  std::string text = with(sample_data, "_diffrn_measurement_details", "_diffrn_reflns_reduction_process");
  text = with(with(text, "rotation axis position:  230.391", "Tilt axis position: -129.884"), "1.400", "0.000");
  const bloch::Measurement data = SampleFolder().data(with(text, "continuous rotation", "precession")).measurement;
  CHECK(data.axis_azimuth == -129.884);
  CHECK(data.geometry == bloch::Geometry::precession);
  CHECK_FALSE(data.dstar_max);
}

TEST_CASE("X3: of a repeated tag the first counts, with a warning if they differ") {
  SampleFolder folder;
  CHECK(folder.data(sample_data + "_diffrn_radiation_wavelength 0.025080\n").measurement.wavelength == 0.02508);
  CHECK(folder.warnings() == "");
  CHECK(folder.data(sample_data + "_diffrn_radiation_wavelength 0.0197\n").measurement.wavelength == 0.02508);
  CHECK(folder.warned("data.cif_pets:45: _diffrn_radiation_wavelength is '0.0197', but line 8 has '0.02508'"));
}

TEST_CASE("the geometry may be spelt in any way, but two reflections cannot stand in for it") {
  SampleFolder folder;
  for (const char* spelling : {"continuous_rotation", "Continuous-Rotation", "continuous  rotation"}) {
    CHECK(folder.data(with(sample_data, "continuous rotation", spelling)).measurement.geometry ==
          bloch::Geometry::continuous_rotation);
  }
  CHECK_FAILS(folder.data(without(sample_data, "data collection", "dstarmax")), InputError,
              "data.cif_pets:19: the reflections do not show how the data were collected");
}

TEST_CASE("with no geometry line, the supplied data have the geometry that the line had") {
  SampleFolder folder;
  for (const std::string name : {"albite/pets2_albite", "glycine/pets2_glycine", "bench_borane/borane_synthetic",
                                 "bench_quartz/quartz_synthetic", "bench_quartz/quartz_precession_synthetic"}) {
    const auto path = shared_file("data/bloch/" + name + ".cif_pets");
    if (!path) return;
    CAPTURE(name);
    CHECK(folder.data(without(read_text(*path), "data collection", "dstarmax")).measurement.geometry ==
          io::read_data(*path).measurement.geometry);
  }
}

TEST_CASE("a reflection that is listed twice on a frame counts once, or is refused if its values differ") {
  SampleFolder folder;
  CHECK(folder.data(sample_data + "-1 2 0 318.370 16.67 3").measurement.frames[1].observations.size() == 2);
  CHECK(folder.warned("data.cif_pets:45: a reflection that is listed twice"));
  CHECK(folder.data(sample_data + "-1 2 0 300 16 7").measurement.frames[0].observations.size() == 2);
  CHECK_FAILS(folder.data(sample_data + "-1 2 0 300 16.67 3"), InputError,
              "data.cif_pets:45: reflection -1 2 0 of frame 3 is listed twice, with other values on line 42");
}

TEST_CASE("data that cannot be used are refused by line") {
  SampleFolder folder;
  const auto read_with = [&](std::string_view old_text, std::string_view new_text) {
    return folder.data(with(sample_data, old_text, new_text));
  };
  CHECK_FAILS(read_with("0.02508", "0.71073"), InputError, "data.cif_pets:8: _diffrn_radiation_wavelength");
  CHECK_FAILS(read_with("0.16129", "0"), InputError, "data.cif_pets:9: the matrix UB is singular");
  CHECK_FAILS(read_with("continuous rotation", "still"), InputError, "data.cif_pets:20: data collection geometry");
  CHECK_FAILS(read_with("rotation axis", "other"), InputError, "data.cif_pets:19: _diffrn_measurement_details has no");
  CHECK_FAILS(read_with("230.391", "east"), InputError, "data.cif_pets:23: rotation axis position is 'east'");
  CHECK_FAILS(read_with("0.900", "0.000"), InputError, "data.cif_pets:33: _diffrn_zone_axis_precession_angle");
  CHECK_FAILS(read_with("3 0.900", "3 0.950"), InputError, "must be the same in all rows, and line 33 has 0.9");
  CHECK_FAILS(read_with("3 0.900", "7 0.900"), InputError, "data.cif_pets:34: _diffrn_zone_axis_id is '7'");
  CHECK_FAILS(read_with("318.37", "******"), InputError, "data.cif_pets:42: _refln_intensity_meas is '******'");
  CHECK_FAILS(read_with("4.50  7", "4.50  8"), InputError, "data.cif_pets:43: _refln_zone_axis_id is '8'");
  CHECK_FAILS(read_with("2 -3", "2 -3.5"), InputError, "must be a whole number");
  CHECK_FAILS(read_with("5.79  3\n", "5."), InputError, "data.cif_pets:44: this row");
  CHECK_FAILS(folder.data(sample_structure), InputError, "no frames are listed");
}

}  // namespace
}  // namespace wholestep::testing
