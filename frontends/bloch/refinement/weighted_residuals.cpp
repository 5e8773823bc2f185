#include "frontends/bloch/refinement/weighted_residuals.h"

#include <cmath>

#include "frontends/bloch/arrays.h"
#include "frontends/bloch/comparison/residuals.h"

namespace wholestep::bloch {
namespace {

/// More directions share more of the work of propagation, but take more memory, and the last call wastes the spare
/// ones.
constexpr std::size_t directions_per_call = 8;

/// One rotation's amplitudes, times the roots of their weights.
struct WeightedAmplitudes {
  WeightedAmplitudes(const View& view, const Array& simulated) : intensities(row_of(simulated, 0)) {
    const double scale = fit(Residual::wr, view.scored, intensities).value_or(Fit{}).scale;
    for (std::size_t i = 0; i < intensities.size(); ++i) {
      observed.push_back(std::sqrt(weight(view.scored[i])) * amplitude(view.scored[i]));
      calculated.push_back(std::sqrt(weight(view.scored[i]) * scale * intensities[i]));
    }
  }

  /// Of a calculated one by its intensity.
  [[nodiscard]] double slope(std::size_t i) const {
    return intensities[i] > 0 ? calculated[i] / (2 * intensities[i]) : 0;
  }

  /// Of the calculated ones, for a change of the intensities, less the part that is along them.
  [[nodiscard]] std::vector<double> change(std::span<const double> of_intensities) const {
    std::vector<double> result;
    for (std::size_t i = 0; i < calculated.size(); ++i) result.push_back(slope(i) * of_intensities[i]);
    const double square = inner_product(calculated, calculated);
    return square > 0 ? plus(result, -inner_product(result, calculated) / square, calculated) : result;
  }

  /// Of half the sum of the squared differences, which the exact scale leaves stationary.
  [[nodiscard]] Array cotangent() const {
    std::vector<double> result;
    for (std::size_t i = 0; i < calculated.size(); ++i) result.push_back(slope(i) * (calculated[i] - observed[i]));
    return {{1, std::ssize(result)}, result};
  }

  std::span<const double> intensities;
  std::vector<double> observed;
  std::vector<double> calculated;
};

struct Pooled {
  std::vector<double> differences;
  /// The sum of w Fo².
  double size = 0;

  [[nodiscard]] double ratio() const { return std::sqrt(inner_product(differences, differences) / size); }
};

Pooled pool_views(const Simulator& simulator, const Simulation& simulation, std::size_t first, std::size_t last) {
  Pooled pooled;
  for (std::size_t view = first; view < last; ++view) {
    const WeightedAmplitudes own(simulator.views()[view], simulation.intensities[view]);
    std::ranges::transform(own.calculated, own.observed, std::back_inserter(pooled.differences), std::minus());
    pooled.size += inner_product(own.observed, own.observed);
  }
  return pooled;
}

}  // namespace

WeightedResiduals weighted_residuals(const Simulator& simulator, const BondRestraints& restraints,
                                     const Simulation& simulation) {
  const std::size_t split = simulator.fitted().size();
  Pooled fitted = pool_views(simulator, simulation, 0, split);
  WeightedResiduals result{.reflections = fitted.differences.size(),
                           .chi_squared = inner_product(fitted.differences, fitted.differences)};
  for (const auto& restraint : restraints.residuals(simulation.model.atoms))
    fitted.differences.push_back(restraint.value);
  result.loss.fitted = fitted.ratio();
  if (split < simulator.views().size()) {
    result.loss.held_out = pool_views(simulator, simulation, split, simulator.views().size()).ratio();
  }
  result.values = std::move(fitted.differences);
  return result;
}

Model squares_gradient(Simulator& simulator, const BondRestraints& restraints, const Simulation& simulation) {
  std::vector<Array> cotangents;
  for (const View& view : simulator.fitted()) {
    cotangents.push_back(WeightedAmplitudes(view, simulation.intensities[cotangents.size()]).cotangent());
  }
  Model gradient = simulator.pull_back(simulation, cotangents);
  for (const auto& bond : restraints.residuals(simulation.model.atoms))
    add_scaled(gradient.atoms, bond.value, bond.gradient);
  return gradient;
}

std::vector<double> residual_jacobian(Simulator& simulator, const BondRestraints& restraints, const Unknowns& unknowns,
                                      const Simulation& simulation) {
  std::vector<WeightedAmplitudes> amplitudes;
  for (const View& view : simulator.fitted()) amplitudes.emplace_back(view, simulation.intensities[amplitudes.size()]);
  const std::vector<BondRestraints::Term> bonds = restraints.residuals(simulation.model.atoms);
  std::vector<double> jacobian;
  for (std::size_t first = 0; first < unknowns.all().size(); first += directions_per_call) {
    std::vector<Model> directions;
    for (std::size_t d = 0; d < directions_per_call; ++d) directions.push_back(unknowns.direction(first + d));
    const std::vector<Array> changes = simulator.push_forward(simulation, directions);
    for (std::size_t d = 0; d < directions_per_call && first + d < unknowns.all().size(); ++d) {
      for (std::size_t view = 0; view < amplitudes.size(); ++view) {
        std::ranges::copy(amplitudes[view].change(row_of(changes[view], d)), std::back_inserter(jacobian));
      }
      for (const auto& bond : bonds) jacobian.push_back(inner_product(directions[d].atoms, bond.gradient));
    }
  }
  return jacobian;
}

}  // namespace wholestep::bloch
