#include <fmt/core.h>
#include <wholestep/exported.h>
#include <wholestep/ops.h>

#include "tests/frontends/cli/workspace.h"

// Studies by the numbers that a deck names, in decks of every format.

namespace wholestep::testing {
namespace {

using Arrays = std::map<std::string, Array>;

/// `drive` reaches a parameter and the step, and `kappa` another parameter and a field. The square's base has a zero.
constexpr std::string_view shaped_deck = R"toml(drive = 0.6
model.kind = "hasegawa-wakatani"
mesh = { nx = 16, ny = 8, lx = 8, ly = { expr = "2*shape:side" } }
shape = { centre = 4, height = 0.5, side = 6, seed = 0.2 }
parameters = { kappa = { expr = "2*drive" }, alpha = { expr = "1/kappa" } }
time = { dt = { expr = "0.012/drive" }, steps = 20 }
fields.vorticity.noise = { amplitude = 0.5, seed = 3 }
fields.density.function = { expr = """shape:height * exp(-(x - shape:centre)^2 / parameters:kappa / 2) *
                                      (shape:seed + cos(pi*y/6))""" }
)toml";

/// So short that no limiter switches, which would make differences of adaptive runs noisy.
constexpr std::string_view vorticity_deck = R"toml(MYG = 0
time = { nout = 2, timestep = 0.02 }
mesh = { nx = 12, ny = 1, nz = 8, dx = 0.3, g11 = 1.3 }
model = { components = ["vorticity"], normalise_metric = false }
vorticity = { average_atomic_mass = 1.5, phi_dissipation = false }
solver = { rtol = 1e-11, atol = 1e-13 }
blob.centre = 0.47
fields.Vort.function = { expr = "2*exp(-(x - blob:centre - 0.1*sin(z + 0.3))^2/0.05) - 0.6" }
)toml";

constexpr std::string_view fluid_deck = R"toml(MXG = 0
time = { nout = 2, timestep = 0.1 }
mesh = { nx = 1, ny = 16, nz = 1, dy = 0.5 }
model = { components = ["i"], normalise_metric = false }
solver.mms = true
wave = { height = 0.15, frequency = 0.7 }
species.i = { type = ["evolve_density", "evolve_pressure", "evolve_momentum"], AA = 3.0, thermal_conduction = false }
fields.Ni = { solution = { expr = "1 + wave:height*cos(y + 0.1)" }, source = { expr = "sin(y - wave:frequency*t)" } }
fields.Pi = { solution = { expr = "1.2 + 0.1*sin(y + 0.5)" }, source = 0 }
fields.NVi = { solution = { expr = "0.2*i:AA*sin(2*y + 0.3)" }, source = 0 }
)toml";

Arrays fresh_gradient(const Workspace& workspace, const Arguments& flags) {
  workspace.study("grad", flags + Arguments{"--overwrite"});
  return io::read_npz(workspace.output("gradient.npz")).arrays;
}

struct Number {
  std::string name;
  std::string key;
  double value;
};

/// Against central differences of decks that --set has changed.
void check_derivatives(std::string_view deck, const std::string& objective, const std::vector<Number>& numbers,
                       const Arguments& flags = {}) {
  const Workspace workspace(deck);
  Arguments question = flags + Arguments{"--of", objective};
  for (const Number& number : numbers) question = question + Arguments{"--wrt", number.name};
  const Arrays ours = fresh_gradient(workspace, question);
  for (const Number& number : numbers) {
    const auto value_at = [&](double value) {
      return fresh_gradient(workspace, question + set({fmt::format("{}={}", number.key, value)})).at("value").item();
    };
    const double step = 1e-5 * number.value;
    const double expected = (value_at(number.value + step) - value_at(number.value - step)) / (2 * step);
    CHECK_MESSAGE(relative_error(ours.at("d_" + number.name).item(), expected) < 1e-6, number.name);
  }
  CHECK(workspace.summary_number("/kernels/compiled") == 0);
}

