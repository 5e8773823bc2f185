#pragma once

#include <functional>

#include "codegen/fft/algebra.h"

namespace wholestep::codegen::fft {

/// Emits, as straight-line code, output(k) = sum over j of input(j) exp(sign 2 pi i jk / n).
///
/// Each input is asked for once, as late as possible, and each output is handed over as soon as it is ready, which
/// keeps few values alive at a time. No output comes before the last input, so the two may share memory.
void emit_butterfly(Algebra& algebra, int n, int sign, const std::function<Complex(int)>& input,
                    const std::function<void(int, const Complex&)>& output);

}  // namespace wholestep::codegen::fft
