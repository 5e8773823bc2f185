#pragma once

#include <vector>

#include "ir/plan.h"

namespace wholestep::passes {

/// The nodes that one kernel keeps, stage by stage; or one control node. A node in no cluster is computed afresh
/// wherever it is used.
struct Cluster {
  ir::Group::Kind kind = ir::Group::Kind::map;
  Shape shape;
  int axis = 0;
  std::vector<std::vector<int>> stages;
  bool control = false;
  /// For each stage of a wavefront.
  std::vector<ir::RowSchedule> schedules;
};

struct ClusterOptions {
  /// If false, every op is a kernel of its own.
  bool share_kernels = true;
  /// The graph's parameters from this one on do not change while a loop runs it.
  int first_invariant = 0;
  ir::Machine machine;
};

/// Decides what is stored, and which kernel computes it. Returns the clusters in an order in which they can run.
///
/// The graph is walked once, from its results back. A value is computed inside its user if that takes no repeated
/// work. Otherwise it is kept, and computed as late as it can be: in the loop of its first user, if that reads it
/// element for element; failing that in the same kernel, if the user stays on one line; failing that in an earlier
/// kernel of a matching shape. A kernel of lines thus gathers everything between two changes of FFT axis.
[[nodiscard]] std::vector<Cluster> find_clusters(const ir::Graph& graph, const ClusterOptions& options);

/// Moves elementwise work from its users into the map that computes its operands, where that leaves fewer arrays to
/// store. The adjoint of a nonlinear stencil then hands on one array for each neighbour.
void narrow_outputs(const ir::Graph& graph, std::vector<Cluster>& clusters);

/// Whether arrays with so many rows, of this size together, gain from a wavefront.
[[nodiscard]] bool is_worth_tiling(std::int64_t rows, std::int64_t row_bytes, const ir::Machine& machine);

/// Joins chains of large stencils into wavefronts, so that the arrays between them never exist whole.
///
/// A map becomes a stage of the wavefront that holds its first readers, if they read it within a few rows of their own.
/// It then runs just far enough ahead of them, and keeps only the rows that they still need, which stay in the cache.
[[nodiscard]] std::vector<Cluster> tile_stencils(const ir::Graph& graph, const std::vector<Cluster>& clusters,
                                                 const ir::Machine& machine);

}  // namespace wholestep::passes
