#include "frontends/bloch/converge.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "frontends/bloch/comparison/residuals.h"
#include "frontends/bloch/comparison/view.h"

namespace wholestep::bloch {
namespace {

/// Decimal steps then give the numbers that one would write.
double add_decimals(double value, double step) { return std::round((value + step) * 1e9) / 1e9; }

struct Cutoff {
  std::string_view key;
  void (*raise)(Truncation&);
};

constexpr Cutoff g_max_cutoff{"g_max", [](Truncation& t) { t.g_max = add_decimals(t.g_max, 0.1); }};
constexpr Cutoff sg_max_cutoff{"sg_max", [](Truncation& t) { t.sg_max = add_decimals(t.sg_max, 0.005); }};
constexpr Cutoff sampling_cutoff{"rocking_curve_sampling", [](Truncation& t) { t.rocking_curve_sampling += 2; }};
constexpr std::array two_passes{g_max_cutoff,    sampling_cutoff, sg_max_cutoff,
                                sampling_cutoff, g_max_cutoff,    sg_max_cutoff};

using Intensities = std::vector<std::vector<double>>;

BlochwaveSettings truncated(BlochwaveSettings settings, const Truncation& truncation) {
  settings.g_max = truncation.g_max;
  settings.sg_max = truncation.sg_max;
  settings.rocking_curve_sampling = truncation.rocking_curve_sampling;
  return settings;
}

void keep_in_every_list(Rocking& rocking, const std::vector<Miller>& reflections) {
  rocking.wanted = reflections;
  for (Segment& segment : rocking.segments) {
    segment.beams.insert(segment.beams.end(), reflections.begin(), reflections.end());
    std::ranges::sort(segment.beams);
    segment.beams.erase(std::unique(segment.beams.begin(), segment.beams.end()), segment.beams.end());
  }
}

/// The mean R_obs over the rotations, with the earlier intensities as exact observations.
double change_between(const Scorer& scorer, const Intensities& before, const Intensities& after) {
  double total = 0;
  for (std::size_t i = 0; i < before.size(); ++i) {
    std::vector<Observation> observations;
    for (const double intensity : before[i]) observations.push_back({.intensity = intensity});
    total += scorer.fit(Residual::robs, observations, after[i]).value_or(Fit{}).residual;
  }
  return total / before.size();
}

/// The test on one data file.
class ConvergenceTest {
 public:
  ConvergenceTest(const Experiment& experiment, int dataset, const ConvergenceOptions& options)
      : experiment_(experiment), options_(options), dataset_(dataset) {
    const BlochwaveSettings& settings = experiment.settings().blochwave;
    const double resolution = experiment.measurements()[dataset].dstar_max.value_or(0);
    truncation_ = {resolution > 0 ? resolution : settings.g_max, settings.sg_max, settings.rocking_curve_sampling};
    for (const Alignment& alignment : experiment.nominal_alignments()) {
      if (!is_wanted(alignment.rotation)) continue;
      const View view = make_view(experiment, truncated(settings, truncation_), alignment);
      if (view.scored.size() >= 2) compared_.emplace_back(alignment, view.rocking.wanted);
    }
  }

  [[nodiscard]] bool has_reflections() const { return !compared_.empty(); }

  std::optional<Truncation> run() {
    intensities_ = simulate(truncation_);
    const bool finished = std::ranges::all_of(two_passes, [&](const Cutoff& cutoff) { return settle(cutoff); });
    return finished ? std::optional(truncation_) : std::nullopt;
  }

 private:
  [[nodiscard]] bool is_wanted(int rotation) const {
    if (experiment_.dataset(rotation) != dataset_) return false;
    return options_.rotations.empty() ? compared_.empty() : std::ranges::count(options_.rotations, rotation) > 0;
  }

  [[nodiscard]] Intensities simulate(const Truncation& truncation) const {
    std::vector<View> views;
    for (const auto& [alignment, reflections] : compared_) {
      views.push_back(make_view(experiment_, truncated(experiment_.settings().blochwave, truncation), alignment));
      keep_in_every_list(views.back().rocking, reflections);
    }
    return starting_intensities(experiment_, views);
  }

  /// Raises one setting for as long as that matters. Returns false if it is cancelled.
  bool settle(const Cutoff& cutoff) {
    for (int step = 0; step < options_.max_steps; ++step) {
      Truncation raised = truncation_;
      cutoff.raise(raised);
      Intensities next = simulate(raised);
      const double change = change_between(experiment_.scorer(), intensities_, next);
      if (options_.progress && !options_.progress({dataset_, cutoff.key, raised, change})) return false;
      if (change < options_.tolerance) return true;
      truncation_ = raised;
      intensities_ = std::move(next);
    }
    throw Error(fmt::format("the intensities of {} still change after raising blochwave.{} {} times",
                            experiment_.measurements()[dataset_].name, cutoff.key, options_.max_steps));
  }

  const Experiment& experiment_;
  const ConvergenceOptions& options_;
  int dataset_;
  std::vector<std::pair<Alignment, std::vector<Miller>>> compared_;
  Truncation truncation_;
  Intensities intensities_;
};

void check_rotations(const Experiment& experiment, std::span<const int> rotations) {
  const std::vector<Alignment> alignments = experiment.nominal_alignments();
  for (const int rotation : rotations) {
    if (std::ranges::count(alignments, rotation, &Alignment::rotation) > 0) continue;
    throw InputError(
        fmt::format("rotation {} is ignored, or is not between 0 and {}", rotation, experiment.rotation_count() - 1));
  }
}

}  // namespace

std::optional<Truncation> converge(const Experiment& experiment, const ConvergenceOptions& options) {
  check_rotations(experiment, options.rotations);
  Truncation largest;
  for (int dataset = 0; dataset < experiment.measurements().size(); ++dataset) {
    ConvergenceTest test(experiment, dataset, options);
    if (!test.has_reflections()) continue;
    const std::optional<Truncation> own = test.run();
    if (!own) return std::nullopt;
    largest = {std::max(largest.g_max, own->g_max), std::max(largest.sg_max, own->sg_max),
               std::max(largest.rocking_curve_sampling, own->rocking_curve_sampling)};
  }
  if (largest.rocking_curve_sampling == 0) throw InputError("no rotation to test has two scored reflections");
  return largest;
}

}  // namespace wholestep::bloch
