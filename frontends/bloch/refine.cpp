#include "frontends/bloch/refine.h"

#include <fmt/core.h>
#include <wholestep/stopwatch.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "frontends/bloch/cell.h"
#include "frontends/bloch/comparison/residuals.h"
#include "frontends/bloch/comparison/scoring.h"
#include "frontends/bloch/comparison/searches.h"
#include "frontends/bloch/refinement/minimiser.h"
#include "frontends/bloch/refinement/trajectory.h"

namespace wholestep::bloch {
namespace {

/// The mean cost of an epoch, which is an assessment and the step from it.
class EpochMeter {
 public:
  /// With the wall time of an epoch, and the simulator's totals before and after it.
  void add(double seconds, const EpochSeconds& before, const EpochSeconds& after) {
    if (++epochs_ == 2) totals_ = {};
    totals_.structure_factors += after.structure_factors - before.structure_factors;
    totals_.solves += after.solves - before.solves;
    totals_.gradient += after.gradient - before.gradient;
    totals_.update += seconds - (after.total() - before.total());
  }

  [[nodiscard]] EpochSeconds mean() const {
    const int count = std::max(epochs_ - 1, 1);
    return {totals_.structure_factors / count, totals_.solves / count, totals_.gradient / count,
            totals_.update / count};
  }

 private:
  int epochs_ = 0;
  EpochSeconds totals_;
};

void warn_of_rotations_left_out(const Simulator& simulator, const Warn& warn) {
  const SplitSettings& split = simulator.experiment().settings().refinement.split;
  if (split.train_test && simulator.fitted().size() == simulator.views().size()) {
    warn("refinement.split holds out no rotation that can be scored");
  }
  if (!simulator.skipped().empty()) {
    warn(fmt::format(
        "rotations without two scored reflections and a positive sum of intensities are left out: {} of them",
        simulator.skipped().size()));
  }
}

std::unique_ptr<Minimiser> make_minimiser(Simulator& simulator, const BondRestraints& restraints) {
  const Experiment& experiment = simulator.experiment();
  const RefinementSettings& settings = experiment.settings().refinement;
  if (simulator.fitted().empty()) {
    throw InputError(fmt::format("refinement.split.val_frac of {} leaves no rotation to fit", settings.split.val_frac));
  }
  if (std::ranges::all_of(experiment.crystal().freedoms(), &Freedom::redundant) &&
      thickness_model(settings) == ThicknessModel::fixed) {
    throw InputError("there is nothing to refine: see refinement.trainable and refinement.thickness_model");
  }
  return (settings.optimizer.name == Optimiser::lm ? make_least_squares : make_descent)(simulator, restraints);
}

/// A minimiser, and what it works on, at one set of alignments.
struct Problem {
  Problem(const Experiment& experiment, std::span<const Alignment> alignments, const BondRestraints& restraints)
      : simulator(experiment, alignments), minimiser(make_minimiser(simulator, restraints)) {}

  Simulator simulator;
  std::unique_ptr<Minimiser> minimiser;
};

/// Assesses the iterate and steps from it, or else says why not.
std::optional<Ending> run_epoch(Minimiser& minimiser, Trajectory& trajectory, int step_limit) {
  const auto [loss, converged] = minimiser.assess(trajectory.iterate);
  if (!std::isfinite(loss.fitted + loss.held_out.value_or(0))) {
    if (trajectory.losses.empty()) throw Error("the intensities of the starting model are not finite");
    return Ending::not_finite;
  }
  trajectory.record(loss, minimiser.ends_at_its_best());
  if (converged) return Ending::converged;
  if (trajectory.iterate.steps >= step_limit) return Ending::step_limit;
  if (!minimiser.advance(trajectory.iterate)) return Ending::stalled;
  ++trajectory.iterate.steps;
  return std::nullopt;
}

RefinementProgress progress_of(const Trajectory& trajectory) {
  return {.steps = trajectory.iterate.steps,
          .loss = trajectory.losses.back(),
          .held_out_loss =
              trajectory.held_out_losses.empty() ? std::nullopt : std::optional(trajectory.held_out_losses.back()),
          .state = [&trajectory] { return to_state(trajectory); }};
}

std::vector<std::string> unphysical_values(const Refinement& result) {
  std::vector<std::string> found;
  for (const RotationScore& rotation : result.scores.rotations) {
    if (rotation.thickness > 0) continue;
    found.push_back(fmt::format("the network gives rotation {} a thickness of {:.4g} angstroms", rotation.index,
                                rotation.thickness));
  }
  for (const Site& site : result.structure.sites) {
    if (site.u_aniso ? !is_positive_definite(*site.u_aniso) : site.u_iso <= 0) {
      found.push_back(fmt::format("the refined U of {} is not positive definite", site.label));
    }
    if (site.occupancy < 0 || site.occupancy > 1) {
      found.push_back(
          fmt::format("the occupancy of {} is {:.3f}, which is not between 0 and 1", site.label, site.occupancy));
    }
  }
  return found;
}

std::vector<std::string> impossible_observations(const Scores& scores) {
  constexpr double most_sigmas = 5;
  std::vector<std::string> found;
  for (const auto& [rotation, h, observed, sigma, calculated] : scores.reflections) {
    if (observed >= -most_sigmas * sigma) continue;
    found.push_back(fmt::format("reflection {} {} {} of rotation {} has the impossible intensity {:.0f}({:.0f})", h[0],
                                h[1], h[2], rotation, observed, sigma));
  }
  return found;
}

/// Whether to consider searching after so many steps. A step of Adam costs far less than a search, and gains less.
bool is_time_to_search(const RefinementSettings& settings, int steps) {
  constexpr unsigned first = 10;
  const Optimiser name = settings.optimizer.name;
  if (name == Optimiser::lm || name == Optimiser::lbfgs) return steps > 0;
  return steps % first == 0 && std::has_single_bit(steps / first);
}

/// How well a model fits at the simulator's alignments.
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

/// The simulator's alignments, fitted to the atoms of a model at its thicknesses.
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

/// Takes steps, with searches between them.
class Refiner {
 public:
  Refiner(const Experiment& experiment, std::span<const Alignment> alignments, const RefinementOptions& options)
      : experiment_(experiment),
        options_(options),
        searches_(later_searches(experiment.settings())),
        restraints_(experiment.crystal(), settings().restraints.bonds),
        trajectory_{.alignments = {alignments.begin(), alignments.end()}} {}

