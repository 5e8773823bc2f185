#include <cmath>
#include <csignal>
#include <sstream>

#include "tests/frontends/cli/diffraction/laboratory.h"

namespace wholestep::testing {
namespace {

Arguments adam_for(std::int64_t steps) { return few_rotations + adam_steps(steps); }

/// From the table of intensities, by the definition.
double r_obs_of_table(const std::string& table) {
  std::istringstream lines(table.substr(table.find('\n') + 1));
  double differences = 0;
  double amplitudes = 0;
  for (std::string line; std::getline(lines, line);) {
    const auto row = nlohmann::json::parse("[" + line + "]").get<std::array<double, 7>>();
    if (row[4] <= 3 * row[5]) continue;
    differences += std::abs(std::sqrt(row[4]) - std::sqrt(row[6]));
    amplitudes += std::sqrt(row[4]);
  }
  return differences / amplitudes;
}

TEST_CASE("the quartz example recovers the published structure") {
  const Laboratory laboratory;
  const Outcome outcome = laboratory.run("refine", {"--profile"});
  const bloch::Structure published = io::read_structure(laboratory.input("quartz.cif")).structure;
  const bloch::Structure refined = laboratory.refined();
  for (int site = 0; site < 2; ++site) {
    for (int i = 0; i < 3; ++i)
      CHECK(std::abs(refined.sites[site].position[i] - published.sites[site].position[i]) < 1e-3);
    for (int i = 0; i < 6; ++i)
      CHECK(std::abs(refined.sites[site].u_aniso->at(i) - published.sites[site].u_aniso->at(i)) < 2e-3);
  }

  const nlohmann::json scores = laboratory.scores();
  CHECK(std::abs(scores["thicknesses"][0]["value"].get<double>() - 600) <
        4 * scores["thicknesses"][0]["uncertainty"].get<double>());
  CHECK(scores["pooled"]["goodness_of_fit"].get<double>() == doctest::Approx(1).epsilon(0.1));
  CHECK(scores["start"]["pooled"]["r_obs"].get<double>() > 3 * scores["pooled"]["r_obs"].get<double>());
  CHECK(scores["pooled"]["r_obs"].get<double>() ==
        doctest::Approx(r_obs_of_table(read_text(laboratory.output("refined_intensities.csv")))).epsilon(1e-6));
  CHECK(scores["seconds_per_epoch"] > 0);
  for (const char* key : {"index", "wr2", "robs", "scored", "thickness"})
    CHECK(scores["rotations"][15][key].is_number());

  check_mentions(outcome.out, {"R_obs", "wR2", "structure factors", "solves", "gradient", "update"});
  check_mentions(read_text(laboratory.output("refinement_report.txt")),
                 {"SYNTHETIC", "Best step", "Pooled", "Plain means", "blochwave.g_max: 2"});
  check_mentions(read_text(laboratory.output("refined_structure.cif")), {"SYNTHETIC", ") Uani"});
  CHECK_FALSE(io::read_npz(laboratory.output("refined_parameters.npz")).arrays.empty());
  for (const char* name : {"refined_intensities.png", "loss.png", "thickness.png"}) {
    CHECK(read_text(laboratory.output(name)).starts_with("\x89PNG"));
  }
}

TEST_CASE("a U that turns negative is in every output, and the refined structure can start another refinement") {
  const Laboratory laboratory;
  // An atom that is short of electrons can only match the data by moving less than not at all.
  laboratory.edit("quartz.cif", "O1  O ", "O1 He ");
  laboratory.run("refine",
                 few_rotations + set({"inputs.structure=quartz.cif", "inputs.isotropic_displacements_only=true",
                                      "refinement.trainable.positions=none", "preprocess.optimize_thickness=true",
                                      "preprocess.thickness={min_thickness: 500, max_thickness: 700, n_steps: 7}"}));
  for (const char* name : {"refined_structure.cif", "refinement_report.txt", "scores.json"}) {
    check_mentions(read_text(laboratory.output(name)), {"the refined U of O1 is not positive definite"});
  }
  const nlohmann::json scores = laboratory.scores();
  CHECK(scores["start"]["pooled"]["wr_all"].get<double>() == doctest::Approx(scores["loss"][0].get<double>()));
  std::filesystem::copy(laboratory.output("refined_structure.cif"), laboratory.input(""));
  check_mentions(laboratory.run("validate", set({"inputs.structure=refined_structure.cif"})).err,
                 {"refined_structure.cif:", "O1 0.01: these atoms start from"});
}

TEST_CASE("a refinement that is interrupted or killed resumes to the same result") {
  const Laboratory laboratory;
  Process first = laboratory.start("refine", adam_for(1'000'000));
  first.wait_until([&] { return laboratory.steps_saved() > 0; });
  check_refusal(laboratory.attempt("infer"), {"another run is writing"});
  const Outcome interrupted = first.stop_with(SIGINT);
  CHECK(interrupted.status == 130);
  check_mentions(interrupted.err, {"interrupted after", "--resume"});
  CHECK_FALSE(std::filesystem::exists(laboratory.output("scores.json")));

  // The same command goes on from there, unasked.
  Process second = laboratory.start("refine", adam_for(1'000'000));
  second.wait_until([&, before = laboratory.steps_saved()] { return laboratory.steps_saved() > before; });
  const Outcome killed = second.stop_with(SIGKILL);
  CHECK(killed.status == 128 + SIGKILL);
  check_mentions(killed.err, {"resuming after"});

  const Arguments whole = adam_for(laboratory.steps_saved() + 3);
  check_mentions(laboratory.run("refine", whole + Arguments{"--resume"}).err, {"resuming after"});
  const Laboratory unbroken;
  unbroken.run("refine", whole);
  CHECK(laboratory.scores()["loss"] == unbroken.scores()["loss"]);
  for (const char* name : {"refined_parameters.npz", "refined_structure.cif"}) {
    CHECK(read_text(laboratory.output(name)) == read_text(unbroken.output(name)));
  }
}

TEST_CASE("a state that is absent, damaged or of other inputs is not resumed") {
  const Laboratory laboratory;
  const auto resume = [&](const Arguments& flags) {
    return laboratory.attempt("refine", flags + Arguments{"--resume"});
  };
  check_refusal(resume(adam_for(2)), {"to resume from"});
  laboratory.run("refine", adam_for(2));
  check_refusal(resume(adam_for(1)), {"refinement.steps is 1", "has taken 2"});
  check_refusal(resume(adam_for(3) + set({"blochwave.g_max=1.9"})), {"blochwave.g_max is 2 there and 1.9 here"});
  check_refusal(resume(adam_for(3) + set({"inputs.structure=quartz.cif"})), {"the checksum of the structure"});

  const std::filesystem::path state = laboratory.output("refinement_state.npz");
  io::Npz content = io::read_npz(state);
  content.arrays.at("thicknesses").values<double>()[0] += 1;
  io::write_npz(state, content);
  check_refusal(resume(adam_for(3)), {"refinement_state.npz is damaged"});
}

TEST_CASE("no command replaces the results of another crystal, another attempt or another command") {
  const Laboratory laboratory;
  const auto scores_in = [&](const std::string& name) { return read_text(laboratory.output(name)); };
  laboratory.run("infer", few_rotations);
  const std::string inferred = scores_in("scores.json");
  laboratory.run("refine", adam_for(2));
  CHECK(scores_in("starting_scores.json") == inferred);
  laboratory.run("refine", adam_for(2));
  const std::string refined = scores_in("scores.json");
  check_mentions(laboratory.run("infer", few_rotations).err, {"starting_scores.json"});
  CHECK(scores_in("scores.json") == refined);
  CHECK_FALSE(std::filesystem::exists(laboratory.output("earlier_1")));

  laboratory.run("refine", adam_for(1));
  CHECK(scores_in("earlier_1/scores.json") == refined);
  CHECK(std::filesystem::exists(laboratory.output("earlier_1/refinement_state.npz")));

  const std::string structure = scores_in("refined_structure.cif");
  laboratory.edit("quartz_synthetic.cif_pets", "mosaicity: 0.000", "mosaicity: 0.001");
  // As if the refinement had been stopped.
  std::filesystem::remove(laboratory.output("scores.json"));
  for (const char* command : {"refine", "infer"}) {
    check_refusal(laboratory.attempt(command, adam_for(1)), {"another crystal", "--overwrite"});
  }
  CHECK(scores_in("refined_structure.cif") == structure);
  laboratory.run("refine", adam_for(1) + Arguments{"--overwrite"});
}

}  // namespace
}  // namespace wholestep::testing
