#include "frontends/bloch/comparison/searches.h"

#include <wholestep/parallel.h>

#include <algorithm>
#include <atomic>
#include <limits>
#include <mutex>
#include <ranges>

#include "frontends/bloch/algebra.h"
#include "frontends/bloch/arrays.h"
#include "frontends/bloch/cell.h"
#include "frontends/bloch/comparison/nelder_mead.h"
#include "frontends/bloch/comparison/residuals.h"
#include "frontends/bloch/comparison/view.h"
#include "frontends/bloch/goniometer.h"
#include "frontends/bloch/potential/structure_factors.h"

namespace wholestep::bloch {
namespace {

/// Fits single rotations to a model, on any number of threads at once.
class Aligner {
 public:
  Aligner(const Experiment& experiment, const Atoms& atoms, const Searches& searches)
      : experiment_(experiment),
        solver_(experiment.solver().alone()),
        settings_(experiment.settings().preprocess),
        searches_(searches),
        grid_(thickness_grid(settings_.thickness)),
        potential_(potential_everywhere(experiment, atoms)) {}

  /// Returns the residuals on the grid of thicknesses.
  std::vector<double> align(Alignment& alignment) const {
    if (!can_be_scored(make_view(experiment_, alignment).scored)) return {};
    const bool thickness_first = settings_.stage_order == StageOrder::thickness_first;
    std::vector<double> residuals;
    if (searches_.thickness && thickness_first) residuals = fit_thickness(alignment);
    if (searches_.orientation) fit_orientation(alignment);
    if (searches_.thickness && !thickness_first) residuals = fit_thickness(alignment);
    return residuals;
  }

 private:
  [[nodiscard]] Array intensities(const View& view) const {
    return solver_.intensities(potential_, std::array{view.exposure()}).front();
  }

  std::vector<double> fit_thickness(Alignment& alignment) const {
    const View view = make_view(experiment_, {alignment.rotation, alignment.orientation, {grid_.begin(), grid_.end()}});
    const Array calculated = intensities(view);
    std::vector<double> residuals;
    for (std::size_t t = 0; t < grid_.size(); ++t) {
      const std::optional<Fit> own = experiment_.scorer().fit(searches_.residual, view.scored, row_of(calculated, t));
      if (!own) return {};
      residuals.push_back(own->residual);
    }
    alignment.thicknesses = {grid_[std::ranges::min_element(residuals) - residuals.begin()]};
    return residuals;
  }

  void fit_orientation(Alignment& alignment) const {
    // A search against a poor model may have ended further from the truth than it began.
    Alignment nominal = alignment;
    nominal.orientation = experiment_.nominal_orientation(alignment.rotation);
    if (nominal != alignment && mismatch(nominal) < mismatch(alignment)) alignment = nominal;
    const auto objective = [&](const Vector3& angles) { return mismatch(turned(alignment, angles)); };
    alignment = turned(alignment, nelder_mead(objective, settings_.nelder_mead));
  }

  /// W(p) = W B⁻¹ Rz(p3) Rx(p1) Ry(p2) B.
  [[nodiscard]] Alignment turned(Alignment alignment, const Vector3& p) const {
    const Matrix3 basis = reciprocal_basis(experiment_.structure().cell);
    const Matrix3 turn = times(rotation_z(p[2]), times(rotation_x(p[0]), rotation_y(p[1])));
    alignment.orientation = times(times(alignment.orientation, inverse(basis)), times(turn, basis));
    return alignment;
  }

  [[nodiscard]] double mismatch(const Alignment& alignment) const {
    const View view = make_view(experiment_, alignment);
    const auto best = can_be_scored(view.scored)
                          ? experiment_.scorer().best_fit(searches_.residual, view.scored, intensities(view))
                          : std::nullopt;
    if (!best) return std::numeric_limits<double>::infinity();
    return settings_.nelder_mead.penalize_fewer_reflections ? best->residual / view.scored.size() : best->residual;
  }

