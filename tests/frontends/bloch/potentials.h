#pragma once

#include <complex>

#include "frontends/bloch/solver/solver.h"

namespace wholestep::testing {

/// U(h), which is 0 where the table has no entry.
[[nodiscard]] inline std::complex<double> potential_at(const bloch::Potential& potential, const bloch::Miller& h) {
  const std::int32_t entry = potential.table->entry(potential.table->key(h));
  return entry < 0 ? 0 : potential.values.array().values<std::complex<double>>()[entry];
}

}  // namespace wholestep::testing
