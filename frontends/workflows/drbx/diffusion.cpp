#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <tuple>

#include "frontends/plasma/diffusion_propagator.h"
#include "frontends/workflows/common/ranks.h"
#include "frontends/workflows/drbx/mesh.h"
#include "frontends/workflows/drbx/reader.h"

namespace wholestep::workflows::drbx {
namespace {

using plasma::Diffusion;
using plasma::DiffusionPropagator;

/// The peak resident memory of a run at 1024 x 1024, with P unlike N and a metric that depends on y.
constexpr int diffusion_reals = 50;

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
struct DiffusionDeck {
  Mesh mesh;
  Coefficient diffusivity;
  bool closed = true;
  AdaptiveOptions tolerances;
  /// Of N and P. The function is zero for a field that has none.
  std::vector<std::string> names;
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

/// The default is beyond the reach of float32.
AdaptiveOptions tolerances_in(DType precision, AdaptiveOptions options) {
  if (precision == DType::float32) options.relative_tolerance = maximum(options.relative_tolerance, 1e-6);
  return options;
}

Equations diffusion_equations(const DiffusionDeck& problem, DType precision, Temperature temperature,
                              const Diffusion& diffusion, DiffusionPropagator::Folded folded) {
  const auto state = [names = problem.names](const NamedTensors& at) {
    return Diffusion::State{at[names[0]], at[names[1]]};
  };
  Equations equations{.iterates = temperature == Temperature::varying};
  equations.rates = [=, names = problem.names](const NamedTensors& at) {
    const auto [density, pressure] = diffusion.rates(state(at));
    return NamedTensors(names, {density, pressure});
  };
  equations.exact_step = [=, names = problem.names, tolerances = tolerances_in(precision, problem.tolerances),
                          propagate = DiffusionPropagator(diffusion, std::move(folded))](const NamedTensors& at,
                                                                                         const Tensor& dt) {
    const Tensor density = propagate(state(at).density);
    if (temperature == Temperature::one) return NamedTensors(names, {density, density});
    if (temperature == Temperature::uniform) return NamedTensors(names, {density, propagate(state(at).pressure)});
    // The integrator's own density serves only to carry the pressure.
    const DormandPrince integrate(std::bind_front(&Diffusion::rates, diffusion), tolerances);
    return NamedTensors(names, {density, integrate(state(at), 0.0, dt).pressure});
  };
  equations.diagnostics = [=](const NamedTensors& at) -> NamedTensors {
    const auto [n, p] = state(at);
    return {{"loss", mean(square(n))},
            {"variance", mean(square(n - mean(n)))},
            {"content", diffusion.content(n)},
            {"pressure_content", diffusion.content(p)}};
  };
  return equations;
}

void expect_temperature(const Tensor& density, const std::string& context) {
  const Array wide = ranks::own_part(density).astype(DType::float64);
  if (on_every_rank(std::ranges::min(wide.values<double>()) >= 0)) return;
  throw InputError(context + " is negative in places, which it may be only if the pressure is a multiple of it");
}

Equations fold_diffusion(const DiffusionDeck& problem, const std::string& density_context, const RunConstants& run) {
  const Tensors fields = run.initial_fields();
  const Temperature temperature = temperature_of(fields);
  if (temperature == Temperature::varying) expect_temperature(fields[0], density_context);
  const auto fold = [shape = problem.shape(), precision = run.precision](const Diffusion& diffusion, const Tensor& dt) {
    return DiffusionPropagator::fold(diffusion, dt, shape, precision);
  };
  const Diffusion as_written = problem.diffusion({});
  Equations equations =
      diffusion_equations(problem, run.precision, temperature, as_written,
                          compile([&](const Tensor& dt) { return fold(as_written, dt); }, run.options)(run.dt));
  equations.refolded = [=, precision = run.precision](const Variation& variation) {
    const Diffusion varied = problem.diffusion(variation.numbers);
    return diffusion_equations(problem, precision,
                               problem.keeps_temperature(variation) ? temperature : Temperature::varying, varied,
                               fold(varied, variation.dt));
  };
  return equations;
}

}  // namespace

Translation read_diffusion(Reader& reader, const Key& species, const std::string& name) {
  DiffusionDeck problem{.mesh = Mesh(reader, {}),
                        .diffusivity = {species["anomalous_D"], in_space, Sign::not_negative}};
  Translation translation = problem.mesh.outline("Anomalous diffusion");
  System& system = translation.model.system;
  system.domain.whole_axes = {"x"};
  system.domain.why_whole = "a step couples all the cells of a line along x";
  system.fields = {{"N" + name, "density"}, {"P" + name, "pressure"}};
  system.diagnostics = {{"loss", "mean square density"},
                        {"variance", "variance of density"},
                        {"content", "particle content"},
                        {"pressure_content", "pressure content"}};
  system.reals_per_cell = diffusion_reals;

  Settings physics;
  for (std::size_t i = 0; const Field& field : system.fields) {
    translation.fields.push_back(reader.initial_field(field, translation.model));
    translation.layout.guards.push_back({.x = reader.has_zero_slope(field, physics) ? Guards::mirror : Guards::odd});
    if (const auto* function = std::get_if<Formula>(&translation.fields.back().source))
      problem.functions[i] = *function;
    reader.allow_only(reader.deck.section("fields", field.name)["source"], 0.0);
    ++i;
  }
  problem.closed = translation.layout.guards.front().x == Guards::mirror;
  problem.tolerances = reader.adaptive_options({1e-10, 1e-12, 1'000'000}, physics);
  reader.ignore(species["AA"]);
  reader.ignore(reader.deck["solver"]["mms"]);

  problem.names = names_of(system.fields);
  system.equations = std::bind_front(fold_diffusion, problem, translation.fields.front().context);
  translation.model.integrator = exact_steps();
  translation.check = [problem, physics] {
    CheckedSettings settings{problem.mesh.check(problem.mesh.points()), physics};
    if (!problem.closed) std::ignore = problem.mesh.check(problem.points());
    problem.diffusivity.check(problem.points(), settings.physics);
    return settings;
  };
  return translation;
}

}  // namespace wholestep::workflows::drbx
