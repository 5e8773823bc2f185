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
/// While the problem is still to be revised.
constexpr double provisional_shift = 1;
/// The loss is rough in the turns, and nobody quotes them. So they are followed until their shifts are this small, and
/// are then held for as long as they stay below `provisional_shift`.
constexpr double settled_turn = 0.3;
/// In degrees.
constexpr double longest_turn = 0.05;
/// Data that fit better than this are synthetic, and what is left of their residuals is rounding. Shifts are then
/// judged as if they fitted only this well.
constexpr double least_goodness = 0.1;
constexpr double first_damping = 1e-3;
constexpr double least_damping = 1e-9;
constexpr double damping_ratio = 10;
constexpr double greatest_damping = 1e4;
constexpr int gradients_per_search = 25;

class LeastSquaresSteps final : public Minimiser {
 public:
  LeastSquaresSteps(Simulator& simulator, Stage stage)
      : simulator_(simulator), stage_(stage), unknowns_(simulator, stage == Stage::with_turns) {
    std::size_t reflections = 0;
    for (const View& view : simulator.fitted()) reflections += view.scored.size();
    if (reflections > parameter_count()) return;
    throw InputError(fmt::format(
        "least squares needs more reflections than parameters, but has {} for {}, with those of each rotation",
        reflections, parameter_count()));
  }

  [[nodiscard]] Iterate start() const override { return {.x = unknowns_.start(), .memory = {first_damping}}; }
  [[nodiscard]] bool ends_at_its_best() const override { return true; }
  [[nodiscard]] Model model(const std::vector<double>& x) const override { return unknowns_.model(x, x); }

  Assessment assess(const Iterate& iterate) override {
    const Simulation simulation = simulator_.simulate(model(iterate.x));
    assessed_ = iterate.x;
    here_ = weighted_residuals(simulator_, simulation);
    gradient_ = squares_gradient(simulator_, unknowns_, simulation);
    const double fineness = stage_ == Stage::provisional ? 0.25 : 1;
    const std::vector<Array> jacobian = residual_jacobian(simulator_, unknowns_, simulation, fineness);
    const auto is_finite = [](const Array& block) { return std::isfinite(norm(block.values<double>())); };
    if (!std::isfinite(norm(gradient_)) || !std::ranges::all_of(jacobian, is_finite)) {
      throw Error("the intensities or their derivatives are not finite");
    }
    equations_.emplace(jacobian, shared());
    require_determined();
    return {here_.loss, largest_shift() < tolerance()};
  }

  [[nodiscard]] std::vector<std::string> names(bool with_turns) const override { return unknowns_.names(with_turns); }

  [[nodiscard]] std::vector<double> thickened(std::vector<double> x, int dataset, double factor) const override {
    for (std::size_t i = 0; i < shared(); ++i) {
      if (unknowns_.shared()[i].dataset == dataset && !unknowns_.shared()[i].twin) x[i] *= factor;
    }
    return x;
  }

  bool advance(Iterate& iterate) override {
    for (double& damping = iterate.memory.front(); damping <= greatest_damping; damping *= damping_ratio) {
      Sample here{iterate.x, here_.loss.fitted, gradient_};
      if (!turns_are_settled()) here = search_from(here, {damping, /*turns=*/true});
      here = search_from(here, {damping, /*turns=*/false});
      if (here.point == iterate.x) continue;
      iterate.x = here.point;
      damping = std::max(damping / damping_ratio, least_damping);
      return true;
    }
    iterate.memory.front() = first_damping;
    return false;
  }

  int describe(const std::vector<double>& x, Refinement& result) const override {
    std::vector<double> uncertainties;
    for (std::size_t i = 0; i < shared(); ++i) uncertainties.push_back(goodness_of_fit() * unit_uncertainty(i));
    result.parameters = {{"values", as_array(std::vector(x.data(), x.data() + shared()))},
                         {"uncertainties", as_array(uncertainties)}};
    result.thicknesses = unknowns_.thicknesses(x, uncertainties);
    result.twin_fractions = unknowns_.twin_fractions(x, uncertainties);
    for (int site = 0; site < result.structure.sites.size(); ++site) {
      result.uncertainties.push_back(site_uncertainties(result.structure, site));
    }
    result.largest_shift = largest_shift();
    const std::vector<double>& covariance = equations_->covariance();
    result.position_covariance = unknowns_.position_covariance(covariance, goodness_of_fit());
    result.warnings = unknowns_.strong_correlations(covariance);
    return static_cast<int>(shared());
  }

 private:
  [[nodiscard]] std::size_t shared() const { return unknowns_.shared().size(); }
  [[nodiscard]] double tolerance() const { return stage_ == Stage::provisional ? provisional_shift : converged_shift; }

  [[nodiscard]] std::size_t parameter_count() const {
    const int for_each_rotation = 1 + later_searches(simulator_.experiment().settings()).parameters();
    return shared() + for_each_rotation * simulator_.fitted().size();
  }

  [[nodiscard]] double goodness_of_fit() const {
    return std::sqrt(here_.chi_squared / (here_.reflections - parameter_count()));
  }

  [[nodiscard]] double judged_goodness() const { return std::max(goodness_of_fit(), least_goodness); }

