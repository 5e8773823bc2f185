#pragma once

#include <map>
#include <vector>

#include "ir/plan.h"
#include "passes/shard/partition.h"

namespace wholestep::passes {

/// How a value would be shared among the ranks, were it stored.
struct Distribution {
  Split split;
  /// Whether it is made from something that is stored so. If not, any rank can compute any of it alone.
  bool bound = false;
  friend bool operator==(const Distribution&, const Distribution&) = default;
};

struct Splits {
  /// For each node, of each result.
  std::vector<std::vector<Distribution>> nodes;
  /// By their node.
  std::map<int, std::vector<Splits>> regions;

  [[nodiscard]] const Distribution& operator[](ir::Value value) const { return nodes[value.node][value.result]; }
};

/// Carries splits from the parameters to the results. An op that needs whole lines along an axis that is cut moves that
/// cut to another axis, and a loop keeps its state as its body leaves it.
///
/// Any split gives the right answer, so these choices decide only how much is sent.
[[nodiscard]] Splits choose_splits(const ir::Graph& graph, const std::vector<Distribution>& parameters,
                                   const Partition& partition, const ir::Machine& machine);

}  // namespace wholestep::passes
