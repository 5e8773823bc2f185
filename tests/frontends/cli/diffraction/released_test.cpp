#include "frontends/workflows/diffraction/saved_work.h"
#include "tests/frontends/cli/diffraction/laboratory.h"

// The first release left these files, with the arguments that each test gives. They must never be made again.

namespace wholestep::testing {
namespace {

const Arguments in_float64 = few_rotations + Arguments{"--precision", "float64"};

void take_up(const Laboratory& laboratory, const std::string& name) {
  std::filesystem::create_directories(laboratory.output(""));
  std::filesystem::copy(WHOLESTEP_RELEASED "/format_1/" + name, laboratory.output(""));
}

void check_agreement(const bloch::NamedArrays& ours, const bloch::NamedArrays& expected) {
  REQUIRE(ours.size() == expected.size());
  for (const auto& [name, array] : expected) {
    INFO(name);
    CHECK((ours.at(name) == array || relative_error(ours.at(name), array.astype(DType::float64)) < 1e-9));
  }
}

TEST_CASE("a refinement in format 1 still resumes") {
  const Laboratory resumed;
  take_up(resumed, "refinement_state.npz");
  check_mentions(resumed.run("refine", in_float64 + adam_steps(4) + Arguments{"--resume"}).err, {"resuming after 2"});
  const Laboratory unbroken;
  unbroken.run("refine", in_float64 + adam_steps(4));
  check_agreement(io::read_npz(resumed.output("refined_parameters.npz")).arrays,
                  io::read_npz(unbroken.output("refined_parameters.npz")).arrays);
}

TEST_CASE("least squares in format 1 still resumes") {
  const Laboratory laboratory;
  take_up(laboratory, "least_squares/refinement_state.npz");
  const Arguments one_step = set({"blochwave.ignore_orientations=[1,3,5,7,9,11,13,15]", "refinement.steps=1"});
  check_mentions(laboratory.run("refine", one_step + Arguments{"--precision", "float64", "--resume"}).err,
                 {"resuming after 1"});
  // What that release reported.
  CHECK(laboratory.scores()["pooled"]["wr_all"].get<double>() == doctest::Approx(0.134726).epsilon(1e-6));
}

TEST_CASE("a refinement that began without its hydrogens, in a cell that lacked its symmetry, still resumes") {
  const Laboratory laboratory;
  laboratory.edit("disturbed.cif", "O1  O", "H1 H 0.1 0.05 0.4\nO1  O");
  laboratory.edit("quartz_synthetic.cif_pets", "4.916", "4.917");
  take_up(laboratory, "hydrogens/refinement_state.npz");
  const Arguments flags =
      in_float64 + adam_steps(3) + Arguments{"--resume"} +
      set({"preprocess.optimize_orientation=true", "preprocess.orientation.nelder_mead.max_iterations=3"});
  check_refusal(laboratory.attempt("refine", flags + set({"inputs.load_hydrogens=true"})),
                {"load_hydrogens is false there"});
  check_mentions(laboratory.run("refine", flags).err, {"resuming after 2"});
  // What that release reported after two steps.
  CHECK(laboratory.scores()["loss"][2].get<double>() == doctest::Approx(0.421337).epsilon(2e-3));
  CHECK(laboratory.refined().sites.size() == 2);
  CHECK(laboratory.refined().cell.lengths[0] == laboratory.refined().cell.lengths[1]);
}

TEST_CASE("preprocessing in format 1 still opens, and is what this build finds") {
  const Laboratory laboratory;
  take_up(laboratory, "preprocessing.npz");
  const std::filesystem::path file = laboratory.output("preprocessing.npz");
  const bloch::NamedArrays saved = workflows::diffraction::load_work(file).arrays;
  const Arguments search =
      set({"preprocess.optimize_thickness=true", "preprocess.thickness.n_steps=7", "inputs.load_hydrogens=false"});
  check_mentions(laboratory.run("preprocess", in_float64 + search).err, {"not used: the build is"});
  check_agreement(workflows::diffraction::load_work(file).arrays, saved);
}

}  // namespace
}  // namespace wholestep::testing
