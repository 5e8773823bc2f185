#pragma once

#include <functional>

#include "ir/builder.h"
#include "passes/shard/splits.h"

namespace wholestep::passes {

/// Some elements of a value.
struct Need {
  ir::Value value;
  Box box;
};

/// How to compute one box of a node's results.
struct Recipe {
  std::vector<Need> needs;
  /// From a value for each need.
  std::function<ir::Values(ir::Builder&, const ir::Values&)> build;
};

/// For any node but a parameter or a control node. The box is whole along an axis that the op needs whole.
/// The recipe lasts as long as the graph.
[[nodiscard]] Recipe recipe_for(const ir::Graph& graph, const Splits& splits, const ir::Node& node, const Box& box);

/// Given x, which holds the box `outer` of an array of this shape, a view of the box `inner`.
[[nodiscard]] ir::Value narrowed(ir::Builder& builder, ir::Value x, const Box& outer, const Box& inner,
                                 const Shape& shape);

}  // namespace wholestep::passes
