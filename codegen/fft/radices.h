#pragma once

#include <cstdint>
#include <vector>

#include "ir/plan.h"

namespace wholestep::codegen::fft {

/// The most points that a butterfly of composite size may have, in a transform of length n.
[[nodiscard]] int largest_radix(std::int64_t n, const ir::Machine& machine);

/// The size of the butterfly in each pass of a transform of length n; none if n has too large a prime factor.
[[nodiscard]] std::vector<int> choose_radices(std::int64_t n, const ir::Machine& machine);

}  // namespace wholestep::codegen::fft
