#include "frontends/bloch/refine.h"

#include <fmt/core.h>
#include <wholestep/stopwatch.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <utility>

#include "frontends/bloch/comparison/outliers.h"
#include "frontends/bloch/comparison/residuals.h"
#include "frontends/bloch/comparison/scoring.h"
#include "frontends/bloch/comparison/searches.h"
#include "frontends/bloch/comparison/surveys.h"
#include "frontends/bloch/refinement/findings.h"
#include "frontends/bloch/refinement/minimiser.h"
#include "frontends/bloch/refinement/restraints.h"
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

/// What is done around the steps, which is all that the methods of refinement differ in besides the steps themselves.
struct Strategy {
  /// Of each rotation, between the steps.
  Searches searches;
  /// Whether the thicknesses are searched before the first step too.
  bool starts_with_thicknesses = false;
  /// Whether one thickness of each data file, and each orientation, is looked for on a grid.
  bool surveys_thicknesses = false;
  bool surveys_orientations = false;
  /// Otherwise it is after steps 10, 20, 40 and so on. A step of Adam costs far less than a search, and gains less.
  bool may_search_after_any_step = true;
  /// The fraction by which the misfit must have fallen since the last search.
  double least_gain = 0.005;
  /// Whether a minimum may be only the end of a stage.
  bool revises = false;

  explicit Strategy(const Settings& settings) : searches(later_searches(settings)) {
    const Optimiser name = settings.refinement.optimizer.name;
    if (name != Optimiser::lm) {
      may_search_after_any_step = name == Optimiser::lbfgs;
      return;
    }
    // Least squares has had no preprocessing, and follows small changes of orientation by itself.
    starts_with_thicknesses = searches.thickness;
    surveys_thicknesses = settings.preprocess.optimize_thickness && !searches.thickness;
    surveys_orientations = searches.orientation;
    if (!searches.thickness) least_gain = 0.15;
    revises = true;
  }

  [[nodiscard]] bool makes_searches() const { return searches.parameters() > 0 || surveys_thicknesses; }

  [[nodiscard]] bool may_search_after(int steps) const {
    constexpr unsigned first = 10;
    return may_search_after_any_step ? steps > 0 : steps % first == 0 && std::has_single_bit(steps / first);
  }
};

std::unique_ptr<Minimiser> make_minimiser(Simulator& simulator, bool awaits_search) {
  const Experiment& experiment = simulator.experiment();
  const RefinementSettings& settings = experiment.settings().refinement;
  if (simulator.fitted().empty()) {
    throw InputError(fmt::format("refinement.split.val_frac of {} leaves no rotation to fit", settings.split.val_frac));
  }
  if (std::ranges::all_of(experiment.crystal().freedoms(), &Freedom::redundant) &&
      thickness_model(settings) == ThicknessModel::fixed) {
    throw InputError("there is nothing to refine: see refinement.trainable and refinement.thickness_model");
  }
  if (settings.optimizer.name != Optimiser::lm) return make_descent(simulator);
  if (awaits_search) return make_least_squares(simulator, Stage::provisional);
  const bool turns = experiment.settings().preprocess.optimize_orientation;
  return make_least_squares(simulator, turns ? Stage::with_turns : Stage::without_turns);
}

/// A minimiser, and what it works on, at one set of alignments.
struct Problem {
  Problem(const Experiment& experiment, const Trajectory& trajectory, bool awaits_search)
      : simulator(experiment, trajectory.alignments, trajectory.left_out.value_or(std::vector<Outlier>())),
        minimiser(make_minimiser(simulator, awaits_search)) {}

  Simulator simulator;
  std::unique_ptr<Minimiser> minimiser;
};

RefinementProgress progress_of(const Trajectory& trajectory) {
  return {.steps = trajectory.iterate.steps,
          .loss = trajectory.losses.back(),
          .held_out_loss =
              trajectory.held_out_losses.empty() ? std::nullopt : std::optional(trajectory.held_out_losses.back()),
          .state = [&trajectory] { return to_state(trajectory); }};
}

Alignment& alignment_of(std::vector<Alignment>& alignments, int rotation) {
  return *std::ranges::find(alignments, rotation, &Alignment::rotation);
}

/// The simulator's alignments, with the turns of a model taken into them.
std::vector<Alignment> with_turns(const Simulator& simulator, std::vector<Alignment> alignments, const Model& model) {
  for (std::size_t i = 0; const View& view : simulator.views())
    alignment_of(alignments, view.rotation).orientation = turned(view.rocking.orientation, model.mountings[i++].turn);
  return alignments;
}

