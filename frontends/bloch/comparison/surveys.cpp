#include "frontends/bloch/comparison/surveys.h"

#include <wholestep/share.h>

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

bool fits_within_noise(const Fits& fits, std::size_t view, double reflections) {
  const std::optional<BestFit> best = fits.best(Residual::wr, view);
  return !best || fits.chi_squared(view, best->thickness) < reflections + 3 * std::sqrt(2 * reflections);
}

/// A turn about x only slides a frame along its rocking curves. So one simulation of a longer frame serves them all.
class OrientationSurvey {
 public:
  OrientationSurvey(const Experiment& experiment, const Atoms& atoms)
      : experiment_(experiment),
        solver_(experiment.solver().alone()),
        potential_(potential_everywhere(experiment, atoms)) {}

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
    const std::optional<Fit> own = experiment_.scorer().fit(Residual::wr, scored, intensities);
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
    const Array curves = solver_.rocking_curves(potential_, {&longer, view.potential, mounting});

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
  Potential potential_;
};

}  // namespace

double misfit(Residual kind, std::span<const View> views, const Simulation& simulation) {
  double total = 0;
  for (std::size_t i = 0; i < views.size(); ++i) total += simulation.fits.best(kind, i).value_or(BestFit{}).residual;
  return total;
}

double survey_thickness(const Simulator& simulator, const Model& model, int dataset, double spacing) {
  constexpr std::size_t enough_reflections = 150;
  const Experiment& experiment = simulator.experiment();
  std::vector<std::size_t> own;
  std::size_t reflections = 0;
  for (std::size_t i = 0; i < simulator.fitted().size(); ++i) {
    if (experiment.dataset(simulator.fitted()[i].rotation) != dataset) continue;
    own.push_back(i);
    reflections += simulator.fitted()[i].scored.size();
  }
  if (own.empty()) return 1;
  const std::size_t count =
      std::min(std::max<std::size_t>(enough_reflections * own.size() / reflections + 1, 3), own.size());
  std::vector<std::size_t> sample;
  for (std::size_t i = 0; i < count; ++i) sample.push_back(own[(2 * i + 1) * own.size() / (2 * count)]);
  const auto thickness_of = [&](std::size_t view) { return median(model.mountings[view].thicknesses); };

  const Potential potential = experiment.solver().narrowed(simulator.factors().potential(model.atoms));
  const auto misfit_at = [&](double factor) {
    std::vector<Exposure> exposures;
    for (const std::size_t view : sample)
      exposures.emplace_back(simulator.views()[view].exposure()).mounting.thicknesses = {factor * thickness_of(view)};
    double total = 0;
    for (std::size_t i = 0; const Array& intensities : experiment.solver().intensities(potential, exposures)) {
      const Observations scored = simulator.views()[sample[i++]].scored;
      total += experiment.scorer().best_fit(Residual::wr, scored, intensities).value_or(BestFit{}).residual;
    }
    return total;
  };
  std::pair best{std::numeric_limits<double>::infinity(), 1.0};
  double tried = 0;
  for (const double thickness : thickness_grid(experiment.settings().preprocess.thickness)) {
    if (thickness < tried * (1 + spacing)) continue;
    tried = thickness;
    const double factor = thickness / thickness_of(sample[count / 2]);
    best = std::min(best, {misfit_at(factor), factor});
  }
  return best.second;
}

std::vector<Matrix3> survey_orientations(const Simulator& simulator, const Simulation& simulation) {
  const Experiment& experiment = simulator.experiment();
  const std::span<const View> views = simulator.views();
  const OrientationSurvey survey(experiment, simulation.model.atoms);
  const auto best_for = [&](std::size_t i) {
    const Mounting& mounting = simulation.model.mountings[i];
    const bool rocks =
        views[i].rocking.tilts.size() > 1 &&
        experiment.measurements()[experiment.dataset(views[i].rotation)].geometry != Geometry::precession;
    return as_array(rocks && !fits_within_noise(simulation.fits, i, views[i].scored.size())
                        ? survey.best(views[i], mounting, simulation.intensities[i])
                        : turned(views[i].rocking.orientation, mounting.turn));
  };
  const Share share(std::vector(views.size(), 1.0), experiment.workers());
  std::vector<Matrix3> orientations;
  for (const Array& each : share.map(best_for)) orientations.push_back(as_matrix(each));
  return orientations;
}

}  // namespace wholestep::bloch
