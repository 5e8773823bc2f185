#include <fmt/core.h>

#include "tests/frontends/cli/workspace.h"

namespace wholestep::testing {
namespace {

constexpr double tolerance = 1e-11;
constexpr double gradient_tolerance = 1e-10;

constexpr std::string_view reference_deck = R"toml(
model = {{ kind = "hasegawa-wakatani" }}
mesh = {{ nx = {n}, ny = {n}, lx = {length}, ly = {length} }}
parameters = {{ alpha = {alpha}, kappa = {kappa}, nu = {nu}, mu = {mu} }}
time = {{ dt = {dt}, steps = {steps} }}
fields.vorticity = {{ file = '{file}', array = "vorticity_0" }}
fields.density = {{ file = '{file}', array = "density_0" }}
output.every = 1
)toml";

std::string deck_for(const std::filesystem::path& file) {
  const auto reference = io::read_npz(file).arrays;
  const auto number = [&](const char* name) { return fmt::arg(name, reference.at(name).values<double>()[0]); };
  return fmt::format(reference_deck, fmt::arg("n", reference.at("n").item()), number("length"), number("alpha"),
                     number("kappa"), number("nu"), number("mu"), number("dt"),
                     fmt::arg("steps", reference.at("steps").item()), fmt::arg("file", absolute(file).string()));
}

void check_run_against(const std::filesystem::path& file) {
  const auto reference = io::read_npz(file).arrays;
  const auto number = [&](const char* name) { return reference.at(name).item(); };
  const Workspace workspace(deck_for(file));
  CHECK(workspace.run({"--quiet"}).err.empty());

  for (const std::string field : {"vorticity", "density"}) {
    CHECK(relative_error(workspace.history().frame(field, 1), reference.at(field + "_1")) < tolerance);
    CHECK(relative_error(workspace.final_fields().arrays.at(field), reference.at(field + "_end")) < tolerance);
  }
  CHECK(std::abs(workspace.summary_number("/diagnostics/flux") / number("flux_end") - 1) < tolerance);
  CHECK(std::abs(workspace.summary_number("/diagnostics/mean_square") / number("objective") - 1) < tolerance);
}

void check_gradient_against(const std::filesystem::path& file) {
  const auto reference = io::read_npz(file).arrays;
  const Workspace workspace(deck_for(file));
  const auto check_by_parameters = [&](const Arguments& flags) {
    workspace.study("grad", flags + Arguments{"--of", "mean_square", "--wrt", "alpha,kappa,nu,mu"});
    auto ours = io::read_npz(workspace.output("gradient.npz")).arrays;
    std::vector<double> derivatives;
    for (const char* name : {"d_alpha", "d_kappa", "d_nu", "d_mu"}) derivatives.push_back(ours.at(name).item());
    CHECK(relative_error(ours.at("value").item(), reference.at("objective").item()) < tolerance);
    CHECK(relative_error(Array({4}, derivatives), reference.at("d_objective_d_parameters")) < gradient_tolerance);
    return ours;
  };
  check_by_parameters({"--mode", "forward"});
  const auto ours = check_by_parameters({"--wrt", "vorticity,density"});
  for (const std::string field : {"vorticity", "density"}) {
    CHECK(relative_error(ours.at("d_" + field), reference.at("d_objective_d_" + field + "_0")) < gradient_tolerance);
  }
}

void for_each_reference(void (*check)(const std::filesystem::path&)) {
  for (const int size : {32, 35, 48, 64}) {
    CAPTURE(size);
    const auto file = shared_file(fmt::format("reference/spectral/hw_{}.npz", size));
    if (!file) return;
    check(*file);
  }
}

TEST_CASE("the command reproduces the reference runs of DRBX") { for_each_reference(check_run_against); }

TEST_CASE("the command reproduces the reference gradients of DRBX") { for_each_reference(check_gradient_against); }

}  // namespace
}  // namespace wholestep::testing
