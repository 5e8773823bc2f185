#include <fmt/core.h>
#include <wholestep/ops.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <csignal>
#include <thread>

#include "tests/frontends/cli/workspace.h"

namespace wholestep::testing {
namespace {

const std::string fit_deck = small_deck_with("kappa = 0.0\nnu = 0.0\n[time]\ndt = 0.01\nsteps = 10",
                                             "kappa = 1.3\nnu = 2e-3\n[time]\ndt = 0.02\nsteps = 50");
const Arguments both_last_fields = set(
    {"fit.target.vorticity={ file = 'truth/case_final.npz' }", "fit.target.density={ file = 'truth/case_final.npz' }"});

/// A workspace whose deck has been run into truth/, to give fits their targets.
struct Twin : Workspace {
  Twin() : Workspace(fit_deck) { run({"--output-dir", "truth"}); }

  [[nodiscard]] double truth(const std::string& diagnostic) const {
    return io::HistoryReader(path("truth/case_history.nc")).trace(diagnostic).back();
  }
  [[nodiscard]] Arguments kappa_from_energy() const {
    return set({"parameters.kappa=0.6", "fit.free.kappa={ min = 0.1, max = 3 }",
                fmt::format("fit.target.energy={}", truth("energy"))});
  }
  [[nodiscard]] double fitted(const std::string& name) const { return number("fit.json", "/parameters/" + name); }
  [[nodiscard]] std::vector<double> losses() const { return numbers("fit.json", "/loss"); }
};

TEST_CASE("every method recovers a parameter from a diagnostic") {
  const Twin twin;
  for (const std::string method : {"lbfgs", "lm", "adam", "adamw"}) {
    CAPTURE(method);
    const Arguments options = set({"fit.method=" + method, "fit.iterations=400", "fit.weight_decay=1e-9"});
    const Outcome outcome = twin.study("fit", twin.kappa_from_energy() + options);
    CHECK(relative_error(twin.fitted("kappa"), 1.3) < 1e-5);
    CHECK(twin.text("fit.json", "/method") == method);
    CHECK(twin.losses().size() == twin.number("fit.json", "/iterations") + 1);
    CHECK(twin.number("fit.json", "/best_loss") <= std::ranges::min(twin.losses()) * (1 + 1e-14));
    CHECK(io::read_npz(twin.output("fit.npz")).arrays.at("kappa").item() == twin.fitted("kappa"));
    check_mentions(outcome.err, {"iteration 0", "loss"});
    check_mentions(outcome.out, {"kappa", twin.text("fit.json", "/stopped_because"), "output/case_fit.png"});
  }
  CHECK(read_text(twin.output("fit.png")).starts_with("\x89PNG"));
}

TEST_CASE("parameters of very different size are recovered together") {
  const Twin twin;
  const Arguments start = set({"parameters={ alpha = 2, kappa = 0.6, nu = 5e-4 }",
                               "fit.free={ alpha = { min = 0 }, kappa = {}, nu = { min = 0 } }"});
  for (const std::string method : {"lbfgs", "lm", "adam"}) {
    CAPTURE(method);
    twin.study("fit", start + both_last_fields + set({"fit.method=" + method, "fit.iterations=2000"}));
    CHECK(relative_error(twin.fitted("alpha"), 1) < 1e-5);
    CHECK(relative_error(twin.fitted("kappa"), 1.3) < 1e-5);
    CHECK(relative_error(twin.fitted("nu"), 2e-3) < 1e-4);
  }
}

TEST_CASE("an initial field is recovered, and a deck can start from it") {
  const Twin twin;
  const Array truth = io::HistoryReader(twin.path("truth/case_history.nc")).frame("density", 0);
  const Arguments start = set({"fields.density={}", "parameters.kappa=1", "fit.free={ density = {}, kappa = {} }"});
  for (const std::string method : {"lbfgs", "lm"}) {
    CAPTURE(method);
    twin.study("fit", start + both_last_fields + set({"fit.method=" + method, "fit.iterations=500"}));
    CHECK(relative_error(io::read_npz(twin.output("fit.npz")).arrays.at("density"), truth) < 1e-5);
    CHECK(relative_error(twin.fitted("kappa"), 1.3) < 1e-6);
  }
  twin.run(set({"fields.density={ file = 'output/case_fit.npz' }"}));
  CHECK(relative_error(twin.summary_number("/diagnostics/flux"), twin.truth("flux")) < 1e-5);
}

TEST_CASE("a time average can be a target") {
  const Twin twin;
  const Arguments window = set({"time.average_after=20"});
  twin.study("grad", window + Arguments{"--of", "average_flux", "--wrt", "kappa"});
  const std::string target = fmt::format("fit.target.average_flux={}", twin.summary_number("/gradient/value"));
  twin.study("fit", window + set({target, "parameters.kappa=0.6", "fit.free.kappa={}"}));
  CHECK(relative_error(twin.fitted("kappa"), 1.3) < 1e-7);
}

TEST_CASE("the loss is the documented one, for every method and any targets") {
  const FreshCache fresh;
  const Twin twin;
  twin.run(set({"parameters.kappa=0.6"}));
  const Tensor target = io::read_npz(twin.path("truth/case_final.npz")).arrays.at("density");
  const double field_term =
      (mean(square(twin.final_fields().arrays.at("density") - target)) / mean(square(target))).item();
  const auto term = [&](const std::string& name, double value, double weight) {
    return weight * std::pow(twin.summary_number("/diagnostics/" + name) - value, 2);
  };
  const Arguments common = set({"parameters.kappa=0.6", "fit.free.kappa={}", "fit.iterations=1", "fit.target.flux=0",
                                "fit.target.density={ file = 'truth/case_final.npz' }"});
  for (const std::string method : {"lbfgs", "lm"}) {
    twin.study("fit", common + set({"fit.method=" + method, "fit.target.energy=4"}));
    CHECK(relative_error(twin.losses()[0], (field_term + term("flux", 0, 1) + term("energy", 4, 1.0 / 16)) / 2) <
          1e-12);
    twin.study("fit", common + set({"fit.method=" + method, "fit.target.energy=2", "fit.weight.energy=7"}));
    CHECK(relative_error(twin.losses()[0], (field_term + term("flux", 0, 1) + term("energy", 2, 7)) / 2) < 1e-12);
    CHECK(twin.number("fit.json", "/kernels/compiled") == 0);
  }
  // With a weight of 1 / sigma^2, every cell is a measurement.
  twin.study("fit", common + set({"fit.target.energy=2", "fit.weight={ energy = 7, density = 4 }"}));
  const double chi_squared = sum(square((twin.final_fields().arrays.at("density") - target) / 0.5)).item();
  CHECK(relative_error(twin.losses()[0], (chi_squared + term("flux", 0, 1) + term("energy", 2, 7)) / 2) < 1e-12);
}

TEST_CASE("Adam's first step is the learning rate times the scale") {
  const Twin twin;
  const Arguments one_step =
      twin.kappa_from_energy() + set({"fit.method=adam", "fit.iterations=1", "fit.learning_rate=0.1"});
  twin.study("fit", one_step);
  CHECK(relative_error(twin.fitted("kappa"), 0.6 + 0.1 * 0.6) < 1e-5);
  CHECK(twin.text("fit.json", "/stopped_because") == "iteration limit");
  twin.study("fit", one_step + set({"fit.free.kappa.scale=2"}));
  CHECK(relative_error(twin.fitted("kappa"), 0.6 + 0.1 * 2) < 1e-5);
}

TEST_CASE("a goal or a loose tolerance ends a fit sooner") {
  const Twin twin;
  const auto losses_with = [&](const Arguments& keys) {
    twin.study("fit", twin.kappa_from_energy() + set(keys + Arguments{"fit.method=adam", "fit.iterations=300"}));
    return twin.losses();
  };
  CHECK(losses_with({"fit.tolerance=1e-3"}).size() < losses_with({}).size());
  const std::vector<double> losses = losses_with({"fit.goal=1e-9"});
  CHECK(twin.text("fit.json", "/stopped_because") == "goal reached");
  CHECK(std::ranges::count_if(losses, [](double loss) { return loss <= 1e-9; }) == 1);
}

TEST_CASE("a fit that strays into runs that blow up fails, but keeps its best point") {
  const Twin twin;
  const Arguments reckless = set({"fit.method=adam", "fit.learning_rate=1e6", "fit.free.kappa={}"});
  check_failure(twin.try_study("fit", twin.kappa_from_energy() + reckless), {"not finite", "fit.learning_rate"});
  CHECK(twin.text("fit.json", "/stopped_because") == "not finite");
  CHECK(twin.fitted("kappa") == 0.6);
}

TEST_CASE("a fit stops exactly at a bound, and says so") {
  const Twin twin;
  for (const std::string method : {"lbfgs", "lm", "adam"}) {
    const Outcome outcome =
        twin.study("fit", twin.kappa_from_energy() + set({"fit.free.kappa.max=0.95", "fit.method=" + method}));
    CHECK(twin.fitted("kappa") == 0.95);
    check_mentions(outcome.out, {"at a bound"});
  }
}

TEST_CASE("a fit that has no slope to follow warns of it") {
  const Twin twin;
  const Outcome outcome = twin.study("fit", twin.kappa_from_energy() + set({"fields={}"}));
  check_mentions(outcome.err, {"warning", "did not move"});
}

TEST_CASE("a fit that cannot be made is refused") {
  const Workspace workspace(fit_deck);
  const Arguments free = set({"fit.free.kappa={}"});
  const Arguments energy = set({"fit.target.energy=1"});
  check_refusal(workspace.try_study("fit"), {"case.toml has no [fit] table"});
  check_refusal(workspace.try_study("fit", free + both_last_fields), {"fit.target.vorticity.file", "case_final.npz"});
  check_refusal(workspace.try_study("fit", energy + set({"fit.free.kappa.max=1"})),
                {"fit.free.kappa has a max of 1", "starts from, is 1.3"});
  check_refusal(workspace.try_study("fit", energy + set({"fit.free.density.min=0"})),
                {"has a min of 0", "reaches -0.0"});
  io::write_npz(workspace.path("small.npz"), {.arrays = {{"density", ones({8, 8}).array()}}});
  check_refusal(workspace.try_study("fit", free + set({"fit.target.density.file=small.npz"})), {"[8, 8]", "[16, 8]"});
  CHECK_FALSE(exists(workspace.path("output")));
  check_refusal(workspace.try_study("fit", energy + set({"fit.free.density={}"}) + Arguments{"--memory", "100"}),
                {"least"});
}

TEST_CASE("a fit that starts from a run that blows up writes nothing") {
  const Twin twin;
  for (const std::string method : {"lbfgs", "lm", "adam"}) {
    check_failure(twin.try_study("fit", twin.kappa_from_energy() + set({"time.dt=10", "fit.method=" + method})),
                  {"the loss at the start is not finite", "at step"});
    CHECK(twin.all_output().empty());
  }
}

TEST_CASE("an interrupted fit keeps its best point") {
  const Twin twin;
  const Arguments slow = set({"fit.method=adam", "fit.iterations=1e9", "fit.learning_rate=1e-7"});
  twin.study("fit", twin.kappa_from_energy());
  Process process = twin.start_study("fit", twin.kappa_from_energy() + slow);
  process.wait_until([&] { return process.has_said("iteration 0"); });
  // The checks hold however few iterations fit in this time.
  std::this_thread::sleep_for(std::chrono::milliseconds(100));
  const Outcome outcome = process.stop_with(SIGINT);
  CHECK(outcome.status == 130);
  check_mentions(outcome.err, {"interrupted", "best point so far"});
  CHECK(twin.text("fit.json", "/stopped_because") == "interrupted");
  CHECK(twin.all_output().size() == 3);
  const double best_loss = twin.number("fit.json", "/best_loss");
  CHECK(best_loss <= std::ranges::min(twin.losses()));
  twin.run(set({fmt::format("parameters.kappa={}", twin.fitted("kappa"))}));
  const double error = relative_error(twin.summary_number("/diagnostics/energy"), twin.truth("energy"));
  CHECK(relative_error(best_loss, error * error / 2) < 1e-10);
}

TEST_CASE("the example recovers its drive") {
  const Workspace workspace(read_text(std::filesystem::path(WHOLESTEP_EXAMPLES) / "recover_drive.toml"));
  workspace.study("fit");
  CHECK(relative_error(workspace.number("fit.json", "/parameters/kappa"), 1.3) < 1e-6);
}

TEST_CASE("the example recovers its field, by the commands in its header") {
  const Workspace workspace;
  const std::string deck = "examples/recover_field.toml";
  create_directory(workspace.path("examples"));
  write_text(workspace.path(deck), read_text(std::filesystem::path(WHOLESTEP_EXAMPLES) / "recover_field.toml"));
  REQUIRE(workspace.command({"run", deck, "--set", "blobs.height=1", "--output-dir", "output/truth"}).status == 0);
  REQUIRE(workspace.command({"fit", deck}).status == 0);
  const Array truth = io::HistoryReader(workspace.path("output/truth/recover_field_history.nc")).frame("density", 0);
  CHECK(relative_error(io::read_npz(workspace.path("output/recover_field_fit.npz")).arrays.at("density"), truth) <
        1e-6);
}

}  // namespace
}  // namespace wholestep::testing
