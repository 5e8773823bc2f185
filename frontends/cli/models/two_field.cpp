#include "frontends/cli/models/two_field.h"

#include <wholestep/compile.h>

#include "frontends/cli/models/fci_domain.h"
#include "frontends/plasma/fci/two_field.h"

namespace wholestep::cli {
namespace {

using fci::TwoField;

/// The peak resident memory of a run at 256 x 128 x 32 grows by 22 reals a cell.
constexpr int two_field_reals = 24;

/// Folded in float64, and then rounded.
TwoField::Coefficients fold_in(DType precision, const TwoField& physics, const fci::Geometry& geometry) {
  const auto rounded = [&](const Tensor& x) { return x.dtype() == DType::float64 ? astype(x, precision) : x; };
  return tree_map(rounded, physics.fold(geometry));
}

/// The state is n, v and the background, which no step changes.
class TwoFieldEquations final : public Equations {
 public:
  TwoFieldEquations(FciDomain domain, const TwoField& physics, DType precision, TwoField::Coefficients coefficients)
      : domain_(std::move(domain)), physics_(physics), precision_(precision), coefficients_(std::move(coefficients)) {}

  [[nodiscard]] Tensors to_state(const Tensors& fields) const override { return fields; }
  [[nodiscard]] Tensors to_fields(const Tensors& state) const override { return state; }

  [[nodiscard]] Tensors step(const Tensors& state, const Tensors& parameters, const Tensor& dt) const override {
    const TwoField::State next = physics_.step(moving(state), coefficients_, given(state, parameters), dt);
    return {next.density, next.velocity, state.at(2)};
  }

  [[nodiscard]] Tensors diagnostics(const Tensors& state, const Tensors& parameters) const override {
    const TwoField::Diagnostics found = physics_.diagnostics(moving(state), coefficients_, given(state, parameters));
    return {found.loss, found.content, found.checksum};
  }

  [[nodiscard]] Tensors with_fixed_parts(Tensors state, const Tensors& start) const override {
    state.at(2) = start.at(2);
    return state;
  }

  [[nodiscard]] Tensors stable_step(const Tensors& state, const Tensors& parameters) const override {
    return {physics_.stable_step(moving(state), coefficients_, given(state, parameters))};
  }

  [[nodiscard]] std::shared_ptr<const Equations> refolded(const Variation& variation) const override {
    if (!variation.reshapes) return nullptr;
    const TwoField::Coefficients coefficients = fold_in(precision_, physics_, domain_.reshape(variation.parameters));
    return std::make_shared<const TwoFieldEquations>(domain_, physics_, precision_, coefficients);
  }

 private:
  static TwoField::State moving(const Tensors& state) { return {state.at(0), state.at(1)}; }

  [[nodiscard]] TwoField::Parameters given(const Tensors& state, const Tensors& parameters) const {
    return {.rho = astype(domain_.own_parameters(parameters).at(0), precision_), .background = state.at(2)};
  }

  FciDomain domain_;
  TwoField physics_;
  DType precision_;
  TwoField::Coefficients coefficients_;
};

}  // namespace

Model read_two_field(Config& deck) {
  const FciDomain domain = read_fci_domain(deck);
  if (const Key limiter = deck["geometry"]["x_lim"]; limiter.given()) {
    limiter.refuse("would have no effect, since only the four-field model has a sheath");
  }
  const TwoField physics{.grid = domain.geometry.grid, .scheme = domain.scheme, .parallel = domain.parallel};

  Model model = domain.outline("Two-field", {{"rho", TwoField::Parameters().rho.item(), Sign::positive}}, {});
  model.cutting.axes = names_of(model.axes);
  model.fields = {{"n", "density", 1, /*positive=*/true},
                  {"v", "parallel velocity"},
                  {"nb", "background density", 1, /*positive=*/true}};
  model.diagnostics = {{"loss", "loss"}, {"content", "particle content"}, {"checksum", "checksum"}};
  model.reals_per_cell += two_field_reals;
  model.was_corrected = [scheme = domain.scheme](const std::vector<double>& values) {
    return scheme == fci::Scheme::corrected && values.back() != 1;
  };
  model.make_equations = [=](const Onset& onset) {
    const fci::Geometry& geometry = domain.checked_geometry(onset.options);
    const auto coefficients = compile([&] { return fold_in(onset.precision, physics, geometry); }, onset.options)();
    return std::make_shared<const TwoFieldEquations>(domain, physics, onset.precision, coefficients);
  };
  return model;
}

}  // namespace wholestep::cli