  Refinement run() && {
    Refinement result;
    pose_problem();
    warn_of_rotations_left_out(problem_->simulator, or_silence(options_.warn));
    trajectory_.iterate = problem_->minimiser->start();
    result.start = scores_at(trajectory_.iterate.x, 0);
    if (options_.resume) {
      trajectory_ = from_state(*options_.resume, trajectory_);
      if (trajectory_.misfit_when_aligned) pose_problem();
    }
    take_steps(result);
    if (result.ending != Ending::cancelled) describe_best(result);
    return result;
  }

 private:
  [[nodiscard]] const RefinementSettings& settings() const { return experiment_.settings().refinement; }

  void pose_problem() { problem_.emplace(experiment_, trajectory_.alignments, restraints_); }

  /// Unless the model has gained too little since the last search to change what that found.
  void search_at(const std::vector<double>& x) {
    constexpr double least_gain = 0.005;
    if (searches_.parameters() == 0) return;
    const auto misfit_now = [&] { return misfit(problem_->simulator, problem_->minimiser->model(x)); };
    const double limit =
        (1 - least_gain) * trajectory_.misfit_when_aligned.value_or(std::numeric_limits<double>::max());
    if (const double now = misfit_now(); now == 0 || !(now < limit)) return;
    trajectory_.alignments = realigned(problem_->simulator, trajectory_.alignments, problem_->minimiser->model(x));
    pose_problem();
    trajectory_.misfit_when_aligned = misfit_now();
  }

  void take_steps(Refinement& result) {
    EpochMeter meter;
    std::optional<Ending> ending;
    while (!ending) {
      if (is_time_to_search(settings(), trajectory_.iterate.steps)) search_at(trajectory_.iterate.x);
      const EpochSeconds before = problem_->simulator.seconds();
      const Stopwatch stopwatch;
      ending = run_epoch(*problem_->minimiser, trajectory_, settings().steps);
      if (ending) break;
      meter.add(stopwatch.seconds(), before, problem_->simulator.seconds());
      if (options_.progress && !options_.progress(progress_of(trajectory_))) ending = Ending::cancelled;
    }
    result.losses = trajectory_.losses;
    result.held_out_losses = trajectory_.held_out_losses;
    result.best_step = trajectory_.best_step;
    result.ending = *ending;
    result.seconds_per_epoch = meter.mean();
  }

  Scores scores_at(const std::vector<double>& x, int refined_parameters) {
    const Simulation simulation = problem_->simulator.simulate(problem_->minimiser->model(x));
    return score(problem_->simulator, simulation, refined_parameters, searches_.parameters());
  }

  void describe_best(Refinement& result) {
    // Descent may end between two searches, or at an earlier step.
    if (trajectory_.best_step > 0 && !problem_->minimiser->ends_at_its_best()) search_at(trajectory_.best_x);
    const Minimiser& minimiser = *problem_->minimiser;
    result.structure = with_atoms(experiment_.structure(), minimiser.model(trajectory_.best_x).atoms);
    result.scores = scores_at(trajectory_.best_x, minimiser.describe(trajectory_.best_x, result));
    result.alignments = trajectory_.alignments;
    result.restraints = restraints_.size();
    for (int site = 0; site < result.structure.sites.size(); ++site) {
      if (rides(experiment_.crystal().ties(), site)) result.riding_sites.push_back(site);
    }
    result.difference_map =
        difference_map(problem_->simulator, problem_->simulator.simulate(minimiser.model(trajectory_.best_x)));
    for (const auto& more : {unphysical_values(result), impossible_observations(result.scores)})
      result.warnings.insert(result.warnings.end(), more.begin(), more.end());
    if (result.is_unconverged()) {
      result.warnings.push_back(fmt::format(
          "least squares has not converged: a shift is {:.2g} times its standard uncertainty", *result.largest_shift));
    }
  }

  const Experiment& experiment_;
  const RefinementOptions& options_;
  Searches searches_;
  BondRestraints restraints_;
  Trajectory trajectory_;
  std::optional<Problem> problem_;
};

}  // namespace

std::string_view to_string(Ending ending) {
  switch (ending) {
    case Ending::converged: return "every shift is below 0.01 of its standard uncertainty";
    case Ending::step_limit: return "the step limit was reached";
    case Ending::stalled: return "no step lowers the loss";
    case Ending::not_finite: return "the loss is no longer finite";
    case Ending::cancelled: return "it was cancelled";
  }
  return {};
}

Refinement refine(const Experiment& experiment, std::span<const Alignment> alignments,
                  const RefinementOptions& options) {
  const Warn warn = or_silence(options.warn);
  Refinement result = Refiner(experiment, alignments, options).run();
  std::ranges::for_each(result.warnings, warn);
  return result;
}

}  // namespace wholestep::bloch
