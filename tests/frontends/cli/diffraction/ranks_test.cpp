#include <csignal>

#include "tests/frontends/cli/diffraction/laboratory.h"
#include "tests/frontends/cli/mpirun.h"

namespace wholestep::testing {
namespace {

/// Seven rotations of few beams and tilts, of which two are held out.
const Arguments small =
    set({"blochwave.ignore_orientations=[7,8,9,10,11,12,13,14,15]", "blochwave.g_max=1.6",
         "blochwave.rocking_curve_sampling=8", "refinement.split={train_test: true, val_frac: 0.3}"});

void check_same_files(const Laboratory& ours, const Laboratory& expected) {
  for (const auto& entry : std::filesystem::directory_iterator(expected.output(""))) {
    const std::string name = entry.path().filename();
    if (name != "scores.json") CHECK_MESSAGE((read_text(ours.output(name)) == read_text(entry.path())), name);
  }
  const auto untimed = [](nlohmann::json scores) {
    for (const char* key : {"seconds", "seconds_per_epoch", "epoch_seconds"}) scores.erase(key);
    return scores;
  };
  CHECK(untimed(ours.scores()) == untimed(expected.scores()));
}

// The state of Adam holds the gradient, so the files show every bit of it.
TEST_CASE("ranks: searches, losses and gradients of a refinement have the bits of serial ones") {
  if (lacks_mpi()) return;
  const Arguments flags =
      small + adam_steps(2) +
      set({"preprocess.optimize_thickness=true", "preprocess.thickness.n_steps=5",
           "preprocess.optimize_orientation=true", "preprocess.orientation.nelder_mead.max_iterations=3"});
  const Laboratory serial;
  serial.run("refine", flags);
  for (const int ranks : {2, 3, 4}) {
    CAPTURE(ranks);
    const Laboratory job(mpirun(ranks));
    job.run("refine", flags + Arguments{"--threads", ranks == 2 ? "2" : "1"});
    check_same_files(job, serial);
  }
}

TEST_CASE("ranks: least squares is the same with more ranks than rotations") {
  if (lacks_mpi()) return;
  const Arguments flags = few_rotations + set({"refinement.steps=1", "inputs.isotropic_displacements_only=true"});
  const Laboratory serial;
  serial.run("refine", flags);
  const Laboratory job(mpirun(4));
  check_mentions(job.run("refine", flags).err, {"3 rotations, on 4 ranks"});
  check_same_files(job, serial);
}

TEST_CASE("ranks: saved preprocessing is used only if all of them find it") {
  if (lacks_mpi()) return;
  const Arguments flags = small + set({"preprocess.optimize_thickness=true", "preprocess.thickness.n_steps=5"});
  Laboratory job(mpirun(2));
  job.run("preprocess", flags);
  check_mentions(job.run("infer", flags).err, {"using the preprocessing"});
  job.set_launcher(mpirun(2, R"([ $rank = 0 ] || set -- "$@" --output-dir elsewhere)"));
  check_mentions(job.run("infer", flags).err, {"preprocessed in"});
}

TEST_CASE("ranks: an interrupted refinement resumes on another number of them") {
  if (lacks_mpi()) return;
  Laboratory job(mpirun(2, "echo $$ > quartz/process$rank"));
  Process first = job.start("refine", small + adam_steps(1'000'000));
  first.wait_until([&] { return job.steps_saved() > 0; });
  REQUIRE(kill(std::stoi(read_text(job.input("process0"))), SIGINT) == 0);
  const Outcome interrupted = first.wait();
  CHECK(interrupted.status == 130);
  check_mentions(interrupted.err, {"interrupted after"});

  const Arguments whole = small + adam_steps(job.steps_saved() + 2);
  job.set_launcher(mpirun(3));
  check_mentions(job.run("refine", whole + Arguments{"--resume"}).err, {"resuming after"});
  const Laboratory unbroken;
  unbroken.run("refine", whole);
  check_same_files(job, unbroken);
}

}  // namespace
}  // namespace wholestep::testing
