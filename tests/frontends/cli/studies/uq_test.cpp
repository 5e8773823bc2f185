#include <cmath>
#include <numbers>

#include <wholestep/random.h>
#include "frontends/workflows/study/sampling.h"
#include "tests/frontends/cli/mpirun.h"

namespace wholestep::testing {
namespace {

// The mode has no bracket, drive or coupling, so it only decays: mean_square = exp(-2 (16 nu + mu) t) / 2, at t = 1.
constexpr std::string_view damped_mode = R"toml(
model = { kind = "hasegawa-wakatani", modified = true }
mesh = { nx = 8, ny = 4, lx = { expr = "2pi" }, ly = 1 }
parameters = { nu = 0.01, mu = 0.3 }
time = { dt = 0.01, steps = 100, average_after = 99 }
fields.vorticity.function = { expr = "cos(2*x)" }
[uq]
of = ["mean_square", "average_mean_square"]
samples = 2001
sigma = { nu = 0.005, mu = 0.06 }
)toml";

double entry(const Workspace& workspace, const std::string& name) {
  return workspace.number("uq.json", "/mean_square/" + name);
}

TEST_CASE("the uncertainty of a damped mode is that of a log-normal variable") {
  const Workspace workspace(damped_mode);
  check_mentions(workspace.study("uq").out, {"mean_square", "sampled sigma", "output/case_uq.json"});
  const double value = std::exp(-2 * (16 * 0.01 + 0.3)) / 2;
  const double spread = 2 * std::hypot(16 * 0.005, 0.06);
  const double mean = value * std::exp(spread * spread / 2);
  const double sigma = mean * std::sqrt(std::expm1(spread * spread));

  CHECK(relative_error(entry(workspace, "value"), value) < 1e-10);
  CHECK(relative_error(entry(workspace, "sigma_linear"), value * spread) < 1e-9);
  CHECK(std::abs(entry(workspace, "mean_sampled") - mean) < 3 * entry(workspace, "mean_sampled_error"));
  CHECK(std::abs(entry(workspace, "sigma_sampled") - sigma) < 3 * entry(workspace, "sigma_sampled_error"));
  // An average over the last step alone is the last value.
  for (const std::string name : {"value", "sigma_linear", "sigma_sampled"}) {
    CHECK(relative_error(workspace.number("uq.json", "/average_mean_square/" + name), entry(workspace, name)) < 1e-13);
  }
}

TEST_CASE("ranks: samples are those of a serial study, though the last batches leave a rank idle") {
  if (lacks_mpi()) return;
  const Arguments flags = set({"uq.samples=35"});
  const Workspace serial(damped_mode);
  serial.study("uq", flags);
  const JobWorkspace job(3, damped_mode);
  check_mentions(job.study("uq", flags).err, {"35 runs, 24 at a time"});
  for (const std::string name : {"sigma_linear", "mean_sampled", "sigma_sampled", "sigma_sampled_error"}) {
    CHECK(entry(job, name) == entry(serial, name));
  }
}

TEST_CASE("each sample is the run with its parameters, whatever its place in a batch") {
  const Workspace workspace(damped_mode);
  workspace.study("uq", set({"uq.samples=11", "uq.seed=5"}));
  RandomStream nu(5, "nu");
  RandomStream mu(5, "mu");
  std::vector<double> samples(11);
  for (double& sample : samples) {
    sample = std::exp(-2 * (16 * (0.01 + 0.005 * nu.normal()) + 0.3 + 0.06 * mu.normal())) / 2;
  }
  CHECK(relative_error(entry(workspace, "mean_sampled"), workflows::estimate_from(samples).mean) < 1e-9);
  CHECK(relative_error(entry(workspace, "sigma_sampled"), workflows::estimate_from(samples).sigma) < 1e-9);
}

TEST_CASE("the estimate depends on the seed, and not on the threads or the mode") {
  const FreshCache fresh;
  const Workspace workspace(damped_mode);
  const auto sigmas = [&](const Arguments& flags) {
    workspace.study("uq", set({"uq.samples=20"}) + flags);
    return std::pair{entry(workspace, "sigma_sampled"), entry(workspace, "sigma_linear")};
  };
  const auto [sampled, linear] = sigmas({"--threads", "1", "--mode", "forward"});
  const auto [other_sampled, other_linear] = sigmas({"--threads", "3", "--mode", "reverse"});
  CHECK(other_sampled == sampled);
  CHECK(relative_error(other_linear, linear) < 1e-12);
  CHECK(sigmas(set({"uq.seed=2"})).first != sampled);
  CHECK(sigmas(set({"uq.sigma={ nu = 0, mu = 0 }"})) == std::pair{0.0, 0.0});
  CHECK(workspace.number("uq.json", "/kernels/compiled") == 0);
}

TEST_CASE("normal numbers have the moments of a Gaussian, and the same bits everywhere") {
  RandomStream stream(1, "kappa");
  std::vector<double> samples(200'000);
  for (double& sample : samples) sample = stream.normal();
  CHECK(samples[0] == -0.16916978274407793);
  const Estimate estimate = workflows::estimate_from(samples);
  CHECK(std::abs(estimate.mean) < 3 * estimate.mean_error);
  CHECK(std::abs(estimate.sigma - 1) < 3 * estimate.sigma_error);
  CHECK(relative_error(estimate.sigma_error, 1 / std::sqrt(2.0 * samples.size())) < 0.02);
}

TEST_CASE("the sampling error follows the distribution") {
  // A uniform variable has a kurtosis of 9/5, so the error of its sigma is sqrt(1/5n) of that, and not sqrt(1/2n).
  RandomStream stream(1, "kappa");
  std::vector<double> samples(100'000);
  for (double& sample : samples) sample = 1e200 * stream.uniform();
  const Estimate estimate = workflows::estimate_from(samples);
  CHECK(relative_error(estimate.sigma, 1e200 / (2 * std::numbers::sqrt3)) < 0.01);
  CHECK(relative_error(estimate.sigma_error, estimate.sigma / std::sqrt(5.0 * samples.size())) < 0.02);
}

TEST_CASE("a sample that is not finite is an error that gives its parameters") {
  const Workspace workspace(damped_mode);
  check_failure(workspace.try_study("uq", set({"uq.sigma.mu=1000"})),
                {"mean_square is not finite in sample", "--set parameters.nu=", "--set parameters.mu="});
  check_failure(workspace.try_study("uq", set({"parameters.mu=-1000"})), {"mean_square is not finite", "blows up"});
  CHECK(workspace.all_output().empty());
  check_refusal(Workspace().try_study("uq"), {"case.toml has no [uq] table"});
}

}  // namespace
}  // namespace wholestep::testing
