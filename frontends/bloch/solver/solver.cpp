#include "frontends/bloch/solver/solver.h"

#include <fmt/core.h>
#include <wholestep/parallel.h>
#include <wholestep/wholestep.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>
#include <mutex>
#include <numbers>
#include <optional>
#include <set>
#include <tuple>

#include "frontends/bloch/arrays.h"
#include "frontends/bloch/solver/block_loop.h"
#include "frontends/bloch/solver/blocks.h"
#include "frontends/bloch/solver/programs.h"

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
  const double phase = std::numbers::pi * std::ranges::max(exposure.mounting.thicknesses) / rocking.wavenumber *
                       greatest_excitation(exposure, block);
  const double sums = 6 * static_cast<double>(exposure.mounting.thicknesses.size()) / beams;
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
    costs.push_back(products * std::abs(std::ranges::max(exposure.mounting.thicknesses)));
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

/// These may have to compile, which would hold up all the tasks behind them.
std::vector<std::size_t> first_of_each_width(std::span<const Task> tasks) {
  std::set<std::int64_t> widths;
  std::vector<std::size_t> firsts;
  for (std::size_t i = 0; i < tasks.size(); ++i) {
    if (widths.insert(padded_width(tasks[i].block.beams.size())).second) firsts.push_back(i);
  }
  return firsts;
}

Propagation propagation_for(const Task& task, const BlockProblem& problem, bool absorbing, double room = 1) {
  if (task.diagonalises) return {};
  const double terms = terms_for(room * problem.greatest_phase());
  if (terms > max_series_terms && std::isfinite(terms)) {
    throw InputError(fmt::format("the exponential would need {:.3g} terms; check the thickness and sg_max", terms));
  }
  // Room for more terms costs a wide block little, and spares it a program for each thickness.
  const double least = problem.width() > 96 ? 1024 : 128;
  return {absorbing, static_cast<int>(
                         std::bit_ceil(static_cast<unsigned>(std::isfinite(terms) ? std::max(terms, least) : least)))};
}

/// For each program on each thread. A longer series is partly computed twice.
constexpr std::int64_t tape_bytes = 48 << 20;
/// In float32. The bound on the error is not tight, so with this the intensities are as good as rounding leaves them.
constexpr double single_tolerance = 1e-5;
/// A gradient needs fewer digits than the loss whose changes it predicts.
constexpr double single_derivative_tolerance = 3e-4;

/// Adds up the cotangents of a share's blocks: in order within an exposure, and then pairwise.
class Pullbacks {
 public:
  Pullbacks(std::span<const Potential> potentials, std::span<const Exposure> exposures, const Share& share)
      : exposures_(exposures), share_(share) {
    for (const Potential& each : potentials) potentials_.emplace_back(each.values.shape(), share.first());
    for (const Exposure& each : exposures) mountings_.push_back(each.mounting.zero());
  }

  void add(std::size_t exposure, const BlockProblem& problem, const Specimen& part) {
    problem.add_couplings(part.coupling.array(), potentials_[exposures_[exposure].potential].term(exposure));
    const std::span turn = part.turn.array().values<double>();
    mountings_[exposure].add(part.thickness.array().values<double>(), {turn[0], turn[1]}, problem.domain(),
                             part.fraction.item());
  }

  [[nodiscard]] Sensitivities sensitivities() && {
    Sensitivities by;
    for (PairwiseSum& own : potentials_) by.potentials.push_back(share_.total(std::move(own)));
    std::vector<Array> numbers;
    for (const Mounting& each : mountings_) numbers.push_back(as_array(each.numbers()));
    for (const Array& each : share_.completed(std::move(numbers)))
      by.mountings.push_back(mountings_[by.mountings.size()].with_numbers(each.values<double>()));
    return by;
  }

 private:
  std::span<const Exposure> exposures_;
  Share share_;
  std::vector<PairwiseSum> potentials_;
  std::vector<Mounting> mountings_;
};

}  // namespace

struct Solver::Programs {
  using Visit = std::function<std::function<void()>(const BlockPrograms&, const BlockProblem&, std::size_t exposure)>;

  SolverOptions options;
  mutable std::mutex mutex;
  // Each width has programs of its own, so that threads can compile them side by side.
  mutable std::map<std::pair<Propagation, std::int64_t>, BlockPrograms> by_form;

  [[nodiscard]] CompileOptions for_one_block() const {
    CompileOptions each = options.compile;
    each.threads = 1;
    if (each.checkpoint_bytes == 0 && each.device == Device::cpu) each.checkpoint_bytes = tape_bytes;
    return each;
  }

  [[nodiscard]] Propagation within(const Propagation& how, double tolerance) const {
    return {how.absorbing, how.max_terms, options.precision == DType::float32 ? tolerance : 0};
  }

  const BlockPrograms& programs_for(const Propagation& how, std::int64_t width) const {
    const std::scoped_lock lock(mutex);
    return by_form
        .try_emplace({how, width}, within(how, single_tolerance), within(how, single_derivative_tolerance),
                     for_one_block())
        .first->second;
  }

