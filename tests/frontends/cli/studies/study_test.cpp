#include <csignal>

#include "tests/frontends/cli/workspace.h"

// What grad, fit and uq have in common: how they share a folder, and how they stop.

namespace wholestep::testing {
namespace {

const std::string study_deck = std::string(small_deck) + R"toml(
[fit]
iterations = 2
free.kappa = {}
target.energy = 0.2
[uq]
of = ["energy"]
samples = 4
sigma.kappa = 0.1
)toml";

const Arguments question{"--of", "energy", "--wrt", "kappa"};
const std::map<std::string, Arguments> studies{{"grad", question}, {"fit", {}}, {"uq", {}}};
const Arguments other_case = set({"parameters.alpha=2"});

TEST_CASE("runs and studies of one case follow one another in any order") {
  const Workspace workspace(study_deck);
  const Arguments profile{"--profile"};
  for (const auto& [name, flags] : studies) workspace.study(name, flags + profile);
  auto before = workspace.all_output();
  workspace.run();
  for (const std::string name : {"case_gradient.npz", "case_fit.json", "case_fit.npz", "case_uq.json"}) {
    CHECK((workspace.all_output().at(name) == before.at(name)));
  }

  before = workspace.all_output();
  for (const auto& [name, flags] : studies) workspace.study(name, flags);
  for (const std::string name : {"case_restart.npz", "case_history.nc", "case_final.npz"}) {
    CHECK((workspace.all_output().at(name) == before.at(name)));
  }
  CHECK_FALSE(exists(workspace.output("fit_trace.json")));
  workspace.run(steps(20) + Arguments{"--resume"});
}

TEST_CASE("a study does not replace the results of another case unless told to") {
  for (const auto& [name, flags] : studies) {
    const Workspace workspace(study_deck);
    workspace.study(name, flags);
    const auto before = workspace.all_output();
    check_refusal(workspace.try_study(name, flags + other_case), {"alpha is 1.0 there and 2.0 here", "--overwrite"});
    CHECK((workspace.all_output() == before));
    workspace.study(name, flags + other_case + Arguments{"--overwrite"});
    workspace.study(name, flags + other_case);
  }
}

TEST_CASE("the summary of one case is safe from a run or a gradient of another") {
  const Workspace workspace(study_deck);
  workspace.run();
  const std::string restart = read_text(workspace.output("restart.npz"));
  check_refusal(workspace.try_study("grad", question + other_case), {"case_summary.json", "another case"});
  workspace.study("fit", other_case);
  workspace.study("grad", question + other_case + Arguments{"--overwrite"});
  CHECK((read_text(workspace.output("restart.npz")) == restart));

  check_refusal(workspace.try_run(), {"case_summary.json", "another case"});
  workspace.run({"--overwrite"});
  CHECK(exists(workspace.output("gradient.npz")));
  CHECK(exists(workspace.output("fit.npz")));
}

TEST_CASE("a study does not replace files of unknown origin") {
  for (const auto& [name, suffix] :
       {std::pair{"grad", "gradient.npz"}, {"grad", "summary.json"}, {"fit", "fit.npz"}, {"uq", "uq.json"}}) {
    const Workspace workspace(study_deck);
    create_directory(workspace.path("output"));
    write_text(workspace.output(suffix), "precious");
    check_refusal(workspace.try_study(name, studies.at(name)), {suffix, "--overwrite"});
    CHECK(read_text(workspace.output(suffix)) == "precious");
  }
}

TEST_CASE("an interrupt ends a study in the middle of a compiled call, and leaves the folder as it was") {
  for (const auto& [name, flags] : studies) {
    const Workspace workspace(study_deck);
    workspace.study(name, flags);
    const auto before = workspace.all_output();
    Process process = workspace.start_study(name, flags + endless + Arguments{"--overwrite"});
    process.wait_until([&] { return process.has_said("mode: "); });
    check_refusal(workspace.try_run(), {"another run is writing"});
    const Outcome outcome = process.stop_with(SIGINT);
    CHECK(outcome.status == 130);
    check_mentions(outcome.err, {"interrupted; nothing was written"});
    CHECK((workspace.all_output() == before));
  }
}

TEST_CASE("a quiet study prints nothing") {
  const Workspace workspace(study_deck);
  for (const auto& [name, flags] : studies) {
    const Outcome outcome = workspace.study(name, flags + set({"fit.goal=1"}) + Arguments{"--quiet"});
    CHECK(outcome.out + outcome.err == "");
  }
}

TEST_CASE("derivatives that chaos has blown up are not passed off as results") {
  const Workspace workspace(read_text(std::filesystem::path(WHOLESTEP_EXAMPLES) / "sensitivity.toml"));
  const auto gradient_of = [&](const std::string& objective, int count) {
    return workspace.try_study("grad", steps(count) + Arguments{"--of", objective, "--wrt", "kappa", "--overwrite"});
  };
  check_failure(gradient_of("flux", 10'000), {"chaotic", "mean nothing"});
  // The friction is zero, so it has no scale of its own.
  check_failure(workspace.try_study("grad", steps(6000) + Arguments{"--of", "average_flux", "--wrt", "mu"}),
                {"chaotic"});
  CHECK(workspace.all_output().empty());
  check_mentions(gradient_of("flux", 5000).err, {"warning", "this one trajectory"});
  check_mentions(read_text(workspace.output("summary.json")), {"\"chaotic\": true"});
  check_mentions(gradient_of("average_flux", 5500).out, {"+-", "from 17 runs"});
  CHECK(workspace.summary_text("/gradient/mode") == "ensemble");
  CHECK(gradient_of("average_flux", 2500).err.find("chaotic") == std::string::npos);

  check_mentions(workspace.study("uq", set({"time.steps=8000", "uq.samples=8"})).out, {"no linear estimate"});
  check_mentions(read_text(workspace.output("uq.json")), {"\"sigma_linear\": null"});
}

TEST_CASE("a number that moves a step function has no derivative to give") {
  const Workspace workspace(study_deck + "[edge]\nat = 2.0\nheight = 0.5\nside = { expr = 'x - 2*at' }\n");
  const Arguments step = set({"fields.density={function={expr='edge:height * H(edge:side) * H(edge:height)'}}"});
  const Arguments refusal{"at moves a step H() in fields.density.function"};
  check_refusal(workspace.try_study("grad", step + Arguments{"--of", "energy", "--wrt", "height,at"}), refusal);
  check_refusal(workspace.try_study("fit", step + set({"fit.free.at={}"})), refusal);
  workspace.study("grad", step + Arguments{"--of", "energy", "--wrt", "height"});
  workspace.study("uq", step + set({"uq.sigma.at=0.5"}));
  check_mentions(read_text(workspace.output("uq.json")), {"\"sigma_linear\": null"});
  CHECK(workspace.number("uq.json", "/energy/sigma_sampled") > 0);
}

}  // namespace
}  // namespace wholestep::testing
