#pragma once

#include <vector>

#include "passes/analysis/dependence.h"

// In a derivative, zero times infinity or NaN must be zero, or an untaken branch would spoil the result. Such a guarded
// product costs several plain ones, so this analysis finds where the plain one gives the same: that is throughout a
// rational function, such as most right-hand sides, provided that the function's own results are finite.

namespace wholestep::passes {

/// What the rest of a function means for the derivative of one node or region.
struct Surroundings {
  /// For each result: if it were not finite, nor would the function's results be.
  ir::Mask exposed;
  /// A tangent or cotangent may be infinite here, as after the square root of zero.
  bool steep = false;
  /// Its partial derivatives are known to be finite, even if it hides faults or is not exposed.
  bool regular = false;
};

/// For each node of a graph that is itself in the given surroundings.
[[nodiscard]] std::vector<Surroundings> survey_surroundings(const ir::Graph& graph, const Dependence& active,
                                                            const Surroundings& outside);

/// For the last region of a node, which is the body of a loop.
[[nodiscard]] Surroundings inside_of(const ir::Node& node, const Surroundings& surroundings);

[[nodiscard]] bool needs_guard(const ir::Node& node, const Surroundings& surroundings);

}  // namespace wholestep::passes
