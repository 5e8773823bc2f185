#include "frontends/bloch/tasks.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>

namespace wholestep::bloch {
namespace {

constexpr double max_series_terms = 1 << 17;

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

}  // namespace

// Each term of a series multiplies every tilt's waves by a matrix, and their number goes with the depth.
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

}  // namespace wholestep::bloch