/// The simulator's alignments, fitted to the atoms of a simulation at its thicknesses.
std::vector<Alignment> realigned(const Simulator& simulator, std::vector<Alignment> alignments,
                                 const Simulation& simulation, const Strategy& strategy) {
  Searches searches = strategy.searches;
  std::vector<Alignment> start;
  for (const View& view : simulator.views()) {
    start.push_back({view.rotation, view.rocking.orientation, simulation.model.mountings[start.size()].thicknesses});
  }
  if (strategy.surveys_orientations) {
    searches.orientation = false;
    for (std::size_t i = 0; const Matrix3& best : survey_orientations(simulator, simulation))
      start[i++].orientation = best;
  }
  const Preprocessing found = align(simulator.experiment(), simulation.model.atoms, std::move(start), searches).value();
  for (const Alignment& fitted : found.alignments) {
    Alignment& kept = alignment_of(alignments, fitted.rotation);
    kept.orientation = fitted.orientation;
    if (searches.thickness) std::ranges::fill(kept.thicknesses, fitted.thicknesses.front());
  }
  return alignments;
}

std::vector<Alignment> first_alignments(const Experiment& experiment, std::vector<Alignment> given,
                                        const Strategy& strategy) {
  if (!strategy.starts_with_thicknesses) return given;
  return align(experiment, experiment.crystal().atoms(), std::move(given),
               {.thickness = true, .residual = Residual::wr})
      .value()
      .alignments;
}

/// Takes steps, with searches between them.
class Refiner {
 public:
  Refiner(const Experiment& experiment, std::span<const Alignment> alignments, const RefinementOptions& options)
      : experiment_(experiment),
        options_(options),
        strategy_(experiment.settings()),
        trajectory_{.alignments = first_alignments(experiment, {alignments.begin(), alignments.end()}, strategy_)} {}

  Refinement run() && {
    Refinement result;
    pose_problem();
    warn_of_rotations_left_out(problem_->simulator, or_silence(options_.warn));
    trajectory_.iterate = problem_->minimiser->start();
    if (strategy_.surveys_thicknesses) jump_in_thickness(/*spacing=*/0.14);
    result.start = scores_of(simulate(trajectory_.iterate.x), 0);
    if (options_.resume) {
      trajectory_ = from_state(*options_.resume, trajectory_);
      pose_problem();
      require_same_form(trajectory_, problem_->minimiser->start());
    }
    take_steps(result);
    if (result.ending != Ending::cancelled) describe_best(result);
    return result;
  }

 private:
  [[nodiscard]] const RefinementSettings& settings() const { return experiment_.settings().refinement; }

  void pose_problem() { problem_.emplace(experiment_, trajectory_, awaits_first_search()); }

  /// Each parameter that is still there keeps its value. Turns start afresh, unless the alignments are the same.
  void pose_problem_again(bool keeps_turns) {
    const std::vector<std::string> before = problem_->minimiser->names(keeps_turns);
    pose_problem();
    if (before.empty()) return;
    std::vector<double> x = problem_->minimiser->start().x;
    auto next = before.begin();
    for (std::size_t i = 0; const std::string& name : problem_->minimiser->names(keeps_turns)) {
      if (const auto found = std::find(next, before.end(), name); found != before.end()) {
        x[i] = trajectory_.iterate.x[found - before.begin()];
        next = found + 1;
      }
      ++i;
    }
    trajectory_.iterate.x = trajectory_.best_x = x;
  }

  Simulation simulate(const std::vector<double>& x) {
    return problem_->simulator.simulate(problem_->minimiser->model(x));
  }

  Scores scores_of(const Simulation& simulation, int refined_parameters) {
    return score(problem_->simulator, simulation, refined_parameters, strategy_.searches.parameters());
  }

  [[nodiscard]] bool awaits_first_search() const {
    return strategy_.makes_searches() && !trajectory_.misfit_when_aligned;
  }

  /// Moves the iterate to the deepest minimum in each thickness. Returns whether one was deeper than its own.
  bool jump_in_thickness(double spacing) {
    std::vector<double>& x = trajectory_.iterate.x;
    const auto wr_at = [&](const std::vector<double>& at) { return scores_of(simulate(at), 0).pooled.wr_all; };
    bool has_jumped = false;
    for (int dataset = 0; dataset < experiment_.measurements().size(); ++dataset) {
      const double factor = survey_thickness(problem_->simulator, problem_->minimiser->model(x), dataset, spacing);
      const std::vector<double> trial = problem_->minimiser->thickened(x, dataset, factor);
      if (std::abs(factor - 1) < spacing || !(wr_at(trial) < wr_at(x))) continue;
      x = trial;
      has_jumped = true;
    }
    return has_jumped;
  }

