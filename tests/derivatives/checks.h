#pragma once

#include <functional>

#include "tests/support/graphs.h"

namespace wholestep::testing {

using Function = std::function<Leaves(const Leaves&)>;

/// Random tensors of the same types; zeros for integers.
[[nodiscard]] Leaves random_like(const Leaves& tensors, std::uint64_t seed);

/// Re<a, b> over all real and complex elements, summed on the host.
[[nodiscard]] double dot(const Leaves& a, const Leaves& b);

/// The largest relative_error among corresponding tensors, with a floor of 1.
[[nodiscard]] double largest_error(const Leaves& actual, const Leaves& expected);

/// The derivative along v by central differences of fourth order, from the interpreter.
[[nodiscard]] Leaves finite_difference(const Function& f, const Leaves& x, const Leaves& v);

/// Checks compiled forward mode against finite differences, and compiled reverse mode by a dot product.
void check_derivatives(const Function& f, const Leaves& x, const CompileOptions& options = {});

/// Checks compiled vmap against the interpreter on each case in turn. Only the arguments in `batched` vary.
void check_batch(const Function& f, const std::vector<Leaves>& cases, const ir::Mask& batched);

}  // namespace wholestep::testing
