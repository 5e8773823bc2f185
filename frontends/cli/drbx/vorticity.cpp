#include "frontends/plasma/vorticity.h"

#include <functional>

#include "frontends/cli/drbx/lanes.h"
#include "frontends/cli/drbx/mesh.h"

namespace wholestep::cli::drbx {
namespace {

using plasma::Vorticity;

/// The peak resident memory of a run at 1024 x 1024.
constexpr int reals_per_cell = 55;

/// What the deck says.
struct Problem {
  Mesh mesh;
  Coefficient atomic_mass;
  Helmholtz::Wall wall = Helmholtz::Wall::zero_value;
  AdaptiveOptions tolerances;

  [[nodiscard]] Vorticity physics(const Numbers& numbers) const {
    const Metric metric = mesh.metric(mesh.points(), numbers);
    return {metric.dx, metric.dz, metric.g11, metric.g33, metric.field_strength, atomic_mass({}, numbers), wall};
  }
};

/// The integrator runs ahead of the frames, which are read from its last step. It works on the plane of x and z.
struct State {
  Tensor frame;
  Tensor time;
  AdaptiveStep<Tensor> step;
};

const std::vector<std::string> carried{"time",           "step_end",        "step_length",     "next_step_length",
                                       "accepted_steps", "rejected_steps",  "step_start_Vort", "step_middle_Vort",
                                       "step_end_Vort",  "step_start_rate", "step_end_rate"};

Tensors as_list(const State& state) {
  const auto& [clock, start, middle, end, start_rate, end_rate] = state.step;
  return {state.frame,    state.time, clock.time, clock.step, clock.next_step, clock.accepted,
          clock.rejected, start,      middle,     end,        start_rate,      end_rate};
}

State as_state(const Tensors& t) {
  return {t[0], t[1], {{t[2], t[3], t[4], t[5], t[6]}, t[7], t[8], t[9], t[10], t[11]}};
}

Tensor plane_of(const Tensor& field) { return reshape(field, {field.shape()[0], field.shape()[2]}); }

class VorticityEquations final : public Equations {
 public:
  VorticityEquations(std::shared_ptr<const Problem> problem, double start, const Numbers& numbers)
      : problem_(std::move(problem)),
        start_(start),
        physics_(problem_->physics(numbers)),
        integrator_(std::bind_front(&Vorticity::rate, physics_), problem_->tolerances) {}

  [[nodiscard]] Tensors to_state(const Tensors& fields) const override {
    const Tensor time = start_;
    return as_list({fields[0], time, integrator_.begin(plane_of(fields[0]), time)});
  }

  [[nodiscard]] Tensors to_fields(const Tensors& state) const override { return {state[0]}; }

  [[nodiscard]] Tensors derived_fields(const Tensors& state) const override {
    return {expand_dims(physics_.potential(plane_of(state[0])), 1)};
  }

  [[nodiscard]] Tensors step(const Tensors& state, const Tensors& /*parameters*/, const Tensor& dt) const override {
    const State now = as_state(state);
    const Tensor time = now.time + dt;
    const AdaptiveStep<Tensor> covering = integrator_.advance(now.step, time);
    return as_list({expand_dims(integrator_.state_at(covering, time), 1), time, covering});
  }

  [[nodiscard]] bool is_always_stable() const override { return true; }
  [[nodiscard]] bool iterates() const override { return true; }

  [[nodiscard]] Tensors diagnostics(const Tensors& state, const Tensors& /*parameters*/) const override {
    const auto [mean_square, energy, circulation] = physics_.diagnostics(plane_of(state[0]));
    const AdaptiveClock clock = as_state(state).step.clock;
    return {mean_square, energy, circulation, astype(clock.accepted, DType::float64),
            astype(clock.rejected, DType::float64)};
  }

  [[nodiscard]] std::shared_ptr<const Equations> refolded(const Variation& variation) const override {
    return std::make_shared<const VorticityEquations>(problem_, start_, variation.numbers);
  }

 private:
  std::shared_ptr<const Problem> problem_;
  double start_;
  Vorticity physics_;
  DormandPrince<std::function<Tensor(const Tensor&)>> integrator_;
};

void read_switches(const Key& table) {
  if (table["type"].given()) table["type"].some_of({"vorticity"});
  Reader::expect_off(table["phi_dissipation"]);
  for (const char* term : {"exb_advection", "exb_advection_simplified"}) Reader::allow_only(table[term], true);
  for (const char* term :
       {"diamagnetic", "diamagnetic_polarisation", "bndry_flux", "poloidal_flows", "split_n0", "vort_dissipation",
        "collisional_friction", "phi_boundary_relax", "phi_sheath_dissipation", "damp_core_vorticity"}) {
    Reader::allow_only(table[term], false);
  }
}

}  // namespace

Lane read_vorticity(Reader& reader) {
  Config& deck = reader.deck;
  const Key table = deck["vorticity"];
  Problem problem{.mesh = Mesh(reader, {"dx", "dz", "J", "g11", "g33", "Bxy"}),
                  .atomic_mass = {table["average_atomic_mass"].defaults_to(2.0), uniform, Sign::positive}};
  if (problem.mesh.cells(1) != 1) deck["mesh"]["ny"].refuse("must be 1: the vorticity lies in the plane of x and z");
  read_switches(table);

  Lane lane = problem.mesh.outline("Electrostatic vorticity");
  const Field field{"Vort", "vorticity"};
  lane.component_labels = {"vorticity"};
  lane.model.fields = {field};
  lane.model.derived_fields = {{"phi", "potential"}};
  lane.model.cutting.reason = "its grid is one plane, across which every stage of a step solves for the potential";
  lane.model.carried = carried;
  lane.model.diagnostics = {{"loss", "mean square vorticity"},
                            {"energy", "energy"},
                            {"circulation", "mean vorticity"},
                            {"accepted_steps", "accepted steps"},
                            {"rejected_steps", "rejected steps"}};
  lane.model.reals_per_cell = reals_per_cell;
  lane.fields = {reader.initial_field(field, lane.model)};

  Settings physics;
  const bool zero_slope = reader.has_zero_slope(field, physics);
  if (zero_slope) problem.wall = Helmholtz::Wall::zero_slope;
  lane.guards = {{.x = zero_slope ? Guards::mirror : Guards::odd}, {.x = Guards::odd_repeated}};
  problem.tolerances = reader.adaptive_options({}, physics);
  reader.allow_only(deck.section("fields", field.name)["source"], 0.0);
  reader.ignore(deck["solver"]["mms"]);

  const auto shared = std::make_shared<const Problem>(std::move(problem));
  lane.model.make_equations = [shared](const Onset& onset) {
    return std::make_shared<const VorticityEquations>(shared, onset.time, Numbers{});
  };
  lane.check = [shared, physics] {
    LaneSettings settings{shared->mesh.check(shared->mesh.points()), physics};
    shared->atomic_mass.check({}, settings.physics);
    return settings;
  };
  return lane;
}

}  // namespace wholestep::cli::drbx
