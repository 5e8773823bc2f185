#include "frontends/plasma/fluid.h"

#include <functional>
#include <numbers>

#include "frontends/cli/drbx/lanes.h"
#include "frontends/cli/drbx/mesh.h"

namespace wholestep::cli::drbx {
namespace {

using plasma::Fluid;

/// The peak resident memory of a run of a million cells.
constexpr int reals_per_cell = 60;
/// Steps in an interval. DRBX always takes this many.
constexpr std::int64_t least_steps = 20;
/// RK4 is stable until the fastest wave crosses about this many cells in a step.
constexpr double stable_courant_number = 1.39;

/// What the deck says.
struct Problem {
  Mesh mesh;
  Coefficient atomic_mass;
  bool damps_at_fastest_wave = false;
  std::int64_t most_steps = least_steps;
  /// For N, P and NV. There are no solutions unless they are manufactured.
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

/// Along the line, as a vector.
struct State {
  Fluid::State fluid;
  Tensor time;
};

Tensor line_of(const Tensor& field) { return reshape(field, {-1}); }
State as_state(const Tensors& t) { return {{line_of(t[0]), line_of(t[1]), line_of(t[2])}, t[3]}; }

Tensors as_list(const State& state) {
  const auto field_of = [](const Tensor& line) { return reshape(line, {1, -1, 1}); };
  return {field_of(state.fluid.density), field_of(state.fluid.pressure), field_of(state.fluid.momentum), state.time};
}

class FluidEquations final : public Equations {
 public:
  FluidEquations(std::shared_ptr<const Problem> problem, double start, Numbers numbers)
      : problem_(std::move(problem)),
        start_(start),
        numbers_(std::move(numbers)),
        physics_(problem_->physics(numbers_)) {}

  [[nodiscard]] Tensors to_state(const Tensors& fields) const override { return joined(fields, {start_}); }
  [[nodiscard]] Tensors to_fields(const Tensors& state) const override { return {state[0], state[1], state[2]}; }

  [[nodiscard]] Tensors step(const Tensors& state, const Tensors& /*parameters*/, const Tensor& dt) const override {
    const State first = as_state(state);
    const Tensor steps = steps_for(first, dt);
    const auto rates = std::bind_front(&FluidEquations::rates, this);
    const Tensor length = dt / steps;
    const State last = scan(steps, first, [&](const State& now) { return rk4(rates, now, length); });
    return as_list({last.fluid, first.time + dt});
  }

  [[nodiscard]] Tensors diagnostics(const Tensors& state, const Tensors& /*parameters*/) const override {
    Tensors values{mean(square(state[0])), physics_.spacing * sum(state[0])};
    for (std::size_t i = 0; const Coefficient& solution : problem_->solutions) {
      values.push_back(sqrt(mean(square(state[i++] - solution(problem_->points_at(state[3]), numbers_)))));
    }
    return values;
  }

  [[nodiscard]] Tensors stable_step(const Tensors& state, const Tensors& /*parameters*/) const override {
    return {stable_courant_number * problem_->most_steps * physics_.crossing_time(as_state(state).fluid)};
  }

  [[nodiscard]] std::shared_ptr<const Equations> refolded(const Variation& variation) const override {
    return std::make_shared<const FluidEquations>(problem_, start_, variation.numbers);
  }

 private:
  /// So many that no wave crosses more than a cell in one.
  [[nodiscard]] Tensor steps_for(const State& state, const Tensor& dt) const {
    const Tensor needed = floor(dt / physics_.crossing_time(state.fluid)) + 1;
    return astype(where(needed > least_steps, minimum(needed, Tensor(problem_->most_steps)), least_steps),
                  DType::int64);
  }

  [[nodiscard]] State rates(const State& state) const {
    const auto [density, pressure, momentum] = physics_.rates(state.fluid);
    const Label label("sources");
    const Variables points = problem_->points_at(state.time);
    const auto source = [&](int i) { return astype(line_of(problem_->sources[i](points, numbers_)), density.dtype()); };
    return {{density + source(0), pressure + source(1), momentum + source(2)}, 1.0};
  }

  std::shared_ptr<const Problem> problem_;
  double start_;
  Numbers numbers_;
  Fluid physics_;
};

Problem read_problem(Reader& reader, const Key& species) {
  Config& deck = reader.deck;
  const Key solver = deck["solver"];
  Problem problem{.mesh = Mesh(reader, {"dy", "J", "g22", "g_22"}),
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

LaneSettings check(const Problem& problem) {
  LaneSettings settings{problem.mesh.check(problem.mesh.points())};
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

Lane read_fluid(Reader& reader, const Key& species, const std::string& name) {
  Problem problem = read_problem(reader, species);
  Lane lane = problem.mesh.outline("Periodic fluid");
  lane.model.fields = {{"N" + name, "density", 1, /*positive=*/true},
                       {"P" + name, "pressure", 1, /*positive=*/true},
                       {"NV" + name, "momentum"}};
  lane.model.cutting.reason = "it flows along single lines, whose steps are too short to pay for messages";
  lane.model.carried = {"time"};
  lane.model.diagnostics = {{"loss", "mean square density"}, {"content", "particle content"}};
  lane.model.reals_per_cell = reals_per_cell;

  const bool manufactured = reader.deck["solver"]["mms"].defaults_to(false).boolean();
  for (const Field& field : lane.model.fields) {
    const Key table = reader.deck.section("fields", field.name);
    lane.fields.push_back(reader.initial_field(field, lane.model, manufactured));
    lane.guards.push_back({.y = Guards::periodic});
    reader.ignore(table["bndry_all"]);
    problem.sources.emplace_back(manufactured ? table["source"] : table["source"].defaults_to(0.0), in_space,
                                 Sign::any);
    if (!manufactured) continue;
    problem.solutions.emplace_back(table["solution"], in_space, Sign::any);
    lane.model.diagnostics.push_back({field.long_name + "_error", "rms error of " + field.long_name});
  }

  const auto shared = std::make_shared<const Problem>(std::move(problem));
  lane.model.make_equations = [shared](const Onset& onset) {
    return std::make_shared<const FluidEquations>(shared, onset.time, Numbers{});
  };
  lane.check = [shared] { return check(*shared); };
  return lane;
}

}  // namespace wholestep::cli::drbx
