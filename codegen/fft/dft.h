#pragma once

#include <functional>
#include <vector>

#include "codegen/fft/storage.h"

namespace wholestep::codegen::fft {

/// Where a transform gets entry i of its input. Loops are cut so that none has i on both sides of a break, so `get`
/// may use `lies_below` to treat the ranges between breaks differently.
struct Source {
  std::function<Complex(Algebra&, const Index& i)> get;
  std::vector<std::int64_t> breaks;
};

/// Where it puts entry i of its output, with breaks of the same meaning.
struct Sink {
  std::function<void(Algebra&, const Index& i, const Complex&)> put;
  std::vector<std::int64_t> breaks;
};

/// Whether i < bound, where `bound` is one of the breaks.
[[nodiscard]] bool lies_below(Algebra& algebra, const Index& i, std::int64_t bound);

/// Adds a routine that runs `body` for 0 <= i < count, with the loop cut at each of `breaks` modulo count.
void emit_pass(KernelBuilder& kernel, DType dtype, std::int64_t count, const std::vector<std::int64_t>& breaks,
               const std::function<void(Algebra&, const Index& i)>& body);

/// Adds the routines of a complex transform of any length n: sink(k) = sum over j of source(j) exp(sign 2 pi i jk / n).
void emit_dft(KernelBuilder& kernel, DType dtype, std::int64_t n, int sign, const Source& source, const Sink& sink);

}  // namespace wholestep::codegen::fft
