#include "frontends/bloch/solver/solver.h"

#include <fmt/core.h>
#include <wholestep/parallel.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>
#include <mutex>
#include <numbers>

#include "frontends/bloch/arrays.h"
#include "frontends/bloch/solver/blocks.h"
#include "frontends/bloch/solver/propagation.h"

namespace wholestep::bloch {
namespace {

constexpr double max_series_terms = 1 << 17;

/// One block of an exposure, and how it is propagated.
struct Task {
  std::size_t exposure = 0;
  Block block;
  int height = 0;
  bool diagonalises = false;
};

/// A series needs a term for each radian of phase, and some more while its coefficients fall away.
double terms_for(double phase) { return 1.01 * phase + 14 * std::cbrt(phase) + 16; }

/// The costs of an epoch, as measured, in real terms of the series.
bool eigenvectors_are_cheaper(const Exposure& exposure, const Block& block, bool real) {
  const Rocking& rocking = *exposure.rocking;
  const auto beams = static_cast<double>(block.beams.size());
  const double phase = std::numbers::pi * std::ranges::max(exposure.thicknesses) / rocking.wavenumber *
                       greatest_excitation(rocking, block);
  const double sums = 6 * static_cast<double>(exposure.thicknesses.size()) / beams;
  return terms_for(phase) * ((real ? 1 : 4) + sums) > (real ? 1 : 2) * (600 + 1.5 * beams);
}

/// Up to a factor. Each term of a series multiplies every tilt's waves by a matrix, and their number goes with depth.
std::vector<double> costs_of(std::span<const Exposure> exposures) {
  std::vector<double> costs;
  for (const Exposure& exposure : exposures) {
    double products = 0;
    for (const auto& [first, last, beams] : exposure.rocking->segments) {
      products += (last + 1.0 - first) * beams.size() * beams.size();
    }
    costs.push_back(products * std::abs(std::ranges::max(exposure.thicknesses)));
  }
  return costs;
}

/// Those of one rank's share of the exposures, in order.
std::vector<Task> tasks_for(std::span<const Potential> potentials, std::span<const Exposure> exposures,
                            const Share& share, Method method) {
  std::vector<Task> tasks;
  for (std::size_t i = share.first(); i < share.end(); ++i) {
    const Rocking& rocking = *exposures[i].rocking;
    const Potential& potential = potentials[exposures[i].potential];
    if (method == Method::eigenvectors && potential.absorbing)
      throw InputError("the eigenvector solver cannot have absorption");
    const int height = block_height(static_cast<int>(rocking.tilts.size()));
    std::vector<Block> blocks = cut_into_blocks(rocking, *potential.table, height);
    const bool diagonalises =
        method == Method::automatic
            ? !potential.absorbing && eigenvectors_are_cheaper(exposures[i], blocks[0], potential.real)
            : method == Method::eigenvectors;
    // An eigensolve gains nothing from company, and pays for every beam.
    if (diagonalises) blocks = cut_into_blocks(rocking, *potential.table, 1);
    for (Block& block : blocks) tasks.push_back({i, std::move(block), diagonalises ? 1 : height, diagonalises});
  }
  return tasks;
}

Propagation propagation_for(const Task& task, const BlockProblem& problem, bool absorbing) {
  if (task.diagonalises) return {};
  const double terms = terms_for(problem.greatest_phase());
  if (terms > max_series_terms && std::isfinite(terms)) {
    throw InputError(fmt::format("the exponential would need {:.3g} terms; check the thickness and sg_max", terms));
  }
  return {absorbing,
          static_cast<int>(std::bit_ceil(static_cast<unsigned>(std::isfinite(terms) ? std::max(terms, 128.0) : 128)))};
}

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
    in_parallel_then_in_order(tasks.size(), team_size(options.compile), [&](std::size_t i) -> std::function<void()> {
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

int team_size(const CompileOptions& options) {
  static const int cores = available_cores();
  return options.threads > 0 ? options.threads : cores;
}

}  // namespace wholestep::bloch
