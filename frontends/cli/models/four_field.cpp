#include "frontends/cli/models/four_field.h"

#include <fmt/core.h>
#include <wholestep/compile.h>

#include "frontends/cli/models/fci_domain.h"
#include "frontends/plasma/fci/four_field.h"

namespace wholestep::cli {
namespace {

using fci::FourField;

/// The fields, their stages, the Krylov vectors and the preconditioner. It is more for the wide stencil of DRBX.
constexpr int four_field_reals = 160;
constexpr double default_solver_tolerance = 1e-10;
constexpr int most_solver_iterations = 1'000'000;

FourField::Fields four_of(const Tensors& list, std::size_t first = 0) {
  return {list.at(first), list.at(first + 1), list.at(first + 2), list.at(first + 3)};
}

FourField::State unlisted(const Tensors& state) { return {four_of(state), state.at(4), state.at(5), state.at(6)}; }

Tensors listed(const FourField::State& state) {
  const auto& [n, w, v_i, v_e] = state.fields;
  return {n, w, v_i, v_e, state.potential, state.iterations, state.residual};
}

class FourFieldEquations final : public Equations {
 public:
  FourFieldEquations(FciDomain domain, FourField physics, FourField::Coefficients coefficients)
      : domain_(std::move(domain)), physics_(std::move(physics)), coefficients_(std::move(coefficients)) {}

  [[nodiscard]] Tensors to_state(const Tensors& fields) const override {
    return listed(FourField::start(four_of(fields)));
  }
  [[nodiscard]] Tensors to_fields(const Tensors& state) const override { return {state.begin(), state.begin() + 4}; }

  [[nodiscard]] Tensors step(const Tensors& state, const Tensors& parameters, const Tensor& dt) const override {
    return listed(physics_.step(unlisted(state), coefficients_, given(parameters), dt));
  }

  [[nodiscard]] bool iterates() const override { return true; }

  [[nodiscard]] Tensors diagnostics(const Tensors& state, const Tensors& parameters) const override {
    const FourField::Diagnostics found = physics_.diagnostics(unlisted(state), coefficients_, given(parameters));
    return {found.loss, found.content, found.target_flux, found.iterations, found.residual};
  }

  [[nodiscard]] Tensors derived_fields(const Tensors& state) const override {
    const FourField::State now = unlisted(state);
    return {physics_.potential(now.fields.vorticity, now.potential, coefficients_).x};
  }

  [[nodiscard]] Tensors stable_step(const Tensors& state, const Tensors& parameters) const override {
    return {physics_.stable_step(unlisted(state), coefficients_, given(parameters))};
  }

  // The preconditioner stays that of the deck's shape. It changes how soon a solve ends, and not where.
  [[nodiscard]] std::shared_ptr<const Equations> refolded(const Variation& variation) const override {
    if (!variation.reshapes) return nullptr;
    const fci::Geometry geometry = domain_.reshape(variation.parameters);
    return std::make_shared<const FourFieldEquations>(domain_, physics_, physics_.fold(geometry));
  }

 private:
  [[nodiscard]] FourField::Parameters given(const Tensors& parameters) const {
    const Tensors own = domain_.own_parameters(parameters);
    return {own.at(0), own.at(1), own.at(2), four_of(own, 3)};
  }

  FciDomain domain_;
  FourField physics_;
  FourField::Coefficients coefficients_;
};

std::vector<Parameter> four_field_parameters() {
  const auto [rho, temperature, mass_ratio, diffusivity] = FourField::Parameters();
  return {{"rho", rho.item(), Sign::positive},
          {"Te", temperature.item(), Sign::not_negative},
          {"mu", mass_ratio.item(), Sign::not_negative},
          {"D_n", diffusivity.density.item(), Sign::not_negative},
          {"D_w", diffusivity.vorticity.item(), Sign::not_negative},
          {"D_vi", diffusivity.ion_velocity.item(), Sign::not_negative},
          {"D_ve", diffusivity.electron_velocity.item(), Sign::not_negative}};
}

SolveOptions read_solver(const Key& table) {
  SolveOptions options;
  const double tolerance = table["tolerance"].defaults_to(default_solver_tolerance).positive_real();
  if (tolerance >= 1) table["tolerance"].refuse(fmt::format("must be less than 1, not {}", tolerance));
  options.tolerance = tolerance;
  options.max_iterations =
      table["max_iterations"].defaults_to(options.max_iterations).integer(1, most_solver_iterations);
  return options;
}

std::shared_ptr<const Equations> fold_four_field(const FciDomain& domain, FourField physics, const Onset& onset) {
  const fci::Geometry& geometry = domain.checked_geometry(onset.options);
  const FourField::Coefficients coefficients = compile([&] { return physics.fold(geometry); }, onset.options)();
  physics.solve.preconditioner = physics.preconditioner(coefficients, onset.options.sharding);
  return std::make_shared<const FourFieldEquations>(domain, physics, coefficients);
}

}  // namespace

Model read_four_field(Config& deck) {
  const FciDomain domain = read_fci_domain(deck);
  if (const Key precision = deck["runtime"]["precision"]; precision.given() && precision.text() == "float32") {
    precision.refuse("cannot be float32; the four-field model is in float64");
  }
  const FourField physics{.grid = domain.geometry.grid,
                          .scheme = domain.scheme,
                          .parallel = domain.parallel,
                          .targets = read_sheath_targets(deck["geometry"], domain),
                          .solve = read_solver(deck["solver"])};

  Model model = domain.outline("Four-field", four_field_parameters(), physics.targets);
  model.cutting = {{"z"}, "the potential is preconditioned on whole planes"};
  model.fields = {{"n", "density", 1, /*positive=*/true},
                  {"w", "vorticity"},
                  {"vi", "ion parallel velocity"},
                  {"ve", "electron parallel velocity"}};
  model.derived_fields = {{"phi", "potential"}};
  model.carried = {"phi", "iterations", "residual"};
  model.diagnostics = {{"loss", "loss"},
                       {"content", "particle content"},
                       {"target_flux", "target flux"},
                       {"iterations", "solver iterations"},
                       {"residual", "solver residual"}};
  model.reals_per_cell += four_field_reals;
  model.was_corrected = [physics, first = domain.shape_parameters.size()](const std::vector<double>& values) {
    const bool centred_at_limiter = physics.targets.limiter && physics.parallel == fci::Parallel::centred;
    const bool other_sheath_speed = physics.targets.any() && values.at(first + 1) != 1;
    return physics.scheme == fci::Scheme::corrected &&
           (values.at(first) != 1 || centred_at_limiter || other_sheath_speed);
  };
  model.make_equations = std::bind_front(fold_four_field, domain, physics);
  return model;
}

}  // namespace wholestep::cli
