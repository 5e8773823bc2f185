#include "frontends/bloch/refinement/loss.h"

#include "frontends/bloch/refinement/restraints.h"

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
      const auto own = simulation.fits.at(kind, i, t);
      if (own) total = {total.value + own->residual, total.terms + 1};
    }
  }
  return total;
}

}  // namespace

SummedLoss total_loss(const Simulator& simulator, const Simulation& simulation) {
  const std::size_t split = simulator.fitted().size();
  const ResidualSum fitted = sum_of_residuals(simulator, simulation, 0, split);
  const ResidualSum held_out = sum_of_residuals(simulator, simulation, split, simulator.views().size());
  SummedLoss loss{{fitted.value}, fitted.terms, held_out.terms};
  if (held_out.terms > 0) loss.held_out = held_out.value;
  for (const Restraints::Term& penalty : simulator.experiment().restraints().penalties(simulation.model.atoms))
    loss.fitted += penalty.value;
  return loss;
}

Model loss_gradient(Simulator& simulator, const Simulation& simulation) {
  const Residual kind = simulator.experiment().settings().loss_metrics.residual;
  Fits cotangent = simulation.fits.zero();
  for (std::size_t i = 0; i < simulator.fitted().size(); ++i) {
    for (std::size_t t = 0; t < simulation.model.mountings[i].thicknesses.size(); ++t)
      cotangent.set_residual(kind, i, t, 1);
  }
  Model gradient = simulator.pull_back(simulation, cotangent);
  for (const auto& penalty : simulator.experiment().restraints().penalties(simulation.model.atoms))
    add_scaled(gradient.atoms, 1, penalty.gradient);
  return gradient;
}

}  // namespace wholestep::bloch
