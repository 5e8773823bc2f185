#pragma once

#include <span>
#include <vector>

#include "frontends/bloch/block_problem.h"

// How a solver's exposures are cut into blocks, and how each block is propagated.

namespace wholestep::bloch {

struct Task {
  std::size_t exposure = 0;
  Block block;
  int height = 0;
  bool diagonalises = false;
};

/// Up to a factor.
[[nodiscard]] std::vector<double> costs_of(std::span<const Exposure> exposures);

/// Those of one rank's share of the exposures, in order.
[[nodiscard]] std::vector<Task> tasks_for(std::span<const Potential> potentials, std::span<const Exposure> exposures,
                                          const Share& share, Method method);

/// Throws an InputError if the series would be absurdly long.
[[nodiscard]] Propagation propagation_for(const Task& task, const BlockProblem& problem, bool absorbing);

}  // namespace wholestep::bloch
