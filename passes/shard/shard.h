#pragma once

#include "ir/plan.h"
#include "passes/shard/partition.h"

namespace wholestep::passes {

/// Which part of a program is wanted.
struct Shard {
  Partition partition;
  int rank = 0;
  /// The arguments of which each rank is given only its part, under their natural split. Empty for none.
  ir::Mask scattered_arguments;
  /// Whether results are left so too, or else are whole on every rank.
  bool scatters_results = false;
};

/// The types of a program as its caller sees them, before complex values gain an axis for their two parts.
struct Interface {
  std::vector<ir::Type> arguments;
  std::vector<ir::Type> results;
};

/// One rank's part of a program, with the exchanges that join it to the others. Every element is computed by the same
/// operations in the same order as in the whole, so it has the same bits.
///
/// It takes three steps. Each value is given a split (splits.h). The boxes that each rank needs of each value are found
/// from the results back (demands.h). Then each op is restricted to this rank's boxes (recipes.h), and what another
/// rank owns is received from it (patchwork.h). A halo, a transpose and the last level of a sum are all just that.
[[nodiscard]] ir::Graph shard(const ir::Graph& graph, const Interface& interface, const Shard& part,
                              const ir::Machine& machine);

}  // namespace wholestep::passes
