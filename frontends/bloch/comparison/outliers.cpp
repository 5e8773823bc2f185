#include "frontends/bloch/comparison/outliers.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "frontends/bloch/arrays.h"
#include "frontends/bloch/comparison/residuals.h"

namespace wholestep::bloch {
namespace {

double misfit_of(const ScoredReflection& reflection) {
  const Observation observation{reflection.index, reflection.observed, reflection.sigma};
  return std::sqrt(weight(observation)) * std::abs(amplitude(observation) - std::sqrt(reflection.calculated));
}

}  // namespace

bool is_impossible(const ScoredReflection& reflection) { return reflection.observed < -5 * reflection.sigma; }

std::vector<Outlier> find_outliers(const Scores& scores, double threshold) {
  std::map<int, std::vector<double>> misfits;
  for (const ScoredReflection& reflection : scores.reflections)
    misfits[reflection.rotation].push_back(misfit_of(reflection));
  if (misfits.empty()) return {};
  std::vector<double> of_rotations;
  for (const auto& [rotation, own] : misfits) of_rotations.push_back(norm(own) / std::sqrt(own.size()));
  const double usual = std::max(median(of_rotations), 1.0);

  std::vector<Outlier> found;
  for (const auto& [rotation, own] : misfits) {
    if (median(own) > 2 * usual) found.push_back({rotation});
  }
  for (const ScoredReflection& reflection : scores.reflections) {
    const bool stands_out = is_impossible(reflection) || misfit_of(reflection) > threshold * usual;
    if (stands_out && std::ranges::count(found, Outlier{reflection.rotation}) == 0)
      found.push_back({reflection.rotation, reflection.index});
  }
  return found;
}

}  // namespace wholestep::bloch
