#include "frontends/bloch/solver.h"

#include <algorithm>
#include <map>
#include <mutex>

#include "frontends/bloch/arrays.h"
#include "frontends/bloch/block_programs.h"
#include "frontends/bloch/parallel.h"
#include "frontends/bloch/tasks.h"

namespace wholestep::bloch {
namespace {

/// For each program on each thread. A longer series is partly computed twice.
constexpr std::int64_t tape_bytes = 48 << 20;
/// In float32. The bound on the error is not tight, so with this the intensities are as good as rounding leaves them.
constexpr double single_tolerance = 1e-5;
/// A gradient needs fewer digits than the loss whose changes it predicts.
constexpr double single_derivative_tolerance = 3e-4;

std::vector<Array> blank_results(std::span<const Exposure> exposures, const Shape& directions) {
  std::vector<Array> results;
  for (const Exposure& exposure : exposures) {
    Shape shape = directions;
    shape.insert(shape.end(), {std::ssize(exposure.thicknesses), std::ssize(exposure.rocking->wanted)});
    results.emplace_back(DType::float64, shape);
  }
  return results;
}

/// Adds up the cotangents of a share's blocks: in order within an exposure, and then pairwise.
class Pullbacks {
 public:
  Pullbacks(std::span<const Potential> potentials, std::span<const Exposure> exposures, const Share& share)
      : exposures_(exposures), share_(share), orientations_(exposures.size(), Array(DType::float64, {3, 3})) {
    for (const Potential& each : potentials) potentials_.emplace_back(each.values.shape(), share.first());
    for (const Exposure& each : exposures)
      thicknesses_.emplace_back(DType::float64, Shape{std::ssize(each.thicknesses)});
  }

  void add(std::size_t exposure, const BlockProblem& problem, const Specimen& part) {
    problem.add_couplings(part.coupling.array(), potentials_[exposures_[exposure].potential].term(exposure));
    accumulate(thicknesses_[exposure], part.thickness);
    accumulate(orientations_[exposure], part.orientation);
  }

  [[nodiscard]] Sensitivities sensitivities() && {
    Sensitivities by;
    for (PairwiseSum& own : potentials_) by.potentials.push_back(share_.total(std::move(own)));
    for (const Array& each : share_.completed(std::move(thicknesses_))) by.thicknesses.push_back(as_vector(each));
    for (const Array& each : share_.completed(std::move(orientations_))) by.orientations.push_back(as_matrix(each));
    return by;
  }

 private:
  static void accumulate(Array& total, const Tensor& part) {
    const std::span sums = total.values<double>();
    std::ranges::transform(sums, part.array().values<double>(), sums.begin(), std::plus());
  }

  std::span<const Exposure> exposures_;
  Share share_;
  std::vector<PairwiseSum> potentials_;
  std::vector<Array> thicknesses_;
  std::vector<Array> orientations_;
};

}  // namespace

struct Solver::Programs {
  using Visit = std::function<std::function<void()>(const BlockPrograms&, const BlockProblem&, std::size_t exposure)>;

  SolverOptions options;
  mutable std::mutex mutex;
  mutable std::map<Propagation, BlockPrograms> by_propagation;

  const BlockPrograms& operator[](const Propagation& how) const {
    CompileOptions each = options.compile;
    each.threads = 1;
    if (each.checkpoint_bytes == 0 && each.device == Device::cpu) each.checkpoint_bytes = tape_bytes;
    const auto within = [&](double tolerance) {
      return Propagation{how.absorbing, how.max_terms, options.precision == DType::float32 ? tolerance : 0};
    };
    const std::scoped_lock lock(mutex);
    return by_propagation.try_emplace(how, within(single_tolerance), within(single_derivative_tolerance), each)
        .first->second;
  }

  /// Visits the blocks of a share in parallel, and then runs in order what each visit returns.
  void for_each_block(std::span<const Potential> potentials, std::span<const Exposure> exposures, const Share& share,
                      const Visit& visit) const {
    const std::vector<Task> tasks = tasks_for(potentials, exposures, share, options.method);
    in_parallel_then_in_order(tasks.size(), options.compile.threads, [&](std::size_t i) -> std::function<void()> {
      const Task& task = tasks[i];
      const Exposure& exposure = exposures[task.exposure];
      const Potential& potential = potentials[exposure.potential];
      const BlockProblem problem(task.block, task.height, exposure, potential, options.precision);
      if (!problem.matters()) return nullptr;
      return visit((*this)[propagation_for(task, problem, potential.absorbing)], problem, task.exposure);
    });
  }
};

Solver::Solver(const SolverOptions& options) : programs_(new Programs{options}), among_ranks_(options.among_ranks) {}

Share Solver::share_of(std::span<const double> costs) const {
  return among_ranks_ ? Share::among_ranks(costs) : Share(costs.size());
}

Solver Solver::alone() const {
  Solver copy = *this;
  copy.among_ranks_ = false;
  return copy;
}

std::vector<Array> Solver::intensities(std::span<const Potential> potentials,
                                       std::span<const Exposure> exposures) const {
  const Share share = share_of(costs_of(exposures));
  std::vector<Array> totals = blank_results(exposures, {});
  programs_->for_each_block(
      potentials, exposures, share, [&](const BlockPrograms& run, const BlockProblem& problem, std::size_t i) {
        const Tensor part = run.intensities(problem.specimen(), problem.beam_set());
        return [&totals, problem, part, i] { problem.add_by_reflection(part.array(), totals[i]); };
      });
  return share.completed(std::move(totals));
}

Sensitivities Solver::pull_back(std::span<const Potential> potentials, std::span<const Exposure> exposures,
                                std::span<const Array> cotangents, bool by_orientations) const {
  const Share share = share_of(costs_of(exposures));
  Pullbacks totals(potentials, exposures, share);
  programs_->for_each_block(potentials, exposures, share,
                            [&](const BlockPrograms& run, const BlockProblem& problem, std::size_t i) {
                              const Specimen specimen = problem.specimen();
                              Shape shape = specimen.thickness.shape();
                              shape.push_back(problem.width());
                              const Specimen part = (by_orientations ? run.pullback_with_orientation : run.pullback)(
                                  specimen, problem.beam_set(), problem.by_beam(cotangents[i], shape));
                              return [&totals, problem, part, i] { totals.add(i, problem, part); };
                            });
  return std::move(totals).sensitivities();
}

std::vector<Array> Solver::push_forward(std::span<const Potential> potentials, std::span<const Exposure> exposures,
                                        const Variations& variations) const {
  const Share share = share_of(costs_of(exposures));
  std::vector<Array> totals = blank_results(exposures, {variations.potentials.at(0).shape().at(0)});
  programs_->for_each_block(
      potentials, exposures, share, [&](const BlockPrograms& run, const BlockProblem& problem, std::size_t i) {
        const Tensor part = run.pushforward(problem.specimen(), problem.beam_set(),
                                            problem.couplings(variations.potentials[exposures[i].potential]),
                                            variations.thicknesses[i]);
        return [&totals, problem, part, i] { problem.add_by_reflection(part.array(), totals[i]); };
      });
  return share.completed(std::move(totals));
}

std::vector<Report> Solver::reports() const {
  const std::scoped_lock lock(programs_->mutex);
  std::vector<Report> reports;
  for (const auto& [how, each] : programs_->by_propagation) {
    reports.insert(reports.end(), {each.intensities.report(), each.pullback.report(),
                                   each.pullback_with_orientation.report(), each.pushforward.report()});
  }
  return reports;
}

}  // namespace wholestep::bloch
