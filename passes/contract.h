#pragma once

#include "ir/graph.h"

namespace wholestep::passes {

/// Turns a * b + c into one fma where the product has no other use. This is the one pass that changes rounding, so it
/// comes before any that copies work: every copy then rounds alike.
[[nodiscard]] ir::Graph contract_products(const ir::Graph& graph);

}  // namespace wholestep::passes
