#include <fmt/core.h>
#include <wholestep/ops.h>

#include <numeric>
#include <regex>

#include "tests/frontends/cli/workspace.h"

namespace wholestep::testing {
namespace {

using Arrays = std::map<std::string, Array>;

/// Every term of the equations is at work.
const Arguments driven = set({"parameters={ alpha = 0.7, kappa = 1.2, nu = 0.002, mu = 0.05 }", "time.steps=40"});
const Arguments by_everything{"--wrt", "alpha,kappa,nu,mu,vorticity,density"};
const Arguments flux_by_everything = Arguments{"--of", "flux"} + by_everything;

Arrays gradient(const Workspace& workspace, const Arguments& flags) {
  workspace.study("grad", driven + flags);
  return io::read_npz(workspace.output("gradient.npz")).arrays;
}

/// The objective after a plain run, which shares only the equations with `grad`.
double from_a_run(const Workspace& workspace, const std::string& objective, const Arguments& flags, int after = 0) {
  workspace.run(driven + flags + Arguments{"--overwrite", "--set", "output.every=1"});
  if (!objective.starts_with("average_")) return workspace.summary_number("/diagnostics/" + objective);
  const std::vector<double> trace = workspace.history().trace(objective.substr(objective.find('_') + 1));
  return std::accumulate(trace.begin() + after + 1, trace.end(), 0.0) / (trace.size() - after - 1);
}

/// A central difference of fourth order. That of second order is too coarse for the viscosity, whose scale is 1e-3.
double difference(const std::function<double(double)>& function) {
  constexpr double step = 1e-5;
  return (8 * (function(step) - function(-step)) - (function(2 * step) - function(-2 * step))) / (12 * step);
}

TEST_CASE("derivatives by parameters match differences of runs") {
  const Workspace runs;
  for (const std::string objective : {"flux", "average_resistive_loss"}) {
    const Arrays ours = gradient(Workspace(), by_everything + Arguments{"--of", objective});
    for (const auto& [name, value] : {std::pair{"alpha", 0.7}, {"kappa", 1.2}, {"nu", 0.002}, {"mu", 0.05}}) {
      const double expected = difference([&](double change) {
        return from_a_run(runs, objective, set({fmt::format("parameters.{}={}", name, value + change)}));
      });
      CHECK_MESSAGE(relative_error(ours.at(fmt::format("d_{}", name)).item(), expected) < 1e-7, objective, " by ",
                    std::string(name));
    }
  }
}

TEST_CASE("the derivative by a field is by its grid values, through the projection") {
  const Workspace workspace;
  const Tensor start = cos(reshape(arange(128, DType::float64), {16, 8}));
  const Tensor direction = sin(square(start) * 40);
  const auto density_at = [&](double change) {
    io::write_npz(workspace.path("start.npz"), {.arrays = {{"density", (start + change * direction).array()}}});
    return set({"fields.density={ file = 'start.npz' }"});
  };
  const Array ours = gradient(workspace, flux_by_everything + density_at(0)).at("d_density");
  const double expected = difference([&](double change) { return from_a_run(workspace, "flux", density_at(change)); });
  CHECK(relative_error(sum(ours * direction).item(), expected) < 1e-7);
}

TEST_CASE("a time average is the mean of the history after its first step") {
  const Workspace workspace;
  for (const int after : {0, 25, 39}) {
    const Arguments window = set({fmt::format("time.average_after={}", after)});
    const Arrays ours = gradient(workspace, by_everything + window + Arguments{"--of", "average_resistive_loss"});
    const double expected = from_a_run(Workspace(), "average_resistive_loss", window, after);
    CHECK(relative_error(ours.at("value").item(), expected) < 1e-13);
  }
}

TEST_CASE("forward and reverse mode agree") {
  const Workspace workspace;
  for (const std::string objective : {"flux", "average_resistive_loss"}) {
    const Arguments question = by_everything + Arguments{"--of", objective, "--set", "time.average_after=25"};
    const Arrays forward = gradient(workspace, question + Arguments{"--mode", "forward"});
    const Arrays reverse = gradient(workspace, question + Arguments{"--mode", "reverse"});
    REQUIRE(forward.size() == 7);
    for (const auto& [name, values] : forward) CHECK_MESSAGE(relative_error(values, reverse.at(name)) < 1e-12, name);
  }
}

TEST_CASE("a last batch of directions need not be full") {
  const Workspace workspace;
  const Arrays forward = gradient(workspace, {"--of", "flux", "--wrt", "density,kappa", "--mode", "forward"});
  const Arrays reverse = gradient(workspace, flux_by_everything);
  REQUIRE(forward.size() == 3);
  for (const auto& [name, values] : forward) CHECK_MESSAGE(relative_error(values, reverse.at(name)) < 1e-12, name);
}

TEST_CASE("neither memory nor threads change a bit of the gradient") {
  const FreshCache fresh;
  const Workspace workspace;
  const Arrays roomy = gradient(workspace, flux_by_everything);
  CHECK(workspace.summary_number("/gradient/reversal/repeated_steps") == 0);
  const auto whole_tape = static_cast<std::int64_t>(workspace.summary_number("/gradient/reversal/kept_bytes"));
  for (const int share : {2, 4, 8}) {
    const Arguments limits{"--memory", std::to_string(whole_tape / share), "--threads", std::to_string(share / 2)};
    CHECK((gradient(workspace, flux_by_everything + limits) == roomy));
    CHECK(workspace.summary_number("/gradient/reversal/repeated_steps") > 0);
    CHECK(workspace.summary_number("/gradient/reversal/kept_bytes") <= whole_tape / share);
    CHECK(workspace.summary_number("/kernels/compiled") == 0);
  }
}

TEST_CASE("a budget that is too small is refused with the least that would do") {
  const Workspace workspace;
  const Outcome outcome = workspace.try_study("grad", driven + flux_by_everything + Arguments{"--memory", "100"});
  check_refusal(outcome, {});
  CHECK(workspace.all_output().empty());
  std::smatch least;
  REQUIRE_MESSAGE(std::regex_search(outcome.err, least, std::regex("the least that would do is ([0-9]+)")),
                  outcome.err);
  const Arguments one_less{"--memory", std::to_string(std::stoll(least[1]) - 1)};
  check_refusal(workspace.try_study("grad", driven + flux_by_everything + one_less), {});
  CHECK((gradient(workspace, flux_by_everything + Arguments{"--memory", least[1]}) ==
         gradient(workspace, flux_by_everything)));
}

TEST_CASE("the mode and its costs are reported, and put in the summary") {
  const Workspace workspace;
  const Outcome forward = workspace.study("grad", {"--of", "energy", "--wrt", "kappa"});
  check_mentions(forward.err, {"mode: forward, the cheaper for 1 output by 1 input"});
  check_mentions(forward.out, {"energy = ", "d_kappa", "output/case_gradient.npz", "output/case_summary.json"});
  CHECK(workspace.summary_text("/gradient/mode") == "forward");
  CHECK(workspace.summary_number("/gradient/value") == workspace.summary_number("/diagnostics/energy"));

  const Outcome reverse = workspace.study("grad", flux_by_everything + Arguments{"--profile", "--memory", "1M"});
  check_mentions(reverse.err, {"mode: reverse", "260 inputs", "of 1 MiB allowed", "recomputation: none"});
  check_mentions(reverse.out, {"Compilation", "Derivatives in reverse mode", "GFLOP/s"});
  check_mentions(read_text(workspace.output("trace.json")), {"traceEvents"});
  CHECK(workspace.summary_number("/steps") == 10);
  CHECK(workspace.summary_number("/seconds/stepping") > 0);
  CHECK(workspace.summary_number("/seconds/total") >=
        workspace.summary_number("/seconds/compile") + workspace.summary_number("/seconds/stepping"));
}

TEST_CASE("new values do not compile a gradient again") {
  const FreshCache fresh;
  const Workspace workspace;
  const Arguments question = by_everything + Arguments{"--of", "average_resistive_loss", "--overwrite"};
  workspace.study("grad", question);
  workspace.study("grad", question + set({"parameters.kappa=2", "time={ dt = 0.002, steps = 7, average_after = 3 }",
                                          "fields.density.noise.seed=8"}));
  CHECK(workspace.summary_number("/kernels/compiled") == 0);
}

TEST_CASE("a run of no steps has the gradient of its first state") {
  const Workspace workspace;
  const Arrays ours = gradient(workspace, by_everything + Arguments{"--of", "mean_square"} + steps(0));
  workspace.run(driven + steps(0));
  CHECK(ours.at("d_kappa").item() == 0);
  CHECK(relative_error(ours.at("d_density"), (workspace.final_fields().arrays.at("density") * 2 / 128).array()) <
        1e-14);
}

TEST_CASE("a gradient in float32 agrees with float64 to its own precision") {
  const Arguments question = by_everything + Arguments{"--of", "average_resistive_loss"};
  const Arrays wide = gradient(Workspace(), question);
  const Arrays narrow = gradient(Workspace(), question + Arguments{"--precision", "float32"});
  for (const auto& [name, values] : wide) CHECK_MESSAGE(relative_error(narrow.at(name), values) < 1e-4, name);
}

TEST_CASE("a question that cannot be answered is refused") {
  const Workspace workspace;
  const auto asking = [&](const Arguments& flags) { return workspace.try_study("grad", flags); };
  check_refusal(asking({"--of", "heat", "--wrt", "kappa"}), {"--of cannot be 'heat'", "flux", "average_mean_square"});
  check_refusal(asking({"--of", "density", "--wrt", "kappa"}), {"--of cannot be 'density'"});
  check_refusal(asking({"--of", "flux", "--wrt", "nu,kapa"}),
                {"--wrt cannot be 'kapa'", "alpha, kappa, nu, mu, dt, vorticity or density"});
  check_refusal(asking({"--of", "flux", "--wrt", ","}), {"--wrt"});
  check_refusal(asking({"--of", "flux", "--wrt", "nu,nu"}), {"nu more than once"});
  check_refusal(asking({"--wrt", "kappa"}), {"--of"});
  check_refusal(asking({"--of", "flux"}), {"--wrt"});
  check_refusal(asking(flux_by_everything + Arguments{"--mode", "adjoint"}), {"--mode", "reverse"});
  check_refusal(asking(flux_by_everything + Arguments{"--memory", "lots"}), {"--memory cannot be 'lots'", "256M"});
  check_refusal(asking({"--of", "average_flux", "--wrt", "nu", "--set", "time.average_after=10"}),
                {"average_flux would cover no steps", "time.average_after"});
  CHECK_FALSE(exists(workspace.path("output")));
}

TEST_CASE("a value that is not finite is an error that names the step") {
  const Workspace workspace;
  const Arguments unstable = set({"time={ dt = 10, steps = 100 }"});
  check_failure(workspace.try_study("grad", flux_by_everything + unstable),
                {"flux is not finite", "blows up", "at step", "time.dt"});
  CHECK(workspace.all_output().empty());
}

TEST_CASE("a gradient that is not finite is an error, though the value is finite") {
  // Nothing grows from exactly zero, while any change to it would grow beyond all bounds.
  const Workspace workspace;
  const Arguments poised = set({"fields={}", "parameters.mu=-100", "time.steps=1000"});
  check_failure(workspace.try_study("grad", poised + flux_by_everything + Arguments{"--mode", "forward"}),
                {"the derivative of flux by vorticity is not finite in float64, though the value is"});
  CHECK(workspace.all_output().empty());
}

}  // namespace
}  // namespace wholestep::testing
