#pragma once

#include <vector>

#include "ir/lists.h"

namespace wholestep::passes {

/// Chooses true or false for some variables at the least total cost, as a minimum cut (Goldberg and Tarjan's
/// push-relabel method).
class MinCut {
 public:
  explicit MinCut(int variables) : edges_from_(variables + 1), excess_(variables + 1) {}

  // Costs are whole numbers. Only `cost_if_false` may not be infinite.
  void cost_if_true(int variable, double cost) { cost_if_only(variable, sink(), cost); }
  void cost_if_false(int variable, double cost) { excess_[variable] += cost; }
  /// A cost for `is_true` being true while `is_false` is false.
  void cost_if_only(int is_true, int is_false, double cost);

  /// Where choices tie, true is preferred.
  [[nodiscard]] ir::Mask solve() &&;

 private:
  struct Edge {
    int to = 0;
    double room = 0;
  };

  [[nodiscard]] int sink() const { return static_cast<int>(excess_.size()) - 1; }
  /// From each variable to the sink, along edges with room; more than `sink()` if there is no way.
  [[nodiscard]] std::vector<int> distances() const;

  /// Edge e ^ 1 is the reverse of edge e.
  std::vector<Edge> edges_;
  std::vector<std::vector<int>> edges_from_;
  std::vector<double> excess_;
};

}  // namespace wholestep::passes
