#include "frontends/bloch/comparison/view.h"

#include "frontends/bloch/comparison/beams.h"
#include "frontends/bloch/goniometer.h"
#include "frontends/bloch/potential/structure_factors.h"

namespace wholestep::bloch {
namespace {

std::vector<double> mean_over_thicknesses(const Array& intensities) {
  const std::int64_t count = intensities.shape()[0];
  std::vector<double> mean(intensities.shape()[1]);
  for (int t = 0; t < count; ++t) {
    const std::span<const double> row = row_of(intensities, t);
    for (std::size_t i = 0; i < mean.size(); ++i) mean[i] += row[i] / count;
  }
  return mean;
}

}  // namespace

View make_view(const Experiment& experiment, const BlochwaveSettings& settings, const Alignment& alignment) {
  const int dataset = experiment.dataset(alignment.rotation);
  const Measurement& measurement = experiment.measurements()[dataset];
  const int count = settings.rocking_curve_sampling;
  View view{.rotation = alignment.rotation,
            .potential = experiment.illumination(dataset).potential,
            .mounting = {alignment.thicknesses},
            .rocking = {.orientation = alignment.orientation,
                        .tilts = tilts(measurement, count),
                        .weights = settings.mosaicity ? mosaic_weights(measurement, count) : std::vector(count, 1.0),
                        .wavenumber = experiment.illumination(dataset).wavenumber}};
  for (const Twin& twin : experiment.settings().sample.twins) {
    view.rocking.twin_laws.push_back(twin.law);
    view.mounting.twin_fractions.push_back(twin.fraction);
  }
  view.rocking.segments = find_segments(view.rocking, settings);
  for (const Observation& observation : experiment.frame(alignment.rotation).observations) {
    if (!is_scored(observation.index, view.rocking, measurement, settings)) continue;
    view.scored.push_back(observation);
    view.rocking.wanted.push_back(observation.index);
  }
  return view;
}

View make_view(const Experiment& experiment, const Alignment& alignment) {
  return make_view(experiment, experiment.settings().blochwave, alignment);
}

ReflectionTable reflections_for(const Experiment& experiment, std::span<const View> views) {
  std::vector<Rocking> rockings;
  for (const View& view : views) rockings.push_back(view.rocking);
  return {rockings, centrings(experiment.structure().operators)};
}

std::vector<std::vector<double>> starting_intensities(const Experiment& experiment, std::span<const View> views) {
  const StructureFactors factors(experiment, reflections_for(experiment, views));
  std::vector<Exposure> exposures;
  for (const View& view : views) exposures.push_back(view.exposure());
  std::vector<std::vector<double>> result;
  const Solver& solver = experiment.solver();
  for (const Array& each : solver.intensities(factors.potential(experiment.crystal().atoms()), exposures)) {
    result.push_back(mean_over_thicknesses(each));
  }
  return result;
}

std::span<const double> row_of(const Array& array, std::size_t row) {
  const std::size_t columns = array.shape().back();
  return array.values<double>().subspan(row * columns, columns);
}

}  // namespace wholestep::bloch
