#pragma once

#include <map>
#include <memory>

#include "ir/plan.h"
#include "passes/shard/shard.h"
#include "passes/shard/splits.h"

namespace wholestep::passes {

/// Some boxes of one value, for each rank.
using ByRank = std::vector<Boxes>;

/// What the ranks need of the values of one graph.
///
/// Most values are computed by each rank wherever it needs them, so that a whole chain of stencils takes one exchange,
/// of a deeper halo. The rest are *owned*: each rank computes the box that the split gives it, and is sent any other.
struct Demands {
  std::vector<ByRank> results;
  /// For each node.
  ir::Mask owned;
  /// For each result of each node, the boxes to compute, or if it is owned, those that are partly another rank's.
  /// Only for parameters and owned values are those of other ranks kept.
  std::vector<std::vector<ByRank>> boxes;
  /// By their node.
  std::map<int, std::vector<Demands>> regions;
  /// If so, the rest is for the rims of the results, and this is for what is inside them, which needs no halo.
  std::shared_ptr<const Demands> interior;

  [[nodiscard]] const ByRank& operator[](ir::Value value) const { return boxes[value.node][value.result]; }
};

/// A graph with its splits, and the job that it is cut for.
struct SplitGraph {
  const ir::Graph& graph;
  const Splits& splits;
  const Shard& shard;
  const ir::Machine& machine;

  [[nodiscard]] SplitGraph region(int node, std::size_t region) const {
    return {*graph.nodes[node].regions[region], splits.regions.at(node)[region], shard, machine};
  }
  [[nodiscard]] Box owned(ir::Value value, int rank) const {
    return shard.partition.owned(graph.type(value).shape, splits[value].split, rank);
  }
};

/// Whether a value that a rank would compute far outside its own box is owned instead.
enum class Recomputation : std::uint8_t { limited, unlimited };

/// `owned_parameters` may be shorter than the parameters.
[[nodiscard]] Demands find_demands(const SplitGraph& whole, const ir::Mask& owned_parameters,
                                   std::vector<ByRank> results, Recomputation recomputation = Recomputation::limited);

/// The boxes in which one rank passes an operand of a control node to its regions, as their parameter `parameter`.
[[nodiscard]] Boxes boxes_passed(const SplitGraph& whole, const Demands& demands, int node, int parameter, int rank);

}  // namespace wholestep::passes
