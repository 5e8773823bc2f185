#include "frontends/bloch/simulate.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "frontends/bloch/algebra.h"
#include "frontends/bloch/arrays.h"
#include "frontends/bloch/comparison/beams.h"
#include "frontends/bloch/comparison/view.h"
#include "frontends/bloch/crystal/symmetry.h"

namespace wholestep::bloch {
namespace {

std::vector<Miller> recorded_reflections(const Experiment& experiment, const View& view) {
  const Measurement& measurement = experiment.measurements()[experiment.dataset(view.rotation)];
  const std::vector<Vector3> translations = centrings(experiment.structure().operators);
  const double resolution = measurement.dstar_max.value_or(0);
  std::set<Miller> beams;
  for (const Segment& segment : view.rocking.segments) beams.insert(segment.beams.begin(), segment.beams.end());
  std::vector<Miller> result;
  std::ranges::copy_if(beams, std::back_inserter(result), [&](const Miller& h) {
    const bool resolved = resolution <= 0 || length(times(view.rocking.orientation, h)) <= resolution;
    return resolved && centring_allows(translations, h) &&
           is_scored(h, view.rocking, measurement, experiment.settings().blochwave);
  });
  return result;
}

void check_detector(const Detector& detector) {
  const auto& [peak, background, seed] = detector;
  if (peak > 0 && background > 0 && std::isfinite(peak + background)) return;
  throw InputError(fmt::format("the peak and background counts must be positive, but are {} and {}", peak, background));
}

/// Turns intensities into counts.
void expose(Measurement& measurement, const Detector& detector, RandomStream random) {
  double strongest = 0;
  for (const Frame& frame : measurement.frames) {
    for (const Observation& observation : frame.observations) strongest = std::max(strongest, observation.intensity);
  }
  for (Frame& frame : measurement.frames) {
    const std::vector<double> noise = gaussian_noise(random, frame.observations.size());
    for (std::size_t i = 0; i < noise.size(); ++i) {
      auto& [index, intensity, sigma] = frame.observations[i];
      if (strongest > 0) intensity *= detector.peak_counts / strongest;
      sigma = std::sqrt(intensity + detector.background);
      if (detector.noise_seed) intensity += sigma * noise[i];
    }
  }
}

}  // namespace

std::vector<Measurement> simulate(const Experiment& experiment, const Detector& detector) {
  check_detector(detector);
  std::vector<View> views;
  for (const Alignment& alignment : experiment.nominal_alignments()) {
    View view = make_view(experiment, alignment);
    view.rocking.wanted = recorded_reflections(experiment, view);
    if (!view.rocking.wanted.empty()) views.push_back(std::move(view));
  }
  if (views.empty()) throw InputError("no frame records a reflection; check blochwave.g_max, rsg and dsg");

  std::vector<Measurement> result = experiment.measurements();
  std::vector<Frame*> frames;
  for (Measurement& measurement : result) {
    for (Frame& frame : measurement.frames) frames.emplace_back(&frame)->observations.clear();
  }
  const std::vector<std::vector<double>> intensities = starting_intensities(experiment, views);
  for (std::size_t v = 0; v < views.size(); ++v) {
    for (std::size_t i = 0; i < intensities[v].size(); ++i) {
      frames[views[v].rotation]->observations.push_back({views[v].rocking.wanted[i], intensities[v][i]});
    }
  }
  for (int i = 0; i < result.size(); ++i) expose(result[i], detector, {detector.noise_seed.value_or(0), i});
  return result;
}

}  // namespace wholestep::bloch
