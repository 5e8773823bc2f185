#include "frontends/bloch/refinement/weighted_residuals.h"

#include <cmath>

#include "frontends/bloch/arrays.h"
#include "frontends/bloch/comparison/residuals.h"
#include "frontends/bloch/refinement/restraints.h"

namespace wholestep::bloch {
namespace {

/// One rotation's calculated amplitudes at its scale, times the roots of their weights.
struct WeightedAmplitudes {
  WeightedAmplitudes(const View& view, const Array& simulated, double scale) : intensities(row_of(simulated, 0)) {
    for (std::size_t i = 0; i < intensities.size(); ++i)
      calculated.push_back(std::sqrt(weight(view.scored[i]) * scale * intensities[i]));
  }

  /// Of a calculated one by its intensity.
  [[nodiscard]] double slope(std::size_t i) const {
    return intensities[i] > 0 ? calculated[i] / (2 * intensities[i]) : 0;
  }

  /// From the gradients of the intensities to those of the calculated ones, less the part that is along them.
  [[nodiscard]] std::vector<double> jacobian(const std::vector<std::vector<double>>& gradients) const {
    const double square = inner_product(calculated, calculated);
    std::vector<double> along(gradients.front().size());
    for (std::size_t i = 0; square > 0 && i < calculated.size(); ++i)
      along = plus(std::move(along), slope(i) * calculated[i] / square, gradients[i]);
    std::vector<double> rows;
    for (std::size_t i = 0; i < calculated.size(); ++i) {
      for (std::size_t k = 0; k < along.size(); ++k)
        rows.push_back(slope(i) * gradients[i][k] - calculated[i] * along[k]);
    }
    return rows;
  }

  std::span<const double> intensities;
  std::vector<double> calculated;
};

struct Pooled {
  std::size_t reflections = 0;
  double squares = 0;
  /// The sum of w Fo².
  double size = 0;

  [[nodiscard]] double ratio() const { return std::sqrt(squares / size); }
};

Pooled pool_views(const Simulator& simulator, const Simulation& simulation, std::size_t first, std::size_t last) {
  Pooled pooled;
  for (std::size_t view = first; view < last; ++view) {
    pooled.reflections += simulator.views()[view].scored.size();
    pooled.squares += simulation.fits.chi_squared(view, 0);
    pooled.size += weighted_size(simulator.views()[view].scored);
  }
  return pooled;
}

}  // namespace

WeightedResiduals weighted_residuals(const Simulator& simulator, const Simulation& simulation) {
  const std::size_t split = simulator.fitted().size();
  Pooled fitted = pool_views(simulator, simulation, 0, split);
  WeightedResiduals result{.reflections = fitted.reflections, .chi_squared = fitted.squares};
  for (const auto& restraint : simulator.experiment().restraints().residuals(simulation.model.atoms))
    fitted.squares += restraint.value * restraint.value;
  for (const Mounting& mounting : simulation.model.mountings)
    fitted.squares += inner_product(mounting.turn, mounting.turn) / (turn_sigma * turn_sigma);
  result.loss.fitted = fitted.ratio();
  if (split < simulator.views().size()) {
    result.loss.held_out = pool_views(simulator, simulation, split, simulator.views().size()).ratio();
  }
  return result;
}

std::vector<double> squares_gradient(Simulator& simulator, const Unknowns& unknowns, const Simulation& simulation) {
  Fits cotangent = simulation.fits.zero();
  for (std::size_t view = 0; view < simulator.fitted().size(); ++view) cotangent.set_chi_squared(view, 0, 0.5);
  Model gradient = simulator.pull_back(simulation, cotangent);
  for (const auto& term : simulator.experiment().restraints().residuals(simulation.model.atoms))
    add_scaled(gradient.atoms, term.value, term.gradient);
  for (std::size_t view = 0; view < gradient.mountings.size(); ++view) {
    for (int axis = 0; axis < 2; ++axis)
      gradient.mountings[view].turn[axis] += simulation.model.mountings[view].turn[axis] / (turn_sigma * turn_sigma);
  }
  return unknowns.pull_back(gradient);
}

std::vector<Array> residual_jacobian(Simulator& simulator, const Unknowns& unknowns, const Simulation& simulation,
                                     double fineness) {
  const std::int64_t shared = std::ssize(unknowns.shared());
  const auto block_of = [&](std::size_t view, std::span<const Atoms> by_atoms, std::span<const Mounting> by_mounting) {
    std::vector<std::vector<double>> gradients;
    for (std::size_t i = 0; i < by_atoms.size(); ++i)
      gradients.push_back(unknowns.pull_back(by_atoms[i], view, by_mounting[i]));
    const double scale = simulation.fits.at(Residual::wr, view, 0).value_or(Fit{}).scale;
    std::vector<double> rows =
        WeightedAmplitudes(simulator.views()[view], simulation.intensities[view], scale).jacobian(gradients);
    const std::int64_t columns = std::ssize(gradients.front());
    for (std::int64_t turn = shared; turn < columns; ++turn) {
      rows.resize(rows.size() + columns);
      rows.end()[turn - columns] = 1 / turn_sigma;
    }
    return Array({std::ssize(rows) / columns, columns}, rows);
  };
  std::vector<Array> blocks = simulator.linearise(simulation, fineness, block_of);
  std::vector<double> rows;
  for (const Restraints::Term& term : simulator.experiment().restraints().residuals(simulation.model.atoms)) {
    Atoms gradient(simulation.model.atoms.size());
    add_scaled(gradient, 1, term.gradient);
    for (const Unknown& unknown : unknowns.shared()) rows.push_back(inner_product(gradient, unknown.effect));
  }
  blocks.emplace_back(Shape{simulator.experiment().restraints().size(), shared}, rows);
  return blocks;
}

}  // namespace wholestep::bloch
