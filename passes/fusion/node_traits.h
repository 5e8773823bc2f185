#pragma once

#include <cstdint>
#include <vector>

#include "ir/graph.h"

namespace wholestep::passes {

/// What fusion needs to know of all that a node is made from, before its own walk gets there.
struct NodeTraits {
  /// The arithmetic of the node together with the operands that only it uses, up to some large number.
  int private_cost = 0;
  /// The size of the largest array that it is made from, by way of elementwise work and views.
  std::int64_t source_size = 0;
  /// Its operations if it is a small stencil on one array, such as a difference, and otherwise 0.
  int stencil_cost = 0;
  /// Likewise, if it is a few quick operations on each element of one stored array.
  int pointwise_cost = 0;
  /// Whether it is a loop's state with terms added one after another.
  bool is_running_total = false;
  /// Whether it, or what would be computed inside it, is a stencil along any axis but the last.
  bool reads_other_rows = false;
};

/// The first `state_size` parameters are the state of a loop.
[[nodiscard]] std::vector<NodeTraits> survey_nodes(const ir::Graph& graph, int state_size);

}  // namespace wholestep::passes
