#include <fcntl.h>
#include <unistd.h>
#include <wholestep/ops.h>

#include <array>
#include <cmath>
#include <complex>
#include <cstdlib>
#include <numbers>

#include "frontends/io/descriptor.h"
#include "frontends/io/read_array.h"
#include "tests/frontends/cli/workspace.h"

namespace wholestep::testing {
namespace {

using Steps = std::vector<std::int64_t>;

std::vector<std::string> file_names(const Workspace& workspace) {
  std::vector<std::string> names;
  for (const auto& [name, content] : workspace.all_output()) names.push_back(name);
  return names;
}

TEST_CASE("a run writes results that agree with one another") {
  const Workspace workspace;
  const Outcome outcome = workspace.run({"--threads", "1", "--set", "output.every=4"});
  check_mentions(outcome.err, {"16 x 8", "device: cpu", "chosen automatically"});
  check_mentions(outcome.out, {"step 10", "energy", "output/case_final.npz"});
  CHECK(file_names(workspace) ==
        Arguments{"case_final.npz", "case_history.nc", "case_restart.npz", "case_summary.json"});

  const io::HistoryReader history = workspace.history();
  CHECK(history.steps() == Steps{0, 4, 8, 10});
  CHECK(history.times() == std::vector{0.0, 4 * 0.01, 8 * 0.01, 10 * 0.01});
  CHECK(io::read_array(workspace.output("history.nc"), "y").values<double>()[2] == doctest::Approx(std::numbers::pi));
  const auto fields = workspace.final_fields().arrays;
  REQUIRE(fields.size() == 2);
  for (const auto& [name, values] : fields) CHECK((values == history.frame(name, -1)));
  for (const std::string name : {"flux", "resistive_loss", "energy", "enstrophy", "mean_square"}) {
    CHECK(workspace.summary_number("/diagnostics/" + name) == history.trace(name).back());
  }
  const double enstrophy = mean(square(fields.at("density") - fields.at("vorticity"))).item() / 2;
  CHECK(workspace.summary_number("/diagnostics/enstrophy") == doctest::Approx(enstrophy).epsilon(1e-13));

  CHECK(workspace.summary_text("/status") == "finished");
  CHECK(workspace.summary_text("/device") == "cpu");
  CHECK(workspace.summary_number("/steps") == 10);
  CHECK(workspace.summary_number("/threads") == 1);
  CHECK(workspace.summary_number("/seconds/total") >=
        workspace.summary_number("/seconds/compile") + workspace.summary_number("/seconds/stepping"));
}

TEST_CASE("by default only the first and last states are frames") {
  const Workspace workspace(small_deck_with("every = 2", ""));
  workspace.run();
  CHECK(workspace.history().steps() == Steps{0, 10});
  workspace.run(steps(0) + Arguments{"--overwrite"});
  CHECK(workspace.history().steps() == Steps{0});
  CHECK((workspace.final_fields().arrays.at("density") == workspace.history().frame("density", 0)));
}

/// The mean square at t = 0.1 from a vorticity of cos(2 x + k_y y), which has no bracket with itself. It sums the
/// series of the exponential.
double mean_square_of_one_mode(double k_y, double alpha, double kappa, double nu, int order, double mu) {
  const double k_squared = 4 + k_y * k_y;
  const double damping = nu * std::pow(k_squared, order) + mu;
  std::array<std::complex<double>, 2> term{1, 0};
  std::array<std::complex<double>, 2> total = term;
  for (int power = 1; power < 30; ++power) {
    const auto [zeta, n] = term;
    const std::complex<double> phi = -zeta / k_squared;
    term = {0.1 / power * (alpha * (phi - n) - damping * zeta),
            0.1 / power * (alpha * (phi - n) - damping * n - kappa * std::complex(0.0, k_y) * phi)};
    total = {total[0] + term[0], total[1] + term[1]};
  }
  return (std::norm(total[0]) + std::norm(total[1])) / 2;
}

TEST_CASE("each parameter and switch of the deck reaches the equations") {
  const Workspace workspace;
  const auto mean_square = [&](const std::string& wave, const std::string& modified) {
    workspace.run(set({"fields={ vorticity.function.expr = '" + wave + "' }", "model.modified=" + modified,
                       "model.viscosity_order=3", "parameters={ alpha = 5, kappa = 7, nu = 0.01, mu = 0.36 }"}) +
                  Arguments{"--overwrite"});
    return workspace.summary_number("/diagnostics/mean_square");
  };
  CHECK(relative_error(mean_square("cos(2*x + y)", "true"), mean_square_of_one_mode(1, 5, 7, 0.01, 3, 0.36)) < 1e-7);
  // The modified model has no coupling for a mode that is constant along y.
  CHECK(relative_error(mean_square("cos(2*x)", "true"), mean_square_of_one_mode(0, 0, 7, 0.01, 3, 0.36)) < 1e-9);
  CHECK(relative_error(mean_square("cos(2*x)", "false"), mean_square_of_one_mode(0, 5, 7, 0.01, 3, 0.36)) < 1e-7);
}

TEST_CASE("a second process in another folder compiles nothing and gives the same bits") {
  const FreshCache fresh;
  const Workspace first(small_deck_with("nx = 16", "nx = 10"));
  const Workspace second(small_deck_with("nx = 16", "nx = 10"));
  first.run();
  second.run();
  CHECK(first.summary_number("/kernels/compiled") > 0);
  CHECK(second.summary_number("/kernels/compiled") == 0);
  CHECK(second.summary_number("/kernels/cached") > 0);
  check_same_results(first, second);

  second.run({"--overwrite", "--set", "parameters={ alpha = 0.3, kappa = 2, nu = 0.01, mu = 0.1 }", "--set",
              "time={ dt = 0.002, steps = 7 }", "--set", "fields.density.noise.seed=8"});
  CHECK(second.summary_number("/kernels/compiled") == 0);
  CHECK((first.final_fields() != second.final_fields()));
}

TEST_CASE("neither threads nor frames change the result") {
  const Workspace first;
  const Workspace second;
  first.run(steps(300) + Arguments{"--threads", "1", "--set", "output.every=0"});
  second.run(steps(300) + Arguments{"--threads", "3", "--set", "output.every=7"});
  CHECK((first.final_fields() == second.final_fields()));
}

TEST_CASE("float32 agrees with float64 to its own precision") {
  const Workspace wide;
  const Workspace narrow;
  wide.run();
  narrow.run({"--precision", "float32"});
  const Array vorticity = narrow.final_fields().arrays.at("vorticity");
  CHECK(vorticity.dtype() == DType::float32);
  CHECK(relative_error(vorticity, wide.final_fields().arrays.at("vorticity")) < 1e-5);
}

TEST_CASE("the deck in a history runs the same case from another folder") {
  const Workspace original;
  io::write_npz(original.path("start.npz"), {.arrays = {{"density", ones({16, 8}).array()}}});
  original.run({"--set", "fields.density={ file = 'start.npz' }", "--set", "parameters.mu=0.1"});
  const Workspace copy(original.history().attributes().at("deck"));
  copy.run();
  check_same_results(original, copy);
}

TEST_CASE("plots and a movie are drawn on request") {
  const Workspace workspace;
  workspace.run({"--set", "output={ every = 5, plots = true, movie = true }"});
  CHECK(read_text(workspace.output("fields.png")).starts_with("\x89PNG"));
  CHECK(read_text(workspace.output("traces.png")).starts_with("\x89PNG"));
  CHECK(read_text(workspace.output("movie.gif")).starts_with("GIF89a"));
}

TEST_CASE("a profile names the phases and kernels and leaves a trace") {
  const Workspace workspace;
  check_mentions(workspace.run({"--profile"}).out, {"Compilation", "share", "GB/s", "GFLOP/s", "rate of vorticity"});
  check_mentions(read_text(workspace.output("trace.json")), {"traceEvents", "rate of vorticity"});
}

TEST_CASE("progress is a bar only on a terminal and nothing when quiet") {
  const Workspace workspace;
  CHECK(workspace.run().err.find('\r') == std::string::npos);
  const Outcome quiet = workspace.run({"--quiet"});
  CHECK((quiet.out + quiet.err).empty());

  const io::Descriptor screen(posix_openpt(O_RDWR | O_NOCTTY));
  REQUIRE((screen.is_open() && grantpt(screen.number()) == 0 && unlockpt(screen.number()) == 0));
  setenv("TERM", "xterm", 1);
  Process process = workspace.start({}, {.terminal = ptsname(screen.number())});
  REQUIRE(process.wait().status == 0);
  std::string shown;
  for (char letter = 0; read(screen.number(), &letter, 1) == 1;) shown += letter;
  check_mentions(shown, {"[###---", "step 1/10", "steps/s", "left"});
}

}  // namespace
}  // namespace wholestep::testing