  /// Unless the model has gained too little since the last search to change what that found.
  void search_at(const std::vector<double>& x) {
    if (!strategy_.makes_searches() || trajectory_.left_out) return;
    if (awaits_first_search() && strategy_.surveys_thicknesses && jump_in_thickness(/*spacing=*/0.05)) return;
    const double limit =
        (1 - strategy_.least_gain) * trajectory_.misfit_when_aligned.value_or(std::numeric_limits<double>::max());
    const Simulation simulation = simulate(x);
    if (!(misfit(strategy_.searches.residual, problem_->simulator.fitted(), simulation) < limit)) return;
    trajectory_.alignments = realigned(problem_->simulator, trajectory_.alignments, simulation, strategy_);
    trajectory_.misfit_when_aligned = 0;
    pose_problem_again(/*keeps_turns=*/false);
    trajectory_.misfit_when_aligned = misfit(strategy_.searches.residual, problem_->simulator.fitted(), simulate(x));
  }

  /// At a minimum: whether there is more to do, because a first search is due or because outliers have just gone.
  bool revise() {
    if (awaits_first_search()) return true;
    if (!settings().outliers.reject || trajectory_.left_out) return false;
    const std::vector<Outlier> outliers =
        find_outliers(scores_of(simulate(trajectory_.iterate.x), 0), settings().outliers.threshold);
    if (outliers.empty()) return false;
    trajectory_.left_out = outliers;
    pose_problem_again(/*keeps_turns=*/true);
    return true;
  }

  /// Assesses the iterate and steps from it, or else says why not.
  std::optional<Ending> run_epoch() {
    Minimiser& minimiser = *problem_->minimiser;
    const auto [loss, converged] = minimiser.assess(trajectory_.iterate);
    if (!std::isfinite(loss.fitted + loss.held_out.value_or(0))) {
      if (trajectory_.losses.empty()) throw Error("the intensities of the starting model are not finite");
      return Ending::not_finite;
    }
    trajectory_.record(loss, minimiser.ends_at_its_best());
    const bool is_last = trajectory_.iterate.steps >= settings().steps;
    if (is_last) return converged && !awaits_first_search() ? Ending::converged : Ending::step_limit;
    if (converged || !minimiser.advance(trajectory_.iterate)) {
      if (!strategy_.revises || !revise()) return converged ? Ending::converged : Ending::stalled;
    }
    ++trajectory_.iterate.steps;
    return std::nullopt;
  }

  void take_steps(Refinement& result) {
    EpochMeter meter;
    std::optional<Ending> ending;
    while (!ending) {
      if (strategy_.may_search_after(trajectory_.iterate.steps)) search_at(trajectory_.iterate.x);
      const EpochSeconds before = problem_->simulator.seconds();
      const Stopwatch stopwatch;
      const bool was_screened = trajectory_.left_out.has_value();
      ending = run_epoch();
      if (ending) break;
      if (was_screened == trajectory_.left_out.has_value())
        meter.add(stopwatch.seconds(), before, problem_->simulator.seconds());
      if (options_.progress && !options_.progress(progress_of(trajectory_))) ending = Ending::cancelled;
    }
    result.losses = trajectory_.losses;
    result.held_out_losses = trajectory_.held_out_losses;
    result.best_step = trajectory_.best_step;
    result.ending = *ending;
    result.seconds_per_epoch = meter.mean();
  }

  void describe_best(Refinement& result) {
    // Descent may end between two searches, or at an earlier step.
    if (trajectory_.best_step > 0 && !problem_->minimiser->ends_at_its_best()) search_at(trajectory_.best_x);
    const Simulation simulation = simulate(trajectory_.best_x);
    result.structure = with_atoms(experiment_.structure(), simulation.model.atoms);
    result.scores = scores_of(simulation, problem_->minimiser->describe(trajectory_.best_x, result));
    result.alignments = with_turns(problem_->simulator, trajectory_.alignments, simulation.model);
    result.restraints = experiment_.restraints().size();
    result.left_out = trajectory_.left_out.value_or(std::vector<Outlier>());
    for (int site = 0; site < result.structure.sites.size(); ++site) {
      if (rides(experiment_.crystal().ties(), site)) result.riding_sites.push_back(site);
    }
    add_findings(result, problem_->simulator, simulation);
  }

  const Experiment& experiment_;
  const RefinementOptions& options_;
  Strategy strategy_;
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
