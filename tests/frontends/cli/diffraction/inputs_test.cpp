#include <fmt/core.h>

#include <algorithm>

#include "frontends/io/crystal/synthetic_data.h"
#include "tests/frontends/cli/diffraction/laboratory.h"

namespace wholestep::testing {
namespace {

constexpr const char* data_name = "quartz_synthetic.cif_pets";

template <class Change>
void change_data(const Laboratory& laboratory, Change change) {
  bloch::Measurement data = io::read_data(laboratory.input(data_name)).measurement;
  change(data);
  write_text(laboratory.input(data_name), io::synthetic_data(data, "changed"));
}

TEST_CASE("validate opens the data, says what it found, and writes nothing") {
  const Laboratory laboratory;
  const Outcome outcome = laboratory.run("validate");
  check_mentions(outcome.out, {"disturbed.cif, block quartz", "2 sites (2 anisotropic)", "9 atoms in the cell",
                               "(SYNTHETIC)", "16 rotations with alpha from -45 to 45", "200 keV", "is valid"});
  CHECK(outcome.err == "");
  CHECK(laboratory.run("validate", {"--quiet"}).out == "");
  CHECK_FALSE(std::filesystem::exists(laboratory.output("")));

  laboratory.edit(data_name, "rotation axis position", "axis");
  check_refusal(laboratory.attempt("validate"), {"quartz_synthetic.cif_pets:", "rotation axis position"});
}

TEST_CASE("settings that are at odds with the data are refused where they stand") {
  const Laboratory laboratory;
  check_refusal(laboratory.attempt("validate", set({"blochwave.dsg=0.9"})), {"no listed reflection can be scored"});
  check_refusal(laboratory.attempt("refine", {"--device", "cuda"}), {"cannot compute on cuda"});
  check_refusal(laboratory.attempt("converge", {"--rotations", "16"}), {"from 0 to 15"});
  laboratory.edit("experiment.yaml", "  g_max", "  ignore_orientations: [16]\n  g_max");
  check_refusal(laboratory.attempt("infer"), {"experiment.yaml:13: blochwave.ignore_orientations holds 16"});
}

TEST_CASE("X2: a choice among blocks is never silent") {
  const Laboratory laboratory;
  laboratory.edit("quartz.cif", "data_quartz", "data_published");
  write_text(laboratory.input("disturbed.cif"),
             read_text(laboratory.input("disturbed.cif")) + read_text(laboratory.input("quartz.cif")));
  check_mentions(laboratory.run("validate", {"--quiet"}).err, {"warning", "quartz, is used", "or published"});
  check_mentions(laboratory.run("validate", set({"inputs.structure_block=published"})).out, {"block published"});
}

TEST_CASE("X7: an atom that is listed again at an equivalent place counts once") {
  const Laboratory laboratory;
  laboratory.edit("disturbed.cif", "O1  O", "O1 O 0.1250 -0.2750 0.8700\nO1  O");
  const Outcome outcome = laboratory.run("validate");
  check_mentions(outcome.out, {"2 sites", "9 atoms in the cell"});
  check_mentions(outcome.err, {"warning: quartz/disturbed.cif:", "O1 repeats O1"});
}

TEST_CASE("X9: the data's cell is used, with a warning if it differs a little and an error if it differs much") {
  const Laboratory laboratory;
  laboratory.edit("disturbed.cif", "5.4054", "5.5135");
  const Outcome outcome = laboratory.run("validate");
  check_mentions(outcome.out, {"4.916 4.916 5.4054"});
  check_mentions(outcome.err, {"warning: quartz/disturbed.cif:6: ", "c is 5.5135 against 5.4054"});
  laboratory.edit("disturbed.cif", "5.5135", "5.7297");
  for (int axis = 0; axis < 2; ++axis) laboratory.edit("disturbed.cif", "4.916", "4.62");
  check_refusal(laboratory.attempt("validate"), {"disturbed.cif:6: ", "c is 5.7297", "b is 4.62 against 4.916"});
  laboratory.edit("disturbed.cif", "120", "110");
  check_refusal(laboratory.attempt("validate"), {"disturbed.cif:18: ", "does not fit the cell", "gamma is 110"});
}

TEST_CASE("several data files share one model, and each keeps its own thickness") {
  const Laboratory laboratory;
  std::filesystem::copy(laboratory.input(data_name), laboratory.input("more.cif_pets"));
  const Arguments both = set({"inputs.exp_data=[quartz_synthetic.cif_pets, more.cif_pets]", "inputs.multi_dataset=true",
                              "sample.mean_thickness_by_dataset={quartz_synthetic.cif_pets: 500, more.cif_pets: 700}"});
  laboratory.run("infer", both);
  CHECK(laboratory.scores()["rotations"][15]["thickness"] == 500);
  CHECK(laboratory.scores()["rotations"][16]["thickness"] == 700);
  laboratory.edit("more.cif_pets", "5.4054", "5.8");
  check_refusal(laboratory.attempt("validate", both), {"quartz/more.cif_pets:14: ", "c is 5.8 against 5.4054"});
}

TEST_CASE("X8, X10: the azimuth of the axis changes no score, and a frame with nothing usable has none") {
  const Laboratory laboratory;
  laboratory.run("infer", few_rotations);
  const nlohmann::json plain = laboratory.scores();
  change_data(laboratory, [](bloch::Measurement& data) {
    data.axis_azimuth = 230.391;
    for (bloch::Frame& frame : data.frames) frame.omega = 230.391;
    for (bloch::Observation& observation : data.frames[1].observations) observation.sigma = 0;
    data.frames[2].observations[0].intensity = -3;
  });
  const Outcome outcome = laboratory.run("infer", few_rotations);
  const nlohmann::json scores = laboratory.scores();
  CHECK(scores["rotations"][0] == plain["rotations"][0]);
  CHECK(scores["rotations"][1]["wr2"].is_null());
  CHECK(scores["rotations"][1]["scored"] == 0);
  CHECK(
      scores["mean"]["wr2"].get<double>() ==
      doctest::Approx((scores["rotations"][0]["wr2"].get<double>() + scores["rotations"][2]["wr2"].get<double>()) / 2));
  check_mentions(outcome.out, {"over 2 of 3 rotations", "with I > 3 sigma", "Fo = 0 where I < 0"});
  check_mentions(outcome.err, {"sigma"});
  CHECK(outcome.out.find("nan") == std::string::npos);
}

TEST_CASE("X6: an atom that is forced to be isotropic starts from U_eq, and is written with no ellipsoid") {
  const Laboratory laboratory;
  laboratory.edit("disturbed.cif", "O1  0.01 0.01 0.01 0.005", "O1 0.02 0.02 0.02 0");
  laboratory.run("refine", few_rotations + set({"inputs.isotropic_displacements_only=true", "refinement.steps=0",
                                                "refinement.optimizer.name=adam", "refinement.thickness_model=fixed"}));
  CHECK(laboratory.refined().sites.at(1).u_iso == 0.024444);
  CHECK(read_text(laboratory.output("refined_structure.cif")).find("_aniso_") == std::string::npos);
}

TEST_CASE("no result replaces an input, and a folder that cannot be written is refused at once") {
  const Laboratory laboratory;
  std::filesystem::copy(laboratory.input("quartz.cif"), laboratory.input("refined_structure.cif"));
  const Arguments in_place{"--output-dir", "quartz/."};
  check_refusal(laboratory.attempt("refine", in_place + set({"inputs.structure=refined_structure.cif"})),
                {"would replace the input", "refined_structure.cif"});
  check_refusal(laboratory.attempt("simulate", in_place), {"would replace the input", data_name});
  check_refusal(laboratory.attempt("infer", {"--output-dir", "quartz/quartz.cif/x"}), {"cannot write", "--output-dir"});
}

TEST_CASE("an experiment beyond a limit is refused cheaply") {
  const auto refused = [](const Laboratory& laboratory, const Arguments& flags, const std::string& phrase) {
    check_refusal(laboratory.start("validate", flags, tight_limits()).wait(), {phrase});
  };
  const auto with = [&](const char* file, const char* before, const std::string& addition, const std::string& phrase) {
    const Laboratory laboratory;
    laboratory.edit(file, before, addition + before);
    refused(laboratory, {}, phrase);
  };
  std::string laughs = "a: &a [x, x]\n";
  for (char c = 'a'; c < 'm'; ++c)
    laughs += fmt::format("{0}: &{0} [{1}]\n", char(c + 1), repeated(fmt::format("*{},", c), 9));
  for (const std::string& lines : {laughs, repeated("- ", 100'000),
                                   "a: &a " + repeated("x", 500'000) + "\nb: [" + repeated("*a,", 9000) + "]\n"}) {
    with("experiment.yaml", "name:", lines, "nested or repeated too much");
  }
  with("experiment.yaml", "name:", ",\n", "experiment.yaml:6: this is not valid YAML");
  with("experiment.yaml", "name:", repeated("\n", 1 << 20), "larger than such a file may be, which is 1 MiB");
  with("disturbed.cif", "x,y,z", repeated("x,y,z\n", 1995),
       "2001 symmetry operators are listed, and the limit is 2000");
  with("disturbed.cif", "O1  O", repeated("C C 0 0 0\n", 19'999), "20001 atoms are listed, and the limit is 20000");

  const Laboratory laboratory;
  refused(laboratory, set({"blochwave.rocking_curve_sampling=10001"}), "must be at most 10000");
  refused(laboratory, set({"blochwave.g_max=12", "blochwave.sg_max=1"}),
          "beams are excited at once, and the limit is 50000");
  check_refusal(laboratory.attempt("simulate", {"--frames", "10001"}), {"--frames", "10000"});
  std::filesystem::resize_file(laboratory.input(data_name), (256 << 20) + 1);
  refused(laboratory, {}, "larger than such a file may be, which is 256 MiB");
}

}  // namespace
}  // namespace wholestep::testing