TEST_CASE("a number carries into every parameter, step and field that uses it") {
  check_derivatives(shaped_deck, "flux",
                    {{"drive", "drive", 0.6}, {"centre", "shape.centre", 4}, {"shape:seed", "shape.seed", 0.2}});
}

TEST_CASE("an input no longer follows its own expression") {
  check_derivatives(shaped_deck, "flux", {{"kappa", "parameters.kappa", 1.2}, {"time.dt", "time.dt", 0.02}});
  const Arrays ours = fresh_gradient(Workspace(shaped_deck), {"--of", "flux", "--wrt", "kappa,dt,drive"});
  CHECK(ours.at("d_drive").item() == 0);
}

TEST_CASE("a parameter that the mesh depends on is not varied as if the mesh did not") {
  const Arguments question{"--of", "flux", "--wrt", "kappa"};
  check_refusal(Workspace(shaped_deck).try_study("grad", question + set({"mesh.lx={ expr = '8*parameters:kappa' }"})),
                {"kappa cannot be varied", "mesh.lx depends on it"});
}

TEST_CASE("derivatives by the numbers of a vorticity deck match differences") {
  check_derivatives(vorticity_deck, "loss",
                    {{"centre", "blob.centre", 0.47},
                     {"g11", "mesh.g11", 1.3},
                     {"average_atomic_mass", "vorticity.average_atomic_mass", 1.5},
                     {"timestep", "time.timestep", 0.02}},
                    {"--mode", "forward"});
}

TEST_CASE("derivatives by the numbers of a fluid deck match differences") {
  check_derivatives(fluid_deck, "loss",
                    {{"height", "wave.height", 0.15},
                     {"frequency", "wave.frequency", 0.7},
                     {"i:AA", "species.i.AA", 3},
                     {"dy", "mesh.dy", 0.5}});
}

TEST_CASE("an export takes the numbers that it differentiates by, and keeps to the fields that it is given") {
  const Workspace workspace(shaped_deck);
  const Arguments question{"--of", "energy", "--wrt", "density,height"};
  workspace.study("compile", question + Arguments{"--export", "case.wsx"});
  const ExportedProgram program(workspace.path("case.wsx"));
  CHECK(program.arguments().at(6).name == "height");

  const Arguments taller = set({"shape.height=0.8"});
  workspace.run(taller);
  std::vector<Array> arguments{workspace.history().frame("vorticity", 0), workspace.history().frame("density", 0)};
  for (const double value : {1 / 1.2, 1.2, 1e-3, 0.0, 0.8, 0.02}) arguments.push_back(Array::scalar(value));
  arguments.push_back(Array::scalar(std::int64_t{20}));
  const std::vector<Array> results = program(arguments);
  CHECK(relative_error(results[0].item(), workspace.summary_number("/diagnostics/energy")) < 1e-12);
  // The field is proportional to its height.
  CHECK(relative_error(results[2].item(), sum(Tensor(results[1]) * arguments[1]).item() / 0.8) < 1e-12);
}

TEST_CASE("a fit recovers the numbers of a twin, however they are spelt") {
  const Workspace workspace(std::string(shaped_deck) + R"toml(
output.plots = true
[fit]
method = "lm"
free = { drive = { min = 0.1 }, shape.centre = {}, "shape:height" = {} }
target.density.twin = { drive = 0.7, centre = 3.6, shape.height = 0.4 }
target.energy.twin = { drive = 0.7, centre = 3.6, shape.height = 0.4 }
)toml");
  check_mentions(workspace.study("fit").out, {"(derived)", "case_fit_targets.png", "case_fit_maps.png"});
  for (const auto& [entry, truth] : {std::pair{"/parameters/drive", 0.7},
                                     {"/parameters/shape.centre", 3.6},
                                     {"/parameters/shape:height", 0.4},
                                     {"/derived/kappa", 1.4}}) {
    CHECK_MESSAGE(relative_error(workspace.number("fit.json", entry), truth) < 1e-8, std::string(entry));
  }
  workspace.study("fit", set({"output.plots=false"}));
  CHECK(workspace.all_output().size() == 3);
}

