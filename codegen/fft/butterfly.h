#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "codegen/fft/algebra.h"
#include "ir/plan.h"

namespace wholestep::codegen::fft {

/// The most points that a butterfly of composite size may have, in a transform of length n.
[[nodiscard]] int largest_radix(std::int64_t n, const ir::Machine& machine);

/// The size of the butterfly in each pass of a transform of length n; none if n has too large a prime factor.
[[nodiscard]] std::vector<int> choose_radices(std::int64_t n, const ir::Machine& machine);

/// Emits, as straight-line code, output(k) = sum over j of input(j) exp(sign 2 pi i jk / n).
///
/// Each input is asked for once, as late as possible, and each output is handed over as soon as it is ready, which
/// keeps few values alive at a time. No output comes before the last input, so the two may share memory.
void emit_butterfly(Algebra& algebra, int n, int sign, const std::function<Complex(int)>& input,
                    const std::function<void(int, const Complex&)>& output);

}  // namespace wholestep::codegen::fft
