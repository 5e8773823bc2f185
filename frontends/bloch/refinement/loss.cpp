#include "frontends/bloch/refinement/loss.h"

#include <algorithm>

#include "frontends/bloch/comparison/residuals.h"

namespace wholestep::bloch {
namespace {

struct ResidualSum {
  double value = 0;
  int terms = 0;
};

ResidualSum sum_of_residuals(const Simulator& simulator, const Simulation& simulation, std::size_t first,
                             std::size_t last) {
  const Residual kind = simulator.experiment().settings().loss_metrics.residual;
  ResidualSum total;
  for (std::size_t i = first; i < last; ++i) {
    for (std::size_t t = 0; t < simulation.model.mountings[i].thicknesses.size(); ++t) {
      const auto own = fit(kind, simulator.views()[i].scored, row_of(simulation.intensities[i], t));
      if (own) total = {total.value + own->residual, total.terms + 1};
    }
  }
  return total;
}

Array residual_cotangent(Residual kind, const View& view, const Array& intensities) {
  Array result(DType::float64, intensities.shape());
  for (std::size_t t = 0; t < intensities.shape()[0]; ++t) {
    const std::span<const double> row = row_of(intensities, t);
    if (const std::optional<Fit> own = fit(kind, view.scored, row)) {
      std::ranges::copy(fit_gradient(kind, view.scored, row, *own), &result.values<double>()[t * row.size()]);
    }
  }
  return result;
}

}  // namespace

SummedLoss total_loss(const Simulator& simulator, const Restraints& restraints, const Simulation& simulation) {
  const std::size_t split = simulator.fitted().size();
  const ResidualSum fitted = sum_of_residuals(simulator, simulation, 0, split);
  const ResidualSum held_out = sum_of_residuals(simulator, simulation, split, simulator.views().size());
  SummedLoss loss{{fitted.value}, fitted.terms, held_out.terms};
  if (held_out.terms > 0) loss.held_out = held_out.value;
  for (const Restraints::Term& penalty : restraints.penalties(simulation.model.atoms)) loss.fitted += penalty.value;
  return loss;
}

Model loss_gradient(Simulator& simulator, const Restraints& restraints, const Simulation& simulation) {
  const Residual kind = simulator.experiment().settings().loss_metrics.residual;
  std::vector<Array> cotangents;
  for (std::size_t i = 0; i < simulator.fitted().size(); ++i) {
    cotangents.push_back(residual_cotangent(kind, simulator.views()[i], simulation.intensities[i]));
  }
  Model gradient = simulator.pull_back(simulation, cotangents);
  for (const auto& penalty : restraints.penalties(simulation.model.atoms))
    add_scaled(gradient.atoms, 1, penalty.gradient);
  return gradient;
}

}  // namespace wholestep::bloch
