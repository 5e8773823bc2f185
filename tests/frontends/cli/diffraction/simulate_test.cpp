#include "tests/frontends/cli/diffraction/laboratory.h"

namespace wholestep::testing {
namespace {

const Arguments true_crystal = set({"inputs.structure=quartz.cif", "sample.thicknesses=600"});

bloch::Measurement simulated(const Laboratory& laboratory, const Arguments& flags) {
  laboratory.run("simulate", true_crystal + flags);
  const io::DataFile file = io::read_data(laboratory.output("quartz_synthetic.cif_pets"));
  CHECK(file.synthetic);
  return file.measurement;
}

TEST_CASE("the example's data are what its recipe makes, with new frames or with their own") {
  const Laboratory laboratory;
  const bloch::Measurement stored = io::read_data(laboratory.input("quartz_synthetic.cif_pets")).measurement;
  for (const Arguments& flags : {Arguments{"--frames", "16", "--step", "6"}, Arguments{}}) {
    const bloch::Measurement data = simulated(laboratory, flags);
    REQUIRE(data.frames.size() == stored.frames.size());
    const std::vector<bloch::Observation>& expected = stored.frames.back().observations;
    REQUIRE(data.frames.back().observations.size() == expected.size());
    for (std::size_t i = 0; i < expected.size(); ++i) {
      CHECK(std::abs(data.frames.back().observations[i].intensity - expected[i].intensity) < 0.1 * expected[i].sigma);
    }
  }
}

TEST_CASE("data are simulated with none at hand, and without noise they fit exactly") {
  const Laboratory laboratory;
  laboratory.edit("experiment.yaml", "  exp_data: quartz_synthetic.cif_pets\n", "");
  const bloch::Measurement data = simulated(
      laboratory, {"--frames", "2", "--precession", "1.5", "--voltage", "300", "--no-noise", "--peak-counts", "1e8"});
  CHECK(data.geometry == bloch::Geometry::precession);
  CHECK(data.half_range == 1.5);
  CHECK(data.wavelength == doctest::Approx(0.019687).epsilon(1e-6));
  CHECK(data.frames.at(1).alpha == 1);

  std::filesystem::copy(laboratory.output("quartz_synthetic.cif_pets"), laboratory.input("new.cif_pets"));
  laboratory.run("infer", true_crystal + set({"inputs.exp_data=new.cif_pets"}));
  CHECK(laboratory.scores()["pooled"]["wr_all"] < 1e-3);
}

TEST_CASE("simulate refuses a series that cannot be") {
  const Laboratory laboratory;
  check_refusal(laboratory.attempt("simulate", {"--frames", "0"}), {"--frames"});
  check_refusal(laboratory.attempt("simulate", {"--step", "nan"}), {"--step"});
  check_refusal(laboratory.attempt("simulate", {"--frames", "400"}), {"more than once"});
  check_refusal(laboratory.attempt("simulate", {"--voltage", "200", "--wavelength", "0.025"}), {"excludes"});
}

}  // namespace
}  // namespace wholestep::testing
