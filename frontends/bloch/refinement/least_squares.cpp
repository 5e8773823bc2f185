#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "frontends/bloch/arrays.h"
#include "frontends/bloch/comparison/searches.h"
#include "frontends/bloch/refinement/minimiser.h"
#include "frontends/bloch/refinement/normal_equations.h"
#include "frontends/bloch/refinement/secant_search.h"
#include "frontends/bloch/refinement/weighted_residuals.h"

namespace wholestep::bloch {
namespace {

/// In standard uncertainties.
constexpr double converged_shift = 0.01;
/// Data that fit better than this are synthetic, and what is left of their residuals is rounding. Shifts are then
/// judged as if they fitted only this well.
constexpr double least_goodness = 0.1;
constexpr double first_damping = 1e-3;
constexpr double least_damping = 1e-9;
constexpr double damping_ratio = 10;
constexpr double greatest_damping = 1e4;
constexpr int gradients_per_jacobian = 25;

class LeastSquaresSteps final : public Minimiser {
 public:
  LeastSquaresSteps(Simulator& simulator, const BondRestraints& restraints)
      : simulator_(simulator), restraints_(restraints), unknowns_(simulator) {
    std::size_t reflections = 0;
    for (const View& view : simulator.fitted()) reflections += view.scored.size();
    if (reflections > parameter_count()) return;
    throw InputError(fmt::format(
        "least squares needs more reflections than parameters, but has {} for {}, with those of each rotation",
        reflections, parameter_count()));
  }

  [[nodiscard]] Iterate start() const override { return {.x = unknowns_.start(), .memory = {first_damping}}; }
  [[nodiscard]] bool ends_at_its_best() const override { return true; }
  [[nodiscard]] Model model(const std::vector<double>& x) const override { return unknowns_.model(x); }

  Assessment assess(const Iterate& iterate) override {
    const Simulation simulation = simulator_.simulate(model(iterate.x));
    here_ = weighted_residuals(simulator_, restraints_, simulation);
    const std::vector<double> jacobian = residual_jacobian(simulator_, restraints_, unknowns_, simulation);
    if (!std::ranges::all_of(jacobian, [](double entry) { return std::isfinite(entry); })) {
      throw Error("the intensities or their derivatives are not finite");
    }
    equations_.emplace(jacobian, here_.values);
    require_determined();
    return {here_.loss, largest_shift() < converged_shift};
  }

  bool advance(Iterate& iterate) override {
    for (double& damping = iterate.memory.front(); damping <= greatest_damping; damping *= damping_ratio) {
      const std::optional<Sample> found = search_from(iterate.x, damping);
      if (!found) continue;
      iterate.x = plus(iterate.x, 1, equations_->shift(found->point, damping));
      damping = std::max(damping / damping_ratio, least_damping);
      return true;
    }
    return false;
  }

  int describe(const std::vector<double>& x, Refinement& result) const override {
    std::vector<double> uncertainties;
    for (std::size_t i = 0; i < x.size(); ++i) uncertainties.push_back(goodness_of_fit() * unit_uncertainty(i));
    result.parameters = {{"values", as_array(x)}, {"uncertainties", as_array(uncertainties)}};
    result.thicknesses = unknowns_.thicknesses(x, uncertainties);
    for (int site = 0; site < result.structure.sites.size(); ++site) {
      result.uncertainties.push_back(site_uncertainties(result.structure, site));
    }
    result.largest_shift = largest_shift();
    const std::vector<double> covariance = equations_->covariance();
    result.position_covariance = unknowns_.position_covariance(covariance, goodness_of_fit());
    result.warnings = unknowns_.strong_correlations(covariance);
    return static_cast<int>(x.size());
  }

 private:
  [[nodiscard]] std::size_t parameter_count() const {
    const int for_each_rotation = 1 + later_searches(simulator_.experiment().settings()).parameters();
    return unknowns_.all().size() + for_each_rotation * simulator_.fitted().size();
  }

