#include "frontends/bloch/refinement/thickness_profile.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numbers>

namespace wholestep::bloch {
namespace {

/// In degrees. Towards 90 the path through a slab grows without limit.
constexpr double steepest_slab = 85;

double path_through_slab(const Experiment& experiment, int rotation) {
  const double alpha = std::remainder(experiment.frame(rotation).alpha, 180);
  if (std::abs(alpha) > steepest_slab) {
    throw InputError(fmt::format("refinement.thickness_model is slab, but rotation {} sees it edge on, at alpha = {}",
                                 rotation, experiment.frame(rotation).alpha));
  }
  return 1 / std::cos(alpha * std::numbers::pi / 180);
}

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

}  // namespace

ThicknessProfile::ThicknessProfile(const Simulator& simulator, ThicknessModel model) {
  const Experiment& experiment = simulator.experiment();
  std::vector<std::vector<double>> suggestions(experiment.measurements().size());
  for (const View& view : simulator.views()) {
    datasets.push_back(experiment.dataset(view.rotation));
    factors.push_back(model == ThicknessModel::slab ? path_through_slab(experiment, view.rotation) : 1);
    for (const double thickness : view.thicknesses) suggestions[datasets.back()].push_back(thickness / factors.back());
  }
  for (const std::vector<double>& own : suggestions) {
    start.push_back(median(own.empty() ? experiment.settings().sample.thicknesses : own));
  }
}

}  // namespace wholestep::bloch
