#pragma once

#include <cstdint>

#include "tests/support/graphs.h"

namespace wholestep::testing {

enum class Arithmetic : std::uint8_t {
  /// Small whole numbers in every real type, with comparisons. Any order of operations gives the same values.
  exact,
  /// Real and complex values of order 1, through smooth functions and FFTs. Results agree to rounding.
  smooth64,
  smooth32,
};

/// A random program of views, arithmetic, reductions, loops and branches, with its arguments.
[[nodiscard]] Recording random_model(std::uint64_t seed, Arithmetic arithmetic);

/// A chain of stencils, each of which reads some of the earlier ones, taken twice by a loop.
[[nodiscard]] Recording random_stencils(std::uint64_t seed);

/// How many seeds to try. WHOLESTEP_SEEDS asks for a longer search.
[[nodiscard]] int seed_count(int usual);

}  // namespace wholestep::testing
