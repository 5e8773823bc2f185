#include "frontends/bloch/refinement/weighted_residuals.h"

#include <cmath>

#include "frontends/bloch/arrays.h"
#include "frontends/bloch/comparison/residuals.h"

namespace wholestep::bloch {
namespace {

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

WeightedResiduals weighted_residuals(const Simulator& simulator, const Restraints& restraints,
                                     const Simulation& simulation) {
  const std::size_t split = simulator.fitted().size();
  Pooled fitted = pool_views(simulator, simulation, 0, split);
  WeightedResiduals result{.reflections = fitted.differences.size(),
                           .chi_squared = inner_product(fitted.differences, fitted.differences)};
  for (const auto& restraint : restraints.residuals(simulation.model.atoms))
    fitted.differences.push_back(restraint.value);
  for (const Mounting& mounting : simulation.model.mountings) {
    for (const double angle : mounting.turn) fitted.differences.push_back(angle / turn_sigma);
  }
  result.loss.fitted = fitted.ratio();
  if (split < simulator.views().size()) {
    result.loss.held_out = pool_views(simulator, simulation, split, simulator.views().size()).ratio();
  }
  return result;
}

std::vector<double> squares_gradient(Simulator& simulator, const Restraints& restraints, const Unknowns& unknowns,
                                     const Simulation& simulation) {
  std::vector<Array> cotangents;
  for (const View& view : simulator.fitted()) {
    cotangents.push_back(WeightedAmplitudes(view, simulation.intensities[cotangents.size()]).cotangent());
  }
  // Even before there are turns, so that one program serves all the steps.
  const bool will_turn = simulator.experiment().settings().preprocess.optimize_orientation;
  Model gradient = simulator.pull_back(simulation, cotangents, will_turn);
  for (const auto& term : restraints.residuals(simulation.model.atoms))
    add_scaled(gradient.atoms, term.value, term.gradient);
  for (std::size_t view = 0; view < gradient.mountings.size(); ++view) {
    for (int axis = 0; axis < 2; ++axis)
      gradient.mountings[view].turn[axis] += simulation.model.mountings[view].turn[axis] / (turn_sigma * turn_sigma);
  }
  return unknowns.pull_back(gradient);
}

std::vector<Array> residual_jacobian(Simulator& simulator, const Restraints& restraints, const Unknowns& unknowns,
                                     const Simulation& simulation, double fineness) {
  const std::int64_t shared = std::ssize(unknowns.shared());
  const auto block_of = [&](std::size_t view, std::span<const Atoms> by_atoms, std::span<const Mounting> by_mounting) {
    std::vector<std::vector<double>> gradients;
    for (std::size_t i = 0; i < by_atoms.size(); ++i)
      gradients.push_back(unknowns.pull_back(by_atoms[i], view, by_mounting[i]));
    std::vector<double> rows =
        WeightedAmplitudes(simulator.views()[view], simulation.intensities[view]).jacobian(gradients);
    const std::int64_t columns = std::ssize(gradients.front());
    for (std::int64_t turn = shared; turn < columns; ++turn) {
      rows.resize(rows.size() + columns);
      rows.end()[turn - columns] = 1 / turn_sigma;
    }
    return Array({std::ssize(rows) / columns, columns}, rows);
  };
  std::vector<Array> blocks = simulator.linearise(simulation, fineness, block_of);
  std::vector<double> rows;
  for (const Restraints::Term& term : restraints.residuals(simulation.model.atoms)) {
    Atoms gradient(simulation.model.atoms.size());
    add_scaled(gradient, 1, term.gradient);
    for (const Unknown& unknown : unknowns.shared()) rows.push_back(inner_product(gradient, unknown.effect));
  }
  blocks.emplace_back(Shape{restraints.size(), shared}, rows);
  return blocks;
}

}  // namespace wholestep::bloch
