#pragma once

#include <cstdint>
#include <vector>

#include "ir/plan.h"

namespace wholestep::codegen::fft {

/// The size of the butterfly in each pass of a transform of length n; none if n has too large a prime factor.
[[nodiscard]] std::vector<int> choose_radices(std::int64_t n, const ir::Machine& machine);

}  // namespace wholestep::codegen::fft
