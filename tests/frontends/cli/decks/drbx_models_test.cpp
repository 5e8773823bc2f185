#include <cmath>
#include <numbers>
#include <valarray>

#include "frontends/workflows/drbx/mesh.h"
#include "tests/frontends/cli/machines.h"

namespace wholestep::testing {
namespace {

using Arrays = std::map<std::string, Array>;
using Line = std::valarray<double>;

std::string example(const std::string& name) { return read_text(WHOLESTEP_EXAMPLES "/" + name + ".toml"); }

Arrays frames_of(const Workspace& workspace, const Arguments& flags = {}) {
  workspace.run(flags + Arguments{"--overwrite"});
  return io::read_npz(workspace.output("arrays.npz")).arrays;
}

Array last_field(const Workspace& workspace, const std::string& name, const Arguments& assignments) {
  workspace.run(set(assignments) + Arguments{"--overwrite"});
  return workspace.final_fields().arrays.at(name);
}

struct Reference {
  std::filesystem::path deck;
  Arrays arrays;
};

std::optional<Reference> reference_case(const std::string& name) {
  const auto file = shared_file("reference/lanes/" + name + ".npz");
  if (!file) return std::nullopt;
  return Reference{std::filesystem::path(*file).replace_extension("toml"), io::read_npz(*file).arrays};
}

void check_frames(const Reference& reference, const std::vector<std::string>& fields, double tolerance,
                  const Arguments& flags = {}) {
  Workspace workspace(read_text(reference.deck));
  if (flags == on_cuda) workspace.set_environment(gpu_node());
  const Arrays ours = frames_of(workspace, flags);
  for (const std::string& name : fields) {
    CHECK_MESSAGE(relative_error(ours.at("var__" + name), reference.arrays.at(name)) < tolerance, name);
  }
  CHECK(relative_error(Array(reference.arrays.at("t").shape(), workspace.history().times()), reference.arrays.at("t")) <
        1e-15);
  for (const std::string unit : {"Cs0", "Omega_ci", "rho_s0"}) {
    CHECK(relative_error(workspace.summary_number("/dataset_scalars/" + unit), reference.arrays.at(unit).item()) <
          1e-15);
  }
}

void check_metric(const Reference& reference) {
  config::Config deck(reference.deck, {});
  workflows::drbx::Reader reader(deck);
  const workflows::drbx::Mesh mesh(reader, {});
  const workflows::drbx::Layout layout = mesh.outline("").layout;
  const config::Variables points = mesh.points(layout.x_guards);
  const workflows::drbx::Metric metric = mesh.metric(points, {});
  const Tensor y = slice(reference.arrays.at("y"), 0, layout.y_guards, -layout.y_guards);
  CHECK(relative_error(reshape(points.at("y"), {-1}).array(), y.array()) < 1e-15);
  for (const auto& [name, values] :
       {std::pair{"x", points.at("x")}, {"dx_hat", metric.dx}, {"J_hat", metric.jacobian}, {"g11_hat", metric.g11}}) {
    const Array& expected = reference.arrays.at(name);
    CHECK_MESSAGE(relative_error(broadcast_to(reshape(values, {-1}), expected.shape()).array(), expected) < 1e-12,
                  name);
  }
}

TEST_CASE("DRBX's diffusion decks match") {
  for (const auto& [name, species, tolerance] :
       {std::tuple{"basic", "d", 1e-12}, {"metric", "ion", 1e-12}, {"stiff", "h", 1e-10}}) {
    const auto reference = reference_case(std::string("diffusion_") + name);
    if (!reference) return;
    INFO(name);
    check_frames(*reference, {std::string("N") + species, std::string("P") + species}, tolerance);
    check_metric(*reference);
  }
}

TEST_CASE("DRBX's vorticity decks match, at their own tolerances and at tight ones") {
  for (const std::string name : {"vorticity_pair", "vorticity_shear"}) {
    auto reference = reference_case(name);
    if (!reference) return;
    INFO(name);
    // DRBX leaves the first frame's potential at zero.
    const Tensor later = slice(reference->arrays.at("phi"), 0, 1, reference->arrays.at("t").size());
    reference->arrays.at("phi") = concatenate({expand_dims(reference->arrays.at("phi0"), 0), later}).array();
    check_frames(*reference, {"Vort", "phi"}, 2e-4);
    reference->arrays.at("Vort") = reference->arrays.at("Vort_tight");
    check_frames(*reference, {"Vort"}, 1e-7, set({"solver.rtol=1e-12", "solver.atol=1e-14"}));
  }
}

TEST_CASE("DRBX's fluid deck matches, and so do its errors on three meshes") {
  const auto reference = reference_case("fluid_mms");
  if (!reference) return;
  check_frames(*reference, {"Ni", "Pi", "NVi"}, 1e-11);
  const Workspace workspace(read_text(reference->deck));
  auto expected = reference->arrays.at("conv_error").values<double>().begin();
  const Array meshes = reference->arrays.at("conv_ny").astype(DType::int64);
  for (const std::int64_t cells : meshes.values<std::int64_t>()) {
    workspace.run(set({"mesh.ny=" + std::to_string(cells)}) + Arguments{"--overwrite"});
    for (const std::string field : {"density", "pressure", "momentum"}) {
      CHECK(relative_error(workspace.summary_number("/diagnostics/" + field + "_error"), *expected++) < 1e-8);
    }
  }
}

TEST_CASE("a deck of each of DRBX's models matches on cuda") {
  const auto diffusion = reference_case("diffusion_basic");
  if (!diffusion) return;
  check_frames(*diffusion, {"Nd", "Pd"}, 1e-12, on_cuda);
  check_frames(*reference_case("vorticity_shear"), {"Vort"}, 2e-4, on_cuda);
  check_frames(*reference_case("fluid_mms"), {"Ni", "Pi", "NVi"}, 1e-11, on_cuda);
}

/// With all that DRBX refuses or ignores. The default norms make the normalised diffusivity a hundredth of this one.
constexpr std::string_view general_deck = R"toml(
time = { nout = 2, timestep = 0.25 }
model = { components = ["d"], normalise_metric = false }
[mesh]
nx = 12
ny = 3
nz = 2
dx = { expr = "0.5 + 0.2*x" }
J = { expr = "2 + x*sin(y)" }
g11 = { expr = "1.5 + 0.3*cos(z)" }
[d]
type = ["evolve_density", "evolve_pressure"]
anomalous_D = { expr = "100*(1 + x^2)" }
thermal_conduction = false
[Nd]
function = { expr = "1 + x*x + 0.3*cos(y + z)" }
[Pd]
function = { expr = "Nd:function * (2 + sin(3*x))" }
)toml";

/// N and then P along one line of that deck, by many small steps of the difference equations.
Line general_solution(double y, double z, bool closed) {
  constexpr int cells = 8;
  const auto x = [](int i) { return (i + 0.5) / cells; };
  const auto dx = [&](int i) { return 0.5 + 0.2 * x(i); };
  const auto jacobian = [&](int i) { return 2 + x(i) * std::sin(y); };
  const auto rates = [&](const Line& f) {
    Line rate(f.size());
    for (int below = closed ? 0 : -1, above = below + 1; below < (closed ? cells - 1 : cells); ++below, ++above) {
      const int low = std::max(below, 0);
      const int high = std::min(above, cells - 1);
      const double rise = (above == high ? 1 : -1) * f[high] - (below == low ? 1 : -1) * f[low];
      const double flux = (1 + (x(below) * x(below) + x(above) * x(above)) / 2) * (1.5 + 0.3 * std::cos(z)) *
                          (jacobian(below) + jacobian(above)) / (dx(below) + dx(above)) * rise;
      const double temperature = (f[cells + low] + f[cells + high]) / (f[low] + f[high]);
      for (const auto& [cell, sign] : {std::pair{below, 1}, {above, -1}}) {
        if (cell < 0 || cell == cells) continue;
        rate[cell] += sign * flux / (jacobian(cell) * dx(cell));
        rate[cells + cell] += sign * flux * temperature / (jacobian(cell) * dx(cell));
      }
    }
    return rate;
  };
  Line f(std::size_t{2} * cells);
  for (int i = 0; i < cells; ++i) {
    f[i] = 1 + x(i) * x(i) + 0.3 * std::cos(y + z);
    f[cells + i] = f[i] * (2 + std::sin(3 * x(i)));
  }
  constexpr int steps = 1000;
  constexpr double h = 0.5 / steps;
  for (int step = 0; step < steps; ++step) {
    const Line a = rates(f);
    const Line b = rates(f + h / 2 * a);
    const Line c = rates(f + h / 2 * b);
    f += h / 6 * (a + 2.0 * (b + c) + rates(f + h * c));
  }
  return f;
}

TEST_CASE("diffusion takes P unlike N, either wall, several planes, D(x) and a metric that varies with y") {
  const Workspace workspace(general_deck);
  for (const bool closed : {true, false}) {
    const Arguments wall = closed ? Arguments{"Nd.bndry_all=neumann"} : Arguments{};
    std::array expected{Array(DType::float64, {8, 3, 2}), Array(DType::float64, {8, 3, 2})};
    for (int line = 0; line < 6; ++line) {
      const int row = line / 2;
      const Line f = general_solution(2 * std::numbers::pi * (row + 0.5) / 3, std::numbers::pi * (line % 2), closed);
      for (int i = 0; i < 16; ++i) expected[i / 8].values<double>()[i % 8 * 6 + line] = f[i];
    }
    CHECK(relative_error(last_field(workspace, "Nd", wall), expected[0]) < 1e-11);
    CHECK(relative_error(workspace.final_fields().arrays.at("Pd"), expected[1]) < 1e-9);
    const Array triple = last_field(workspace, "Pd", wall + Arguments{"Pd.function={expr='3*Nd:function'}"});
    CHECK(relative_error(triple, (3 * expected[0]).array()) < 1e-11);
  }
  check_refusal(workspace.try_run(set({"Nd.function={expr='x - 0.5'}"})), {"Nd.function is negative in places"});
}

TEST_CASE("the unit of the field does not change the physics, except under DRBX's scheme") {
  const Workspace workspace(example("ridge"));
  const Array expected = last_field(workspace, "Nd", {});
  // x is a flux, which is the same in either unit. The unit of time halves.
  const Arguments doubled{"model.Bnorm=2", "time.timestep=4000"};
  CHECK(relative_error(last_field(workspace, "Nd", doubled), expected) < 1e-13);
  check_mentions(workspace.run(set(doubled)).err, {"model.Bnorm is not 1", "model.scheme"});
  const Arguments four_times_as_fast{"model.Bnorm=2", "time.timestep=1000", "model.scheme=drbx"};
  CHECK(relative_error(last_field(workspace, "Nd", four_times_as_fast), expected) < 1e-13);
  const Arguments first_row{"model.scheme=drbx", "mesh.g11={expr='1 + H(y - 0.2)'}"};
  CHECK(relative_error(last_field(workspace, "Nd", first_row), expected) < 1e-13);
}

TEST_CASE("the vorticity honours its tolerances and its limit on steps") {
  const Workspace workspace(example("merging_vortices"));
  const Arguments small{"mesh.nx=20", "mesh.nz=16", "time.nout=2", "time.timestep=2"};
  const Array tight = last_field(workspace, "Vort", small + Arguments{"solver.rtol=1e-10", "solver.atol=1e-12"});
  const double circulation = workspace.history().trace("circulation").front();
  CHECK(relative_error(workspace.summary_number("/diagnostics/circulation"), circulation) < 1e-14);
  const double loose = relative_error(last_field(workspace, "Vort", small + Arguments{"solver.rtol=1e-3"}), tight);
  CHECK(relative_error(last_field(workspace, "Vort", small), tight) < loose / 10);
  check_failure(workspace.try_run(set(small + Arguments{"solver.mxstep=2"}) + Arguments{"--overwrite"}),
                {"adaptive time stepping in step 1", "2 attempts", "solver.mxstep"});
}

TEST_CASE("the fluid converges, and takes more steps where twenty would not be stable") {
  const Workspace workspace(example("manufactured_wave"));
  const auto error = [&](const Arguments& assignments) {
    workspace.run(set(assignments) + Arguments{"--overwrite"});
    return workspace.summary_number("/diagnostics/momentum_error");
  };
  const double coarse = error({});
  CHECK(error({"mesh.ny=256"}) < coarse / 3.2);
  CHECK(error({"solver.signal_speed=fastest"}) == doctest::Approx(coarse).scale(0).epsilon(0.5));
  CHECK(error({"mesh.g_22=4", "mesh.dy={expr='pi/ny'}"}) == doctest::Approx(coarse).scale(0).epsilon(1e-9));
  CHECK(error({"time.timestep=4", "time.nout=1"}) < 10 * coarse);
  check_failure(workspace.try_run(set({"time.timestep=4", "model.scheme=drbx"}) + Arguments{"--overwrite"}),
                {"stability limit", "not finite"});
}

TEST_CASE("what DRBX's models cannot do is refused, and what does not matter to them is reported") {
  const auto refused = [](const std::string& name, const std::vector<std::pair<std::string, std::string>>& cases) {
    const Workspace workspace(example(name));
    for (const auto& [assignment, phrase] : cases) check_refusal(workspace.try_run(set({assignment})), {phrase});
  };
  refused("ridge", {{"mesh.nx=4", "leave none inside"},
                    {"mesh.nx=27.6", "whole number"},
                    {"mesh.dx=0", "mesh.dx must be positive"},
                    {"mesh.J={expr='0.5 - x'}", "must be positive, but it is -0.01041666666666663 at x = 0.510417"},
                    {"mesh.MXG=1", "did you mean 'MXG'"},
                    {"mesh.g23=0.1", "mesh.g23 is not 0"},
                    {"mesh.file=grid.nc", "give the metric as expressions"},
                    {"zperiod=2", "zperiod is not 1"},
                    {"model.components=['d', 'e']", "one species"},
                    {"species.d.anomalous_D=-1", "cannot be negative"},
                    {"species.d.anomalous_chi=1", "anomalous_chi is not 0"},
                    {"species.d.thermal_conduction=true", "thermal_conduction is true"},
                    {"species.d.thermal_conduction='false'", "true or false"},
                    {"species.d.type=['evolve_density']", "for diffusion, or"},
                    {"fields.Nd.scale=2", "scale is not 1"},
                    {"fields.Nd.source=1", "source is not 0"},
                    {"fields.Nd.bndry_all=free", "it takes neumann"},
                    {"Nd.function=1", "the same section as fields.Nd"}});
  refused("merging_vortices", {{"mesh.ny=2", "mesh.ny must be 1"},
                               {"mesh.Bxy={expr='1 + x'}", "mesh.Bxy is a single number"},
                               {"vorticity.diamagnetic=true", "diamagnetic is true"},
                               {"fields.Vort.function={expr='log(-pair:left - pair:right)'}", "not finite"}});
  refused("manufactured_wave", {{"mesh.nz=2", "mesh.nz must be 1"}, {"wave.amplitude=2", "must be positive"}});

  const Workspace workspace(example("ridge"));
  const Outcome outcome =
      workspace.run(set({"species.d.charge=1", "solver.type=cvode", "MZ=1", "species.d.p_div_v=false"}));
  check_mentions(outcome.err, {"species.d.charge has no effect", "solver.type has no effect"});
}

}  // namespace
}  // namespace wholestep::testing
