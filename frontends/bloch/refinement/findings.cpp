#include "frontends/bloch/refinement/findings.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "frontends/bloch/cell.h"
#include "frontends/bloch/comparison/outliers.h"
#include "frontends/bloch/refinement/restraints.h"

namespace wholestep::bloch {
namespace {

void warn_of_unphysical_values(Refinement& result) {
  std::vector<std::string>& found = result.warnings;
  for (const RotationScore& rotation : result.scores.rotations) {
    if (rotation.thickness > 0) continue;
    found.push_back(fmt::format("the network gives rotation {} a thickness of {:.4g} angstroms", rotation.index,
                                rotation.thickness));
  }
  for (const Site& site : result.structure.sites) {
    if (site.u_aniso ? !is_positive_definite(*site.u_aniso) : site.u_iso <= 0) {
      found.push_back(fmt::format("the refined U of {} is not positive definite; this would hold it: {}", site.label,
                                  restraint_that_holds(site)));
    }
    if (site.occupancy < 0 || site.occupancy > 1) {
      found.push_back(
          fmt::format("the occupancy of {} is {:.3f}, which is not between 0 and 1", site.label, site.occupancy));
    }
  }
}

void warn_of_data(Refinement& result) {
  for (const ScoredReflection& each : result.scores.reflections) {
    if (!is_impossible(each)) continue;
    result.warnings.push_back(fmt::format("reflection {} of rotation {} has the impossible intensity {:.0f}({:.0f})",
                                          fmt::join(each.index, " "), each.rotation, each.observed, each.sigma));
  }
  for (const Outlier& outlier : result.outliers) {
    if (outlier.is_whole_rotation())
      result.warnings.push_back(fmt::format("rotation {} fits far worse than the others", outlier.rotation));
  }
}

std::vector<RockingCurve> strongest_curves(const Scores& scores, const Simulator& simulator,
                                           const Simulation& simulation) {
  constexpr std::size_t most = 6;
  const Experiment& experiment = simulator.experiment();
  std::vector<ScoredReflection> reflections = scores.reflections;
  std::ranges::stable_sort(reflections, std::greater(), &ScoredReflection::calculated);
  std::vector<RockingCurve> curves;
  std::set<Miller> seen;
  for (const ScoredReflection& reflection : reflections) {
    if (experiment.dataset(reflection.rotation) > 0 || !seen.insert(reflection.index).second) continue;
    const auto view = std::ranges::find(simulator.views(), reflection.rotation, &View::rotation);
    const Exposure& exposure = simulation.exposures[view - simulator.views().begin()];
    const Array all = experiment.solver().alone().rocking_curves(simulation.potential, exposure);
    const auto place = std::ranges::find(view->rocking.wanted, reflection.index) - view->rocking.wanted.begin();
    std::vector<double>& own = curves.emplace_back(RockingCurve{reflection}).intensities;
    for (std::size_t tilt = 0; tilt < view->rocking.tilts.size(); ++tilt) own.push_back(row_of(all, tilt)[place]);
    const double total = std::reduce(own.begin(), own.end());
    for (double& intensity : own) intensity *= total > 0 ? reflection.calculated / total : 0;
    if (curves.size() == most) break;
  }
  return curves;
}

}  // namespace

void add_findings(Refinement& result, const Simulator& simulator, const Simulation& simulation) {
  result.difference_map = difference_map(simulator, simulation);
  result.rocking_curves = strongest_curves(result.scores, simulator, simulation);
  result.outliers = find_outliers(result.scores, simulator.experiment().settings().refinement.outliers.threshold);
  warn_of_unphysical_values(result);
  warn_of_data(result);
  if (result.is_unconverged()) {
    result.warnings.push_back(fmt::format(
        "least squares has not converged: a shift is {:.2g} times its standard uncertainty", *result.largest_shift));
  }
}

}  // namespace wholestep::bloch