  /// Visits the blocks of a share in parallel, and then runs in order what each visit returns.
  void for_each_block(std::span<const Potential> potentials, std::span<const Exposure> exposures, const Share& share,
                      const Visit& visit) const {
    const std::vector<Task> tasks = tasks_for(potentials, exposures, share, options.method);
    const auto work = [&](std::size_t i) -> std::function<void()> {
      const Task& task = tasks[i];
      const Exposure& exposure = exposures[task.exposure];
      const Potential& potential = potentials[exposure.potential];
      const BlockProblem problem(task.block, task.height, exposure, potential, options.precision);
      if (!problem.matters()) return nullptr;
      return visit(programs_for(propagation_for(task, problem, potential.absorbing), problem.width()), problem,
                   task.exposure);
    };
    const int team = team_size(options.compile);
    const std::vector<std::size_t> pioneers =
        tasks.size() / team > 16 ? first_of_each_width(tasks) : std::vector<std::size_t>();
    std::vector<std::optional<std::function<void()>>> done(tasks.size());
    in_parallel(pioneers.size(), team, [&](std::size_t i) { done[pioneers[i]] = work(pioneers[i]); });
    in_parallel_then_in_order(tasks.size(), team, [&](std::size_t i) { return done[i] ? *done[i] : work(i); });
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
  return propagate(potentials, exposures, /*sums_tilts=*/true);
}

std::vector<Array> Solver::rocking_curves(std::span<const Potential> potentials,
                                          std::span<const Exposure> exposures) const {
  return propagate(potentials, exposures, /*sums_tilts=*/false);
}

std::vector<Array> Solver::propagate(std::span<const Potential> potentials, std::span<const Exposure> exposures,
                                     bool sums_tilts) const {
  const Share share = share_of(costs_of(exposures));
  std::vector<Array> totals;
  for (const auto& [rocking, potential, mounting] : exposures) {
    Shape shape{std::ssize(mounting.thicknesses), std::ssize(rocking->wanted)};
    if (!sums_tilts) shape.insert(shape.begin() + 1, std::ssize(rocking->tilts));
    totals.emplace_back(DType::float64, shape);
  }
  programs_->for_each_block(
      potentials, exposures, share, [&](const BlockPrograms& run, const BlockProblem& problem, std::size_t i) {
        const Tensor part = run.intensities(problem.specimen(), problem.beam_set());
        return [&totals, problem, part, i] { problem.add_by_reflection(part.array(), totals[i]); };
      });
  return share.completed(std::move(totals));
}

Sensitivities Solver::pull_back(std::span<const Potential> potentials, std::span<const Exposure> exposures,
                                std::span<const Array> cotangents, bool by_turns) const {
  const Share share = share_of(costs_of(exposures));
  Pullbacks totals(potentials, exposures, share);
  programs_->for_each_block(potentials, exposures, share,
                            [&](const BlockPrograms& run, const BlockProblem& problem, std::size_t i) {
                              const Specimen specimen = problem.specimen();
                              Shape shape = specimen.thickness.shape();
                              shape.push_back(problem.width());
                              const Specimen part = (by_turns ? run.pullback_with_turn : run.pullback)(
                                  specimen, problem.beam_set(), problem.by_beam(cotangents[i], shape));
                              return [&totals, problem, part, i] { totals.add(i, problem, part); };
                            });
  return std::move(totals).sensitivities();
}

std::vector<Array> Solver::linearise(std::span<const Potential> potentials, std::span<const Exposure> exposures,
                                     const std::function<Array(std::size_t, const Linearisation&)>& digest) const {
  const Share share = share_of(costs_of(exposures));
  std::vector<Array> results(exposures.size());
  in_parallel(share.size(), team_size(programs_->options.compile), [&](std::size_t own) {
    const std::size_t i = share.first() + own;
    const Potential& potential = potentials[exposures[i].potential];
    Linearisation whole(*potential.table, exposures[i]);
    for (const Block& block : cut_into_blocks(*exposures[i].rocking, *potential.table, 1)) {
      const BlockProblem problem(block, 1, exposures[i], potential, DType::float32);
      if (!problem.matters()) continue;
      const BlockPrograms& run = programs_->programs_for({potential.absorbing}, problem.width());
      problem.add_derivatives(run.linearise(problem.specimen(), problem.beam_set(), problem.chosen()), whole);
    }
    results[i] = digest(i, whole);
  });
  return share.completed(std::move(results));
}

Tensor Solver::record(std::span<const Potential> potentials, std::span<const Exposure> exposures,
                      std::span<const Tensor> values, const Tensor& numbers) const {
  constexpr double room_to_thicken = 3;
  std::vector<std::int64_t> firsts{0};
  for (const Exposure& exposure : exposures) firsts.push_back(firsts.back() + std::ssize(exposure.rocking->wanted));
  std::map<std::tuple<int, std::int64_t, Propagation>, BlockLoop> loops;
  for (const Task& task : tasks_for(potentials, exposures, Share(exposures.size()), Method::exponential)) {
    const Exposure& exposure = exposures[task.exposure];
    const Potential& potential = potentials[exposure.potential];
    const BlockProblem problem(task.block, task.height, exposure, potential, programs_->options.precision);
    if (!problem.matters()) continue;
    const Propagation how = propagation_for(task, problem, potential.absorbing, room_to_thicken);
    loops[{exposure.potential, problem.width(), programs_->within(how, single_tolerance)}].add(problem, task.exposure,
                                                                                               firsts[task.exposure]);
  }
  Tensor total = zeros({firsts.back()});
  for (const auto& [form, loop] : loops) {
    const auto& [potential, width, how] = form;
    total = loop.add_to(total, *potentials[potential].table, values[potential], numbers, how);
  }
  return total;
}

std::vector<Report> Solver::reports() const {
  const std::scoped_lock lock(programs_->mutex);
  std::vector<Report> reports;
  for (const auto& [form, each] : programs_->by_form) {
    reports.insert(reports.end(), {each.intensities.report(), each.pullback.report(), each.pullback_with_turn.report(),
                                   each.linearise.report()});
  }
  return reports;
}

int team_size(const CompileOptions& options) {
  static const int cores = available_cores();
  return options.threads > 0 ? options.threads : cores;
}

}  // namespace wholestep::bloch