  [[nodiscard]] double goodness_of_fit() const {
    return std::sqrt(here_.chi_squared / (here_.reflections - parameter_count()));
  }

  [[nodiscard]] double judged_goodness() const { return std::max(goodness_of_fit(), least_goodness); }

  void require_determined() const {
    std::string names;
    for (const std::size_t i : equations_->undetermined())
      names += (names.empty() ? "" : ", ") + unknowns_.all()[i].name;
    if (names.empty()) return;
    throw InputError(
        fmt::format("least squares is singular: the data do not determine {}. Refine less, with "
                    "refinement.trainable or inputs.isotropic_displacements_only, or add restraints",
                    names));
  }

  /// For a goodness of fit of 1.
  [[nodiscard]] double unit_uncertainty(std::size_t unknown) const {
    std::vector<double> coefficients(unknowns_.all().size());
    coefficients[unknown] = 1;
    return equations_->uncertainty(coefficients);
  }

  [[nodiscard]] double largest_shift() const {
    const std::vector<double> shift = equations_->shift(equations_->whitened(equations_->gradient(), 0), 0);
    double largest = 0;
    for (std::size_t i = 0; i < shift.size(); ++i)
      largest = std::max(largest, std::abs(shift[i]) / unit_uncertainty(i));
    return largest / judged_goodness();
  }

  /// With residuals as large as those of measured data, Gauss-Newton steps converge only linearly, and a Jacobian costs
  /// a simulation or more for each unknown. So the damped step is followed by others that need only the gradient.
  std::optional<Sample> search_from(const std::vector<double>& x, double damping) {
    const auto sample = [&](const std::vector<double>& z) -> std::optional<Sample> {
      const std::vector<double> trial = plus(x, 1, equations_->shift(z, damping));
      if (!unknowns_.has_positive_thicknesses(trial)) return std::nullopt;
      const Simulation simulation = simulator_.simulate(model(trial));
      const double loss = weighted_residuals(simulator_, restraints_, simulation).loss.fitted;
      const std::vector<double> gradient = unknowns_.pull_back(squares_gradient(simulator_, restraints_, simulation));
      return Sample{z, loss, equations_->whitened(gradient, damping)};
    };
    const auto overreach = [&](const auto& z) { return unknowns_.overreach(equations_->shift(z, damping)); };
    const Sample start{std::vector<double>(x.size()), here_.loss.fitted,
                       equations_->whitened(equations_->gradient(), damping)};
    return secant_search({sample, overreach}, start, converged_shift * judged_goodness() / 2, gradients_per_jacobian);
  }

  /// Of the product of these weights with the numbers of a site.
  [[nodiscard]] double uncertainty(int site, const Atom& weights) const {
    Atoms all(simulator_.experiment().crystal().atoms().size());
    all[site] = weights;
    std::vector<double> coefficients;
    for (const Unknown& unknown : unknowns_.all()) coefficients.push_back(inner_product(all, unknown.effect));
    return goodness_of_fit() * equations_->uncertainty(coefficients);
  }

  [[nodiscard]] SiteUncertainties site_uncertainties(const Structure& structure, int site) const {
    Atom each{};
    for (int slot = 0; slot < slot_count; ++slot) {
      Atom unit{};
      unit[slot] = 1;
      each[slot] = uncertainty(site, unit);
    }
    return {.position = position_of(each),
            .occupancy = each[occupancy_slot],
            .u_iso = uncertainty(site, make_atom({}, u_equivalent_weights(structure.cell))),
            .u_aniso = structure.sites[site].u_aniso ? displacements_of(each) : Displacements{}};
  }

  Simulator& simulator_;
  const BondRestraints& restraints_;
  Unknowns unknowns_;
  /// At the iterate that was assessed last.
  WeightedResiduals here_;
  std::optional<NormalEquations> equations_;
};

}  // namespace

std::unique_ptr<Minimiser> make_least_squares(Simulator& simulator, const BondRestraints& restraints) {
  return std::make_unique<LeastSquaresSteps>(simulator, restraints);
}

}  // namespace wholestep::bloch