  const Experiment& experiment_;
  Solver solver_;
  const PreprocessSettings& settings_;
  Searches searches_;
  std::vector<double> grid_;
  Potential potential_;
};

/// Fills in the rotations that other ranks have fitted.
void complete(Preprocessing& found, const Share& share) {
  const auto complete_each = [&](auto&& values, const auto& from_array) {
    std::vector<Array> arrays;
    for (const auto& value : values) arrays.push_back(as_array(value));
    std::ranges::transform(share.completed(std::move(arrays)), values.begin(), from_array);
  };
  complete_each(found.alignments | std::views::transform(&Alignment::orientation), as_matrix);
  complete_each(found.alignments | std::views::transform(&Alignment::thicknesses), as_vector);
  if (!found.thickness_residuals.empty()) complete_each(found.thickness_residuals, as_vector);
}

}  // namespace

std::vector<double> thickness_grid(const ThicknessGridSettings& settings) {
  const double step = (settings.max_thickness - settings.min_thickness) / std::max(settings.n_steps - 1, 1);
  std::vector<double> grid;
  for (int i = 0; i < settings.n_steps; ++i) grid.push_back(settings.min_thickness + i * step);
  return grid;
}

// Beams are cut off by |W h|, which is not quite |B h|, and a twin law need not keep lengths exactly.
Potential potential_everywhere(const Experiment& experiment, const Atoms& atoms) {
  const Matrix3 basis = reciprocal_basis(experiment.structure().cell);
  double stretch = 0;
  for (const Measurement& measurement : experiment.measurements()) {
    stretch = std::max(stretch, greatest_stretch(times(basis, inverse(measurement.ub))));
    for (const Twin& twin : experiment.settings().sample.twins)
      stretch = std::max(stretch, greatest_stretch(times(times(basis, twin.law), inverse(measurement.ub))));
  }
  const double limit = 2 * experiment.settings().blochwave.g_max * stretch;
  const StructureFactors factors(experiment, {basis, limit, centrings(experiment.structure().operators)});
  return experiment.solver().narrowed(factors.potential(atoms));
}

std::optional<Preprocessing> align(const Experiment& experiment, const Atoms& atoms, std::vector<Alignment> start,
                                   const Searches& searches, const Progress& progress) {
  Preprocessing result{.alignments = std::move(start)};
  if (!searches.thickness && !searches.orientation) return result;
  const std::size_t count = result.alignments.size();
  if (searches.thickness) {
    result.thickness_grid = thickness_grid(experiment.settings().preprocess.thickness);
    result.thickness_residuals.resize(count);
  }
  const Aligner aligner(experiment, atoms, searches);
  // How long a search will take is not known beforehand.
  const Share share(std::vector(count, 1.0), experiment.workers());
  std::mutex reporting;
  std::size_t done = 0;
  std::atomic<bool> cancelled = false;
  in_parallel(share.size(), experiment.threads(), [&](std::size_t own) {
    if (cancelled) return;
    const std::size_t i = share.first() + own;
    std::vector<double> residuals = aligner.align(result.alignments[i]);
    if (searches.thickness) result.thickness_residuals[i] = std::move(residuals);
    const std::scoped_lock lock(reporting);
    if (progress && !cancelled && !progress(++done * count / share.size(), count)) cancelled = true;
  });
  if (!share.all(!cancelled)) return std::nullopt;
  complete(result, share);
  return result;
}

Searches first_searches(const Settings& settings) {
  return {settings.preprocess.optimize_thickness, settings.preprocess.optimize_orientation,
          settings.loss_metrics.residual};
}

Searches later_searches(const Settings& settings) {
  Searches searches = first_searches(settings);
  if (thickness_model(settings.refinement) != ThicknessModel::fixed) searches.thickness = false;
  if (settings.refinement.optimizer.name == Optimiser::lm) searches.residual = Residual::wr;
  return searches;
}

std::optional<Preprocessing> preprocess(const Experiment& experiment, const Progress& progress) {
  return align(experiment, experiment.crystal().atoms(), experiment.nominal_alignments(),
               first_searches(experiment.settings()), progress);
}

}  // namespace wholestep::bloch
