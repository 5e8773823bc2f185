#include <fmt/core.h>

#include "tests/frontends/cli/workspace.h"

namespace wholestep::testing {
namespace {

constexpr double tolerance = 1e-11;

constexpr std::string_view reference_deck = R"toml(
model = {{ kind = "hasegawa-wakatani" }}
mesh = {{ nx = {n}, ny = {n}, lx = {length}, ly = {length} }}
parameters = {{ alpha = {alpha}, kappa = {kappa}, nu = {nu}, mu = {mu} }}
time = {{ dt = {dt}, steps = {steps} }}
fields.vorticity = {{ file = '{file}', array = "vorticity_0" }}
fields.density = {{ file = '{file}', array = "density_0" }}
output.every = 1
)toml";

void check_against(const std::filesystem::path& file) {
  const auto reference = io::read_npz(file).arrays;
  const auto number = [&](const char* name) { return reference.at(name).item(); };
  const Workspace workspace(fmt::format(reference_deck, fmt::arg("n", number("n")),
                                        fmt::arg("length", number("length")), fmt::arg("alpha", number("alpha")),
                                        fmt::arg("kappa", number("kappa")), fmt::arg("nu", number("nu")),
                                        fmt::arg("mu", number("mu")), fmt::arg("dt", number("dt")),
                                        fmt::arg("steps", number("steps")), fmt::arg("file", absolute(file).string())));
  CHECK(workspace.run({"--quiet"}).err.empty());

  for (const std::string field : {"vorticity", "density"}) {
    CHECK(relative_error(workspace.history().frame(field, 1), reference.at(field + "_1")) < tolerance);
    CHECK(relative_error(workspace.final_fields().arrays.at(field), reference.at(field + "_end")) < tolerance);
  }
  CHECK(std::abs(workspace.summary_number("/diagnostics/flux") / number("flux_end") - 1) < tolerance);
  CHECK(std::abs(workspace.summary_number("/diagnostics/mean_square") / number("objective") - 1) < tolerance);
}

TEST_CASE("the command reproduces the reference runs of DRBX") {
  for (const int size : {32, 35, 48, 64}) {
    CAPTURE(size);
    const auto file = shared_file(fmt::format("reference/spectral/hw_{}.npz", size));
    if (!file) return;
    check_against(*file);
  }
}

}  // namespace
}  // namespace wholestep::testing
