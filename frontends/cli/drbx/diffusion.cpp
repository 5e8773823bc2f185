#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <tuple>

#include "frontends/cli/agreement.h"
#include "frontends/cli/drbx/lanes.h"
#include "frontends/cli/drbx/mesh.h"
#include "frontends/plasma/diffusion_propagator.h"

namespace wholestep::cli::drbx {
namespace {

using plasma::Diffusion;
using plasma::DiffusionPropagator;

/// The peak resident memory of a run at 1024 x 1024, with P unlike N and a metric that depends on y.
constexpr int reals_per_cell = 50;

/// Of P / N. While it is uniform, the pressure obeys the density's own linear equation.
enum class Temperature : std::uint8_t { one, uniform, varying };

/// A cell of the density and the pressure.
struct Cell {
  double n = 0;
  double p = 0;

  /// Of cells that are equally dense, the same one comes first however the grid is cut.
  [[nodiscard]] auto order() const { return std::tuple(std::abs(n), n, p); }
};

Temperature temperature_of(const Tensors& fields) {
  if (on_every_rank(ranks::own_part(fields[0]) == ranks::own_part(fields[1]))) return Temperature::one;
  const Array density = ranks::own_part(fields[0]).astype(DType::float64);
  const Array pressure = ranks::own_part(fields[1]).astype(DType::float64);
  const std::span<const double> n = density.values<double>();
  const std::span<const double> p = pressure.values<double>();
  Cell densest{n[0], p[0]};
  for (std::size_t i = 1; i < n.size(); ++i) densest = std::ranges::max(densest, Cell{n[i], p[i]}, {}, &Cell::order);
  densest = std::ranges::max(from_each_rank(densest), {}, &Cell::order);
  const double ratio = densest.p / densest.n;
  // Room for the rounding of a long run that is being continued.
  const double slack = (fields[0].dtype() == DType::float32 ? 1e-5 : 1e-12) * std::abs(densest.p);
  const auto agree = [&](double x, double y) { return std::abs(y - ratio * x) <= slack; };
  return on_every_rank(std::ranges::equal(n, p, agree)) ? Temperature::uniform : Temperature::varying;
}

/// What the deck says.
struct Problem {
  Mesh mesh;
  Coefficient diffusivity;
  bool closed = true;
  AdaptiveOptions tolerances;
  /// Of N and P. They are zero for a field that has no function.
  std::array<Formula, 2> functions;

  /// Where the metric is needed.
  [[nodiscard]] Variables points() const {
    Variables all = mesh.points(closed ? 0 : 1);
    if (mesh.follows_drbx()) all.at("y") = slice(all.at("y"), 1, 0, 1);
    return all;
  }

  [[nodiscard]] Diffusion diffusion(const Numbers& numbers) const {
    const Variables at = points();
    const Metric metric = mesh.metric(at, numbers);
    const Units units = mesh.units(numbers);
    const Tensor normalised = diffusivity(at, numbers) / (square(units.gyroradius) * units.gyrofrequency);
    return Diffusion::from({metric.dx, metric.jacobian, metric.g11, normalised}, mesh.cells(0), closed);
  }

  [[nodiscard]] Shape shape() const { return {mesh.cells(0), mesh.cells(1), mesh.cells(2)}; }

  /// Whether N and P change together, if at all.
  [[nodiscard]] bool keeps_temperature(const Variation& variation) const {
    const auto changes = [&](const Formula& function) { return function.uses_any(variation.numbers); };
    return !variation.free_fields &&
           (std::ranges::none_of(functions, changes) || functions[0].is_same_as(functions[1], variation.numbers));
  }
};

class DiffusionEquations final : public Equations {
 public:
  DiffusionEquations(std::shared_ptr<const Problem> problem, DType precision, Temperature temperature,
                     const Diffusion& diffusion, DiffusionPropagator::Folded folded)
      : problem_(std::move(problem)),
        precision_(precision),
        temperature_(temperature),
        diffusion_(diffusion),
        propagator_(diffusion, std::move(folded)) {}

  [[nodiscard]] Tensors to_state(const Tensors& fields) const override { return fields; }
  [[nodiscard]] Tensors to_fields(const Tensors& state) const override { return state; }

  [[nodiscard]] Tensors step(const Tensors& state, const Tensors& /*parameters*/, const Tensor& dt) const override {
    const Tensor density = propagator_(state[0]);
    switch (temperature_) {
      case Temperature::one: return {density, density};
      case Temperature::uniform: return {density, propagator_(state[1])};
      case Temperature::varying: break;
    }
    // The integrator's own density serves only to carry the pressure.
    const DormandPrince integrate(std::bind_front(&Diffusion::rates, diffusion_), tolerances());
    return {density, integrate(Diffusion::State{state[0], state[1]}, 0.0, dt).pressure};
  }

