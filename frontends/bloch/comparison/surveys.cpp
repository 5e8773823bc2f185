#include "frontends/bloch/comparison/surveys.h"

#include <wholestep/parallel.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "frontends/bloch/arrays.h"
#include "frontends/bloch/comparison/beams.h"
#include "frontends/bloch/comparison/residuals.h"
#include "frontends/bloch/comparison/searches.h"

namespace wholestep::bloch {
namespace {

/// In degrees, and in such steps to either side.
constexpr double turn_step = 0.05;
constexpr int steps_about_x = 8;
constexpr int steps_about_y = 6;

bool fits_within_noise(const View& view, const Array& intensities) {
  double size = 0;
  for (const Observation& each : view.scored) size += weight(each) * amplitude(each) * amplitude(each);
  const double wr = best_fit(Residual::wr, view.scored, intensities).value_or(BestFit{}).residual;
  const double count = view.scored.size();
  return wr * wr * size < count + 3 * std::sqrt(2 * count);
}

/// A turn about x only slides a frame along its rocking curves. So one simulation of a longer frame serves them all.
class OrientationSurvey {
 public:
  OrientationSurvey(const Experiment& experiment, const Atoms& atoms)
      : experiment_(experiment),
        solver_(experiment.solver().alone()),
        potentials_(potentials_everywhere(experiment, atoms)) {}

  [[nodiscard]] Matrix3 best(const View& view, Mounting mounting, const Array& intensities) const {
    Trial best{turned(view.rocking.orientation, mounting.turn), objective(view.scored, row_of(intensities, 0))};
    mounting.turn = {};
    for (int y = -steps_about_y; y <= steps_about_y; ++y) {
      const Trial trial =
          best_about_x(view, mounting, turned(experiment_.nominal_orientation(view.rotation), {0, y * turn_step}));
      if (trial.objective < best.objective) best = trial;
    }
    return best.orientation;
  }

 private:
  struct Trial {
    Matrix3 orientation;
    double objective = std::numeric_limits<double>::infinity();
  };

  [[nodiscard]] double objective(Observations scored, std::span<const double> intensities) const {
    const std::optional<Fit> own = fit(Residual::wr, scored, intensities);
    if (!own) return std::numeric_limits<double>::infinity();
    // With a lower power, trials would win by losing the reflections that fit worst.
    const bool wants_many = experiment_.settings().preprocess.nelder_mead.penalize_fewer_reflections;
    return own->residual / (wants_many ? std::pow(scored.size(), 1.5) : 1);
  }

  [[nodiscard]] Trial best_about_x(const View& view, const Mounting& mounting, const Matrix3& middle) const {
    const BlochwaveSettings& settings = experiment_.settings().blochwave;
    const Measurement& measurement = experiment_.measurements()[experiment_.dataset(view.rotation)];
    const std::vector<Observation>& listed = experiment_.frame(view.rotation).observations;
    const int count = settings.rocking_curve_sampling;
    const double reach = measurement.half_range + steps_about_x * turn_step;
    Rocking longer{.orientation = middle,
                   .tilts = tilts({.half_range = reach}, count),
                   .weights = std::vector(count, 1.0),
                   .wavenumber = view.rocking.wavenumber,
                   .twin_laws = view.rocking.twin_laws};
    longer.segments = find_segments(longer, settings);
    for (const Observation& observation : listed) longer.wanted.push_back(observation.index);
    const Array curves =
        solver_.rocking_curves(potentials_, std::array{Exposure{&longer, view.potential, mounting}}).front();

    const double spacing = 2 * reach / (count - 1);
    Trial best;
    for (int x = -steps_about_x; x <= steps_about_x; ++x) {
      longer.orientation = turned(middle, {x * turn_step, 0});
      std::vector<Observation> scored;
      std::vector<double> intensities;
      for (std::size_t i = 0; i < listed.size(); ++i) {
        if (!is_scored(listed[i].index, longer, measurement, settings)) continue;
        scored.push_back(listed[i]);
        double& total = intensities.emplace_back();
        for (int tilt = 0; tilt < count; ++tilt) {
          const double inside = measurement.half_range - std::abs(tilt * spacing - reach - x * turn_step);
          total += std::clamp(inside / spacing + 1, 0.0, 1.0) * row_of(curves, tilt)[i];
        }
      }
      if (const double own = objective(scored, intensities); own < best.objective) best = {longer.orientation, own};
    }
    return best;
  }

  const Experiment& experiment_;
  Solver solver_;
  std::vector<Potential> potentials_;
};

}  // namespace

double misfit(Residual kind, std::span<const View> views, const Simulation& simulation) {
  double total = 0;
  for (std::size_t i = 0; i < views.size(); ++i)
    total += best_fit(kind, views[i].scored, simulation.intensities[i]).value_or(BestFit{}).residual;
  return total;
}

double survey_thickness(const Simulator& simulator, const Model& model, int dataset, double spacing) {
  constexpr std::size_t enough_reflections = 150;
  const Experiment& experiment = simulator.experiment();
  std::vector<Alignment> own;
  std::size_t reflections = 0;
  for (std::size_t i = 0; const View& view : simulator.fitted()) {
    const Mounting& mounting = model.mountings[i++];
    if (experiment.dataset(view.rotation) != dataset) continue;
    own.push_back({view.rotation, view.rocking.orientation, {median(mounting.thicknesses)}});
    reflections += view.scored.size();
  }
  if (own.empty()) return 1;
  const std::size_t count =
      std::min(std::max<std::size_t>(enough_reflections * own.size() / reflections + 1, 3), own.size());
  std::vector<Alignment> sample;
  for (std::size_t i = 0; i < count; ++i) sample.push_back(own[(2 * i + 1) * own.size() / (2 * count)]);

  Simulator few(experiment, sample);
  std::pair best{std::numeric_limits<double>::infinity(), 1.0};
  double tried = 0;
  for (const double thickness : thickness_grid(experiment.settings().preprocess.thickness)) {
    if (thickness < tried * (1 + spacing)) continue;
    tried = thickness;
    const double factor = thickness / sample[count / 2].thicknesses[0];
    Model trial{model.atoms, few.start().mountings};
    for (Mounting& mounting : trial.mountings) mounting.thicknesses[0] *= factor;
    best = std::min(best, {misfit(Residual::wr, few.views(), few.simulate(std::move(trial))), factor});
  }
  return best.second;
}

std::vector<Matrix3> survey_orientations(const Simulator& simulator, const Simulation& simulation) {
  const Experiment& experiment = simulator.experiment();
  const std::span<const View> views = simulator.views();
  const OrientationSurvey survey(experiment, simulation.model.atoms);
  const Share share = experiment.solver().share_of(std::vector(views.size(), 1.0));
  std::vector<Array> found(views.size());
  in_parallel(share.size(), experiment.threads(), [&](std::size_t own) {
    const std::size_t i = share.first() + own;
    const Mounting& mounting = simulation.model.mountings[i];
    const bool rocks =
        views[i].rocking.tilts.size() > 1 &&
        experiment.measurements()[experiment.dataset(views[i].rotation)].geometry != Geometry::precession;
    found[i] = as_array(rocks && !fits_within_noise(views[i], simulation.intensities[i])
                            ? survey.best(views[i], mounting, simulation.intensities[i])
                            : turned(views[i].rocking.orientation, mounting.turn));
  });
  std::vector<Matrix3> orientations;
  for (const Array& each : share.completed(std::move(found))) orientations.push_back(as_matrix(each));
  return orientations;
}

}  // namespace wholestep::bloch
