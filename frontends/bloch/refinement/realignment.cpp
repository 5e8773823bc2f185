#include "frontends/bloch/refinement/realignment.h"

#include <algorithm>
#include <bit>

#include "frontends/bloch/comparison/residuals.h"

namespace wholestep::bloch {

Searches later_searches(const Settings& settings) {
  Searches searches = first_searches(settings);
  if (thickness_model(settings.refinement) != ThicknessModel::fixed) searches.thickness = false;
  if (settings.refinement.optimizer.name == Optimiser::lm) searches.residual = Residual::wr;
  return searches;
}

bool is_time_to_search(const RefinementSettings& settings, int steps) {
  constexpr unsigned first = 10;
  const Optimiser name = settings.optimizer.name;
  if (name == Optimiser::lm || name == Optimiser::lbfgs) return steps > 0;
  return steps % first == 0 && std::has_single_bit(steps / first);
}

double misfit(Simulator& simulator, const Model& model) {
  const Residual residual = later_searches(simulator.experiment().settings()).residual;
  const Simulation simulation = simulator.simulate(model);
  double total = 0;
  for (std::size_t i = 0; i < simulator.fitted().size(); ++i) {
    if (const auto best = best_fit(residual, simulator.views()[i].scored, simulation.intensities[i]))
      total += best->residual;
  }
  return total;
}

std::vector<Alignment> realigned(const Simulator& simulator, std::vector<Alignment> alignments, const Model& model) {
  const Searches searches = later_searches(simulator.experiment().settings());
  std::vector<Alignment> start;
  for (const View& view : simulator.views()) {
    start.push_back({view.rotation, view.rocking.orientation, model.thicknesses[start.size()]});
  }
  const Preprocessing found = align(simulator.experiment(), model.atoms, std::move(start), searches).value();
  for (const Alignment& fitted : found.alignments) {
    Alignment& kept = *std::ranges::find(alignments, fitted.rotation, &Alignment::rotation);
    kept.orientation = fitted.orientation;
    if (searches.thickness) std::ranges::fill(kept.thicknesses, fitted.thicknesses.front());
  }
  return alignments;
}

}  // namespace wholestep::bloch