  void require_determined() const {
    std::string names;
    for (const std::size_t i : equations_->undetermined())
      names += (names.empty() ? "" : ", ") + unknowns_.shared()[i].name;
    if (names.empty()) return;
    throw InputError(
        fmt::format("least squares is singular: the data do not determine {}. Refine less, with "
                    "refinement.fix or inputs.isotropic_displacements_only, or add restraints",
                    names));
  }

  /// For a goodness of fit of 1.
  [[nodiscard]] double unit_uncertainty(std::size_t unknown) const {
    return std::sqrt(equations_->covariance()[unknown * (shared() + 1)]);
  }

  /// How a search moves.
  struct Course {
    double damping = 0;
    bool turns = false;
  };

  [[nodiscard]] std::vector<double> held(std::vector<double> vector, const Course& course) const {
    if (!course.turns) std::ranges::fill(std::span(vector).subspan(shared()), 0);
    return vector;
  }

  // These two are of the step that a whitened gradient asks for, in standard uncertainties.

  [[nodiscard]] double largest_turn(const std::vector<double>& z) const {
    double largest = 0;
    for (std::size_t i = shared(); i < z.size(); i += 2) largest = std::max(largest, std::hypot(z[i], z[i + 1]));
    return largest / judged_goodness();
  }

  [[nodiscard]] double largest_shift(const std::vector<double>& z, double damping) const {
    const std::vector<double> shift = equations_->shift(z, damping);
    double largest = 0;
    for (std::size_t i = 0; i < shared(); ++i) largest = std::max(largest, std::abs(shift[i]) / unit_uncertainty(i));
    return largest / judged_goodness();
  }

  [[nodiscard]] bool turns_are_settled() const {
    return largest_turn(equations_->whitened(gradient_, 0)) < provisional_shift;
  }

  [[nodiscard]] double largest_shift() const {
    const std::vector<double> z = equations_->whitened(held(gradient_, {.turns = !turns_are_settled()}), 0);
    return std::max(largest_shift(z, 0), largest_turn(z));
  }

  /// The shared part as a whole, and each turn on its own.
  [[nodiscard]] std::vector<double> shortened(std::vector<double> z, double damping) const {
    const std::span<double> of_shared = std::span(z).first(shared());
    const double excess = std::max(unknowns_.overreach(assessed_, equations_->shift(z, damping)), 1.0);
    std::vector<double> of_turns = z;
    std::fill_n(of_turns.begin(), shared(), 0);
    const std::vector<double> turns = equations_->shift(of_turns, damping);
    for (double& entry : of_shared) entry /= excess;
    for (std::size_t i = shared(); i < z.size(); i += 2) {
      const double own_excess = std::max(std::hypot(turns[i], turns[i + 1]) / longest_turn, 1.0);
      z[i] /= own_excess;
      z[i + 1] /= own_excess;
    }
    return z;
  }

  /// With residuals as large as those of measured data, Gauss-Newton steps converge only linearly, and for a turn not
  /// always. So the damped step is followed by others that learn the true curvature from the gradients.
  Sample search_from(const Sample& start, const Course& course) {
    const double damping = course.damping;
    std::vector<Sample> tried;
    const auto place_of = [&](const std::vector<double>& z) {
      return plus(start.point, 1, held(equations_->shift(z, damping), course));
    };
    const auto in_whitened = [&](const std::vector<double>& z, const Sample& sample) {
      return Sample{z, sample.loss, equations_->whitened(held(sample.gradient, course), damping)};
    };
    const auto sample = [&](const std::vector<double>& z) -> std::optional<Sample> {
      Model trial = unknowns_.model(place_of(z), assessed_);
      if (std::ranges::any_of(trial.mountings, [](const Mounting& each) { return each.thicknesses[0] <= 0; }))
        return std::nullopt;
      const Simulation simulation = simulator_.simulate(std::move(trial));
      tried.push_back({place_of(z), weighted_residuals(simulator_, simulation).loss.fitted,
                       squares_gradient(simulator_, unknowns_, simulation)});
      return in_whitened(z, tried.back());
    };
    const auto is_small = [&](const std::vector<double>& z) {
      return largest_turn(z) < settled_turn &&
             largest_shift(z, damping) < (course.turns ? settled_turn : tolerance() / 2);
    };
    const Objective objective{sample, [&](std::vector<double> z) { return shortened(std::move(z), damping); }, is_small,
                              shared(), judged_goodness() * settled_turn / 2};
    const std::optional<Sample> found =
        secant_search(objective, in_whitened(std::vector<double>(start.point.size()), start), gradients_per_search);
    return found ? *std::ranges::find(tried, place_of(found->point), &Sample::point) : start;
  }

  /// Of the product of these weights with the numbers of a site.
  [[nodiscard]] double uncertainty(int site, const Atom& weights) const {
    Atoms all(simulator_.experiment().crystal().atoms().size());
    all[site] = weights;
    std::vector<double> coefficients;
    for (const Unknown& unknown : unknowns_.shared()) coefficients.push_back(inner_product(all, unknown.effect));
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
  Stage stage_;
  Unknowns unknowns_;
  /// At the iterate that was assessed last.
  std::vector<double> assessed_;
  WeightedResiduals here_;
  std::vector<double> gradient_;
  std::optional<NormalEquations> equations_;
};

}  // namespace

std::unique_ptr<Minimiser> make_least_squares(Simulator& simulator, Stage stage) {
  return std::make_unique<LeastSquaresSteps>(simulator, stage);
}

}  // namespace wholestep::bloch