TEST_CASE("a fit reports the field that its best run started from") {
  const Workspace workspace(shaped_deck);
  workspace.study("fit", set({"fit={ iterations = 3, free = { density = {}, height = {} }, target.energy = 0.1 }"}));
  CHECK(relative_error(workspace.number("fit.json", "/parameters/height"), 0.5) > 0.01);
  workspace.run(set({"fields.density={ file = 'output/case_fit.npz' }", "shape={ side = 6 }"}));
  CHECK(relative_error(workspace.summary_number("/diagnostics/energy"),
                       workspace.number("fit.json", "/diagnostics/energy")) < 1e-12);
}

TEST_CASE("a profile is uncertain at each of its points") {
  const Workspace workspace(shaped_deck);
  const Arguments start = steps(0) + set({"uq={ of = ['profile_density'], samples = 4, sigma.height = 0.1 }"});
  workspace.study("uq", start + set({"output.plots=true"}));
  workspace.run(start);
  const Tensor profile = mean(workspace.final_fields().arrays.at("density"), 1);
  const auto entry = [&](const std::string& name) {
    return Array({16}, workspace.numbers("uq.json", "/profile_density/" + name));
  };
  CHECK(relative_error(entry("value"), profile.array()) < 1e-13);
  CHECK(relative_error(entry("derivatives/height"), (profile / 0.5).array()) < 1e-13);
  CHECK(relative_error(entry("sigma_linear"), (abs(profile) / 5).array()) < 1e-13);
  CHECK(read_text(workspace.output("uq.png")).starts_with("\x89PNG"));

  check_failure(workspace.try_study("uq", start + set({"uq.sigma.height=1e308", "uq.samples=50"})),
                {"profile_density is not finite", "--set shape.height="});
}

TEST_CASE("a number that a study cannot vary is refused with the reason") {
  const Workspace workspace(shaped_deck);
  const auto by = [&](const std::string& names) {
    return workspace.try_study("grad", {"--of", "flux", "--wrt", names});
  };
  check_refusal(by("nx"), {"--wrt nx cannot be varied: it is settled before anything is compiled"});
  check_refusal(by("side"), {"--wrt side cannot be varied: mesh.ly depends on it"});
  check_refusal(by("amplitude"), {"cannot be varied"});
  check_refusal(by("seed"), {"--wrt seed could be vorticity:noise:seed or shape:seed"});
  check_refusal(by("centr"), {"mu, dt, drive, centre, height, shape:seed, vorticity or density"});
  check_refusal(by("centre,shape.centre"), {"shape.centre more than once"});
  check_refusal(workspace.try_study("grad", {"--of", "misfit", "--wrt", "drive"}), {"fit.target"});

  const auto fitting = [&](const Arguments& keys) {
    return workspace.try_study("fit", set(Arguments{"fit={ free.drive = {}, target.energy = 1 }"} + keys));
  };
  check_refusal(fitting({"fit.free.mesh.lx={}"}), {"fit.free.mesh.lx cannot be varied"});
  check_refusal(fitting({"fit.free.shape={ centre = {}, heigt = {} }"}), {"unknown table 'fit.free.shape.heigt'"});
  check_refusal(fitting({"fit.free={ centre = {}, shape.centre = {} }"}), {"names the same number"});
  check_refusal(fitting({"fit.free.dt.min=-1"}), {"dt cannot be negative"});
  check_refusal(fitting({"fit={ target.energy = 1 }"}), {"fit.free must name a number"});
  check_refusal(fitting({"fit.target.energy.twin={}"}), {"fit.target.energy.twin must name a number"});
  check_refusal(fitting({"fit.target.energy.twin.drive=-1"}), {"twin has dt = -0.012, but dt cannot be negative"});
  CHECK_FALSE(exists(workspace.path("output")));
}

}  // namespace
}  // namespace wholestep::testing
