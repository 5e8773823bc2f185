#pragma once

#include <vector>

#include "ir/graph.h"

namespace wholestep::passes {

enum class Through : std::uint8_t {
  everything,
  /// Not through integers, bools, floor, stop_gradient or probe.
  derivatives,
};

/// Which values of a graph depend on some of its parameters.
class Dependence {
 public:
  Dependence(const ir::Graph& graph, const ir::Mask& parameters, Through through);

  [[nodiscard]] bool operator[](ir::Value value) const { return results_[value.node][value.result]; }
  [[nodiscard]] ir::Mask of(const ir::Values& values) const;
  [[nodiscard]] const ir::Mask& results_of(int node) const { return results_[node]; }

 private:
  std::vector<ir::Mask> results_;
};

/// How dependence on some operands spreads inside a loop or branch.
struct Spread {
  /// Of the regions, in any iteration.
  ir::Mask parameters;
  ir::Mask results;
  /// Whether the number of iterations, or the choice of branch, is affected.
  bool control = false;
};

[[nodiscard]] Spread spread_in(const ir::Node& node, const ir::Mask& operands, Through through);

}  // namespace wholestep::passes
