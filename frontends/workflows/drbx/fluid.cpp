#include <functional>
#include <numbers>

#include "frontends/plasma/fluid.h"
#include "frontends/workflows/drbx/mesh.h"
#include "frontends/workflows/drbx/reader.h"

namespace wholestep::workflows::drbx {
namespace {

using plasma::Fluid;

/// The peak resident memory of a run of a million cells.
constexpr int fluid_reals = 60;
/// Steps in an interval. DRBX always takes this many.
constexpr std::int64_t least_steps = 20;

/// What the deck says.
struct FluidDeck {
  Mesh mesh;
  Coefficient atomic_mass;
  bool damps_at_fastest_wave = false;
  std::int64_t most_steps = least_steps;
  /// For N, P and NV. There are no solutions, and no diagnostics of their errors, unless they are manufactured.
  std::vector<std::string> names;
  std::vector<std::string> error_names;
  std::vector<Coefficient> sources;
  std::vector<Coefficient> solutions;

  [[nodiscard]] Fluid physics(const Numbers& numbers) const {
    const Metric metric = mesh.metric(mesh.points(), numbers);
    return {metric.dy * sqrt(metric.g_22), atomic_mass({}, numbers), damps_at_fastest_wave};
  }

  [[nodiscard]] Variables points_at(const Tensor& time) const {
    Variables points = mesh.points();
    points.at("t") = time;
    return points;
  }
};

Tensor line_of(const Tensor& field) { return reshape(field, {-1}); }
Tensor field_of(const Tensor& line) { return reshape(line, {1, -1, 1}); }

Equations fluid_equations(const FluidDeck& problem, const Numbers& numbers) {
  const Fluid physics = problem.physics(numbers);
  const auto state = [names = problem.names](const NamedTensors& at) {
    return Fluid::State{at[names[0]], at[names[1]], at[names[2]]};
  };
  Equations equations{.from_grid = line_of, .to_grid = field_of};
  equations.rates = [=](const NamedTensors& at) {
    const auto [density, pressure, momentum] = physics.rates(state(at));
    const Label label("sources");
    const Variables points = problem.points_at(at["time"]);
    const DType dtype = density.dtype();
    const auto source = [&](int i) { return astype(line_of(problem.sources[i](points, numbers)), dtype); };
    return NamedTensors(problem.names, {density + source(0), pressure + source(1), momentum + source(2)});
  };
  equations.diagnostics = [=](const NamedTensors& at) {
    const Tensors fields = tree_map(field_of, at.in_order(problem.names));
    Tensors errors;
    for (const Coefficient& solution : problem.solutions) {
      errors.push_back(sqrt(mean(square(fields[errors.size()] - solution(problem.points_at(at["time"]), numbers)))));
    }
    return NamedTensors(problem.error_names, errors)
        .with({{"loss", mean(square(fields[0]))}, {"content", physics.spacing * sum(fields[0])}});
  };
  // The shortest wave is two cells long.
  equations.time_scale = [=](const NamedTensors& at) { return 0.5 * physics.crossing_time(state(at)); };
  equations.refolded = [=](const Variation& variation) { return fluid_equations(problem, variation.numbers); };
  return equations;
}

FluidDeck read_fluid_deck(Reader& reader, const Key& species) {
  Config& deck = reader.deck;
  const Key solver = deck["solver"];
  FluidDeck problem{.mesh = Mesh(reader, {"dy", "J", "g22", "g_22"}),
                    .atomic_mass = {species["AA"], uniform, Sign::positive}};
  if (problem.mesh.cells(0) != 1) deck["mesh"]["nx"].refuse("must be 1 more than twice MXG: the fluid lies along y");
  if (problem.mesh.cells(2) != 1) deck["mesh"]["nz"].refuse("must be 1: the fluid lies along y");
  problem.damps_at_fastest_wave =
      solver["signal_speed"].defaults_to("isothermal").one_of({"isothermal", "fastest"}) == "fastest";
  if (problem.mesh.follows_drbx()) {
    reader.ignore(solver["mxstep"]);
  } else {
    problem.most_steps = solver["mxstep"].defaults_to(20'000).integer(least_steps);
  }
  for (const char* tolerance : {"rtol", "atol"}) reader.ignore(solver[tolerance]);
  reader.allow_only(species["anomalous_D"], 0.0);
  return problem;
}

CheckedSettings check_fluid(const FluidDeck& problem) {
  CheckedSettings settings{problem.mesh.check(problem.mesh.points())};
  problem.atomic_mass.check({}, settings.physics);
  for (const Coefficient& source : problem.sources) {
    source.check(problem.mesh.points(), settings.physics);
    // Sources that agree at the start may differ later, so they are told apart at a time that is nothing special.
    source.describe(problem.points_at(std::numbers::egamma), settings.physics);
  }
  settings.physics["solver.signal_speed"] = problem.damps_at_fastest_wave ? "fastest" : "isothermal";
  return settings;
}

}  // namespace

Translation read_fluid(Reader& reader, const Key& species, const std::string& name) {
  FluidDeck problem = read_fluid_deck(reader, species);
  Translation translation = problem.mesh.outline("Periodic fluid");
  System& system = translation.model.system;
  system.fields = {{"N" + name, "density", 1, /*positive=*/true},
                   {"P" + name, "pressure", 1, /*positive=*/true},
                   {"NV" + name, "momentum"}};
  system.domain.whole_axes = names_of(system.domain.axes);
  system.domain.why_whole = "it flows along single lines, whose steps are too short to pay for messages";
  system.depends_on_time = true;
  system.diagnostics = {{"loss", "mean square density"}, {"content", "particle content"}};
  system.reals_per_cell = fluid_reals;

  const bool manufactured = reader.deck["solver"]["mms"].defaults_to(false).boolean();
  for (const Field& field : system.fields) {
    const Key table = reader.deck.section("fields", field.name);
    translation.fields.push_back(reader.initial_field(field, translation.model, manufactured));
    translation.layout.guards.push_back({.y = Guards::periodic});
    reader.ignore(table["bndry_all"]);
    problem.sources.emplace_back(manufactured ? table["source"] : table["source"].defaults_to(0.0), in_space,
                                 Sign::any);
    if (!manufactured) continue;
    problem.solutions.emplace_back(table["solution"], in_space, Sign::any);
    problem.error_names.push_back(field.long_name + "_error");
    system.diagnostics.push_back({problem.error_names.back(), "rms error of " + field.long_name});
  }

  problem.names = names_of(system.fields);
  system.equations = [problem](const RunConstants& /*run*/) { return fluid_equations(problem, {}); };
  translation.model.integrator = rk4_substeps(least_steps, problem.most_steps);
  translation.check = std::bind_front(check_fluid, problem);
  return translation;
}

}  // namespace wholestep::workflows::drbx
