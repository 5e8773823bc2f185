#include "frontends/bloch/refine.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "frontends/bloch/cell.h"
#include "frontends/bloch/comparison/scoring.h"
#include "frontends/bloch/comparison/timed_scope.h"
#include "frontends/bloch/refinement/course.h"
#include "frontends/bloch/refinement/descent.h"
#include "frontends/bloch/refinement/least_squares.h"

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

void check_rotations_to_fit(const Simulator& simulator, const Warn& warn) {
  const SplitSettings& split = simulator.experiment().settings().refinement.split;
  if (simulator.fitted().empty()) {
    throw InputError(fmt::format("refinement.split.val_frac of {} leaves no rotation to fit", split.val_frac));
  }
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
  if (std::ranges::all_of(experiment.crystal().freedoms(), &Freedom::redundant) &&
      thickness_model(settings) == ThicknessModel::fixed) {
    throw InputError("there is nothing to refine: see refinement.trainable and refinement.thickness_model");
  }
  return (settings.optimizer.name == Optimiser::lm ? make_least_squares : make_descent)(simulator, restraints);
}

/// Assesses the iterate and steps from it, or else says why not.
std::optional<Ending> run_epoch(Minimiser& minimiser, Course& course, int step_limit) {
  const auto [loss, converged] = minimiser.assess(course.iterate);
  if (!std::isfinite(loss.fitted + loss.held_out.value_or(0))) {
    if (course.losses.empty()) throw Error("the intensities of the starting model are not finite");
    return Ending::not_finite;
  }
  course.record(loss, minimiser.ends_at_its_best());
  if (converged) return Ending::converged;
  if (course.iterate.steps >= step_limit) return Ending::step_limit;
  if (!minimiser.advance(course.iterate)) return Ending::stalled;
  ++course.iterate.steps;
  return std::nullopt;
}

RefinementProgress progress_of(const Course& course) {
  return {.steps = course.iterate.steps,
          .loss = course.losses.back(),
          .held_out_loss = course.held_out_losses.empty() ? std::nullopt : std::optional(course.held_out_losses.back()),
          .state = [&course] { return to_state(course); }};
}

Refinement run_course(const Simulator& simulator, Minimiser& minimiser, Course& course,
                      const RefinementOptions& options) {
  EpochMeter meter;
  std::optional<Ending> ending;
  while (!ending) {
    const EpochSeconds before = simulator.seconds();
    double seconds = 0;
    {
      const TimedScope timed(seconds);
      ending = run_epoch(minimiser, course, simulator.experiment().settings().refinement.steps);
    }
    if (ending) break;
    meter.add(seconds, before, simulator.seconds());
    if (options.progress && !options.progress(progress_of(course))) ending = Ending::cancelled;
  }
  return {.losses = course.losses,
          .held_out_losses = course.held_out_losses,
          .best_step = course.best_step,
          .ending = *ending,
          .seconds_per_epoch = meter.mean()};
}

void warn_of_unphysical(const Refinement& result, const Warn& warn) {
  for (const RotationScore& rotation : result.scores.rotations) {
    if (rotation.thickness > 0) continue;
    warn(fmt::format("the network gives rotation {} a thickness of {:.4g} Å", rotation.index, rotation.thickness));
  }
  for (const Site& site : result.structure.sites) {
    if (site.u_aniso ? !is_positive_definite(*site.u_aniso) : site.u_iso <= 0) {
      warn(fmt::format("the refined U of {} is not positive definite", site.label));
    }
    if (site.occupancy < 0 || site.occupancy > 1) {
      warn(fmt::format("the occupancy of {} is {:.3f}, which is not between 0 and 1", site.label, site.occupancy));
    }
  }
}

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
  Simulator simulator(experiment, alignments);
  check_rotations_to_fit(simulator, warn);
  const BondRestraints restraints(experiment.crystal(), experiment.settings().refinement.restraints.bonds);
  const std::unique_ptr<Minimiser> minimiser = make_minimiser(simulator, restraints);
  Course course = options.resume ? from_state(*options.resume, minimiser->start()) : Course{minimiser->start()};

  Refinement result = run_course(simulator, *minimiser, course, options);
  if (result.ending == Ending::cancelled) return result;
  const Simulation best = simulator.simulate(minimiser->model(course.best_x));
  result.structure = with_atoms(experiment.structure(), best.model.atoms);
  result.scores = score(simulator, best, minimiser->describe(course.best_x, result));
  result.restraints = restraints.size();
  for (int site = 0; site < result.structure.sites.size(); ++site) {
    if (rides(experiment.crystal().ties(), site)) result.riding_sites.push_back(site);
  }
  warn_of_unphysical(result, warn);
  return result;
}

}  // namespace wholestep::bloch
