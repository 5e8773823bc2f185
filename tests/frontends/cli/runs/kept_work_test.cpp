#include <fmt/core.h>
#include <wholestep/ops.h>

#include <csignal>

#include "tests/frontends/cli/workspace.h"

// No input is removed, no other results are replaced, and unfinished work is continued or kept.

namespace wholestep::testing {
namespace {

const Arguments overwrite{"--overwrite"};

const std::string study_deck = std::string(small_deck) + R"toml(
[fit]
method = "adam"
free.kappa = {}
target.energy = 0.2
[uq]
of = ["energy"]
samples = 8
sigma.kappa = 0.1
)toml";

/// Stops an endless run once it has got beyond a step.
void stop_beyond(std::int64_t step, const Workspace& workspace, const Arguments& flags, int signal) {
  Process process = workspace.start(flags);
  process.wait_until([&] { return workspace.restart_step() > step; });
  process.stop_with(signal);
}

TEST_CASE("a run that was stopped is continued by the same command, and started again only by --overwrite") {
  const Workspace workspace;
  stop_beyond(0, workspace, endless, SIGKILL);
  const std::int64_t reached = workspace.restart_step();
  Process repeat = workspace.start(endless);
  repeat.wait_until([&] { return workspace.restart_step() != reached; });
  CHECK(workspace.restart_step() > reached);
  check_mentions(repeat.stop_with(SIGINT).err, {fmt::format("continuing the unfinished run from step {};", reached)});

  const Arguments length = steps(workspace.restart_step() + 3);
  check_refusal(workspace.try_run(length), {"time.steps", "--overwrite"});
  workspace.run(length + resume);
  const Workspace unbroken;
  unbroken.run(length);
  check_same_results(workspace, unbroken);

  remove(workspace.output("final.npz"));
  workspace.run(length);
  CHECK(workspace.summary_number("/steps_taken") == 0);
  check_same_results(workspace, unbroken);
  workspace.run(steps(4) + overwrite);
  CHECK(workspace.summary_number("/steps_taken") == 4);
}

TEST_CASE("repeating a finished run replaces nothing until the repeat has finished too") {
  const Workspace workspace;
  const Arguments length = set({"time.steps=30000", "output.every=1000"});
  workspace.run(length);
  const auto before = workspace.all_output();
  // Its history outgrows this limit, which stops it at the same place every time.
  const rlim_t half = file_size(workspace.output("history.nc")) / 2;
  CHECK(workspace.start(length, {.limits = {{RLIMIT_FSIZE, half}}}).wait().status == 1);
  CHECK((workspace.all_output() == before));

  workspace.run(length);
  CHECK(workspace.summary_number("/steps_taken") == 30000);
  CHECK(workspace.all_output().size() == before.size());
  for (const std::string name : {"case_history.nc", "case_restart.npz"}) {
    CHECK((workspace.all_output().at(name) == before.at(name)));
  }
}

TEST_CASE("not even --overwrite replaces a file that the command reads") {
  const Workspace workspace(study_deck);
  workspace.run();
  workspace.study("fit", set({"fit.free={density={}}", "fit.iterations=1"}));
  const auto before = workspace.all_output();
  for (const std::string file : {"case_final.npz", "case_history.nc"}) {
    check_refusal(workspace.try_run(set({"fields.density={file='output/" + file + "'}"}) + overwrite),
                  {file, "the initial density"});
  }
  const Arguments from_fit = set({"fields.density={file='output/case_fit.npz'}"});
  check_refusal(workspace.try_study("fit", from_fit + overwrite), {"case_fit.npz", "the initial density"});
  check_refusal(workspace.try_study("fit", set({"fit.target.density={file='output/case_fit.npz'}"}) + overwrite),
                {"the target for density"});
  check_refusal(workspace.try_study("compile", from_fit + Arguments{"--export", "output/../output/case_fit.npz"}),
                {"the initial density"});
  CHECK((workspace.all_output() == before));
}

TEST_CASE("--resume refuses a history that is cut short, or is another run's") {
  const Workspace workspace;
  workspace.run(steps(6));
  const std::string at_6 = read_text(workspace.output("history.nc"));
  workspace.run(resume + steps(8));
  const std::string restart = read_text(workspace.output("restart.npz"));
  const std::string whole = read_text(workspace.output("history.nc"));
  const auto resume_with = [&](const std::string& history) {
    write_text(workspace.output("history.nc"), history);
    const Outcome outcome = workspace.try_run(resume);
    CHECK((read_text(workspace.output("history.nc")) == history));
    CHECK((read_text(workspace.output("restart.npz")) == restart));
    return outcome;
  };
  check_refusal(resume_with(at_6), {"cut short", "step 8"});
  check_refusal(resume_with(whole.substr(0, whole.size() - 100)), {"cut short"});

  const Workspace other;
  other.run(set({"fields.density.noise.seed=4"}));
  check_refusal(resume_with(read_text(other.output("history.nc"))), {"history of another run"});
  const Workspace branch;
  branch.run(steps(4));
  branch.run(resume + set({"parameters.mu=1"}));
  check_refusal(resume_with(read_text(branch.output("history.nc"))), {"history of another run"});
}

TEST_CASE("--resume refuses initial fields that the run did not begin with, but needs no file of them") {
  const Workspace workspace;
  workspace.run(steps(4));
  const auto before = workspace.all_output();
  check_refusal(workspace.try_run(resume + set({"fields.density.noise.seed=4"})), {"fields.density", "began with"});
  check_refusal(workspace.try_run(resume + set({"fields.vorticity.function=0"})), {"fields.vorticity", "began with"});
  CHECK((workspace.all_output() == before));
  remove(workspace.output("history.nc"));
  check_refusal(workspace.try_run(resume + set({"fields.density={function=0.5}"})), {"fields.density", "began with"});

  const Arguments start =
      set({"fields.density={file='n.npz'}", "fields.vorticity.function={expr='parameters:alpha*sin(x)'}"});
  io::write_npz(workspace.path("n.npz"), {.arrays = {{"density", ones({16, 8}).array()}}});
  workspace.run(start + steps(4) + overwrite);
  remove(workspace.path("n.npz"));
  workspace.run(start + resume + set({"parameters.alpha=2"}));
  CHECK(workspace.summary_number("/steps_taken") == 6);
}

TEST_CASE("a fit that is killed has saved its best point, and the same command goes on from there") {
  const Workspace workspace(study_deck);
  const Arguments slow = set({"fit.iterations=1e9", "fit.learning_rate=1e-7", "fit.tolerance=0"});
  const auto iterations = [&] {
    return exists(workspace.output("fit.npz")) ? workspace.number("fit.json", "/iterations") : 0;
  };
  Process first = workspace.start_study("fit", slow);
  first.wait_until([&] { return iterations() > 0; });
  first.stop_with(SIGKILL);
  CHECK(workspace.text("fit.json", "/stopped_because") == "running");
  const std::vector<double> earlier = workspace.numbers("fit.json", "/loss");

  Process second = workspace.start_study("fit", slow);
  second.wait_until([&] { return iterations() >= std::ssize(earlier) + 1; });
  check_mentions(second.stop_with(SIGINT).err, {"continuing from the best point"});
  std::vector<double> losses = workspace.numbers("fit.json", "/loss");
  CHECK(losses.back() < earlier.back());
  losses.resize(earlier.size());
  CHECK(losses == earlier);
}

TEST_CASE("a fit at its iteration limit says so even when quiet, and --resume takes it further") {
  const Workspace workspace(study_deck);
  const Arguments both = set({"blob.height=1", "fields.density={function={expr='blob:height*cos(y)'}}",
                              "fit.free={height={},density={}}", "fit.learning_rate=0.01"});
  check_refusal(workspace.try_study("fit", both + resume), {"no fit of this case"});
  check_mentions(workspace.study("fit", both + set({"fit.iterations=3"}) + Arguments{"--quiet"}).err,
                 {"warning", "iteration limit"});
  const double best = workspace.number("fit.json", "/best_loss");
  check_refusal(workspace.try_study("fit", both + resume + set({"fit.target.energy=3"})), {"no fit of this case"});

  workspace.study("fit", both + resume + set({"fit.iterations=3"}));
  CHECK(relative_error(workspace.number("fit.json", "/best_loss"), best) < 1e-10);
  workspace.study("fit", both + resume + set({"fit.iterations=5"}));
  CHECK(workspace.number("fit.json", "/iterations") == 5);
  CHECK(workspace.number("fit.json", "/best_loss") < best);
}

TEST_CASE("a study of uncertainty that is killed goes on from its samples, to the same result") {
  const Workspace workspace(study_deck);
  const Arguments many = set({"uq.samples=10000", "output.restart_seconds=1e-6"});
  Process first = workspace.start_study("uq", many);
  first.wait_until([&] { return exists(workspace.output("uq_samples.npz")); });
  first.stop_with(SIGKILL);
  const bool was_cut_short = !exists(workspace.output("uq.json"));
  CHECK((workspace.study("uq", many).err.find("continuing after") != std::string::npos) == was_cut_short);
  CHECK_FALSE(exists(workspace.output("uq_samples.npz")));

  const Workspace unbroken(study_deck);
  unbroken.study("uq", many);
  for (const char* entry : {"/energy/mean_sampled", "/energy/sigma_sampled"}) {
    CHECK(workspace.number("uq.json", entry) == unbroken.number("uq.json", entry));
  }
}

TEST_CASE("the answer to another question about a case is kept in a folder of its own") {
  struct Questions {
    std::string command;
    std::string file;
    Arguments first;
    Arguments second;
  };
  for (const auto& [command, file, first, second] :
       {Questions{"grad", "case_gradient.npz", {"--of", "energy", "--wrt", "kappa"}, {"--of", "energy", "--wrt", "nu"}},
        Questions{"fit", "case_fit.json", {}, set({"fit.target.energy=0.3"})},
        Questions{"uq", "case_uq.json", {}, set({"uq.seed=2"})}}) {
    const Workspace workspace(study_deck);
    workspace.study(command, first);
    workspace.study(command, first);
    CHECK_FALSE(exists(workspace.output("earlier_1")));
    const std::string answer = read_text(workspace.path("output/" + file));
    check_mentions(workspace.study(command, second).err, {"case_earlier_1"});
    CHECK((read_text(workspace.output("earlier_1") / file) == answer));
  }
}

}  // namespace
}  // namespace wholestep::testing