  [[nodiscard]] bool is_always_stable() const override { return true; }
  [[nodiscard]] bool iterates() const override { return temperature_ == Temperature::varying; }

  [[nodiscard]] Tensors diagnostics(const Tensors& state, const Tensors& /*parameters*/) const override {
    const Tensor& n = state[0];
    return {mean(square(n)), mean(square(n - mean(n))), diffusion_.content(n), diffusion_.content(state[1])};
  }

  [[nodiscard]] std::shared_ptr<const Equations> refolded(const Variation& variation) const override {
    const Diffusion diffusion = problem_->diffusion(variation.numbers);
    return std::make_shared<const DiffusionEquations>(
        problem_, precision_, problem_->keeps_temperature(variation) ? temperature_ : Temperature::varying, diffusion,
        DiffusionPropagator::fold(diffusion, variation.dt, problem_->shape(), precision_));
  }

 private:
  /// The default is beyond the reach of float32.
  [[nodiscard]] AdaptiveOptions tolerances() const {
    AdaptiveOptions options = problem_->tolerances;
    if (precision_ == DType::float32) options.relative_tolerance = maximum(options.relative_tolerance, 1e-6);
    return options;
  }

  std::shared_ptr<const Problem> problem_;
  DType precision_;
  Temperature temperature_;
  Diffusion diffusion_;
  DiffusionPropagator propagator_;
};

void expect_temperature(const Tensor& density, const std::string& context) {
  const Array wide = ranks::own_part(density).astype(DType::float64);
  if (on_every_rank(std::ranges::min(wide.values<double>()) >= 0)) return;
  throw InputError(context + " is negative in places, which it may be only if the pressure is a multiple of it");
}

std::shared_ptr<const Equations> make_equations(const std::shared_ptr<const Problem>& problem,
                                                const std::string& density_context, const Onset& onset) {
  const Tensors fields = onset.fields();
  const Temperature temperature = temperature_of(fields);
  if (temperature == Temperature::varying) expect_temperature(fields[0], density_context);
  const Diffusion diffusion = problem->diffusion({});
  const auto fold = [&](const Tensor& dt) {
    return DiffusionPropagator::fold(diffusion, dt, problem->shape(), onset.precision);
  };
  return std::make_shared<const DiffusionEquations>(problem, onset.precision, temperature, diffusion,
                                                    compile(fold, onset.options)(onset.dt));
}

}  // namespace

Lane read_diffusion(Reader& reader, const Key& species, const std::string& name) {
  Problem problem{.mesh = Mesh(reader, {}), .diffusivity = {species["anomalous_D"], in_space, Sign::not_negative}};
  Lane lane = problem.mesh.outline("Anomalous diffusion");
  lane.model.cutting = {{"y", "z"}, "a step couples all the cells of a line along x"};
  lane.model.fields = {{"N" + name, "density"}, {"P" + name, "pressure"}};
  lane.model.diagnostics = {{"loss", "mean square density"},
                            {"variance", "variance of density"},
                            {"content", "particle content"},
                            {"pressure_content", "pressure content"}};
  lane.model.reals_per_cell = reals_per_cell;

  Settings physics;
  for (std::size_t i = 0; const Field& field : lane.model.fields) {
    lane.fields.push_back(reader.initial_field(field, lane.model));
    lane.guards.push_back({.x = reader.has_zero_slope(field, physics) ? Guards::mirror : Guards::odd});
    if (const auto* function = std::get_if<Formula>(&lane.fields.back().source)) problem.functions[i] = *function;
    reader.allow_only(reader.deck.section("fields", field.name)["source"], 0.0);
    ++i;
  }
  problem.closed = lane.guards.front().x == Guards::mirror;
  problem.tolerances = reader.adaptive_options({1e-10, 1e-12, 1'000'000}, physics);
  reader.ignore(species["AA"]);
  reader.ignore(reader.deck["solver"]["mms"]);

  const auto shared = std::make_shared<const Problem>(std::move(problem));
  lane.model.make_equations = std::bind_front(make_equations, shared, lane.fields.front().context);
  lane.check = [shared, physics] {
    LaneSettings settings{shared->mesh.check(shared->mesh.points()), physics};
    if (!shared->closed) std::ignore = shared->mesh.check(shared->points());
    shared->diffusivity.check(shared->points(), settings.physics);
    return settings;
  };
  return lane;
}

}  // namespace wholestep::cli::drbx
