#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "ir/plan.h"
#include "passes/shard/shard.h"

namespace wholestep::passes {

struct Options {
  ir::Machine machine;
  bool fuse = true;
  /// If so, the plan is for one rank of several.
  std::optional<Shard> shard;
};

/// Called after each pass, with its name and a way to print the program as it now stands.
using Observer = std::function<void(std::string_view pass, const std::function<std::string()>& print)>;

/// Runs every pass in order, verifying the graph after each.
[[nodiscard]] ir::Plan make_plan(ir::Graph graph, const Options& options, const Observer& observer = nullptr);

/// The passes that run before a graph is linearised. With invariants out of the loops, their cotangents are added up
/// over the steps and carried back through that work once.
[[nodiscard]] ir::Graph prepare_for_derivatives(const ir::Graph& graph);

}  // namespace wholestep::passes
