#include "passes/analysis/min_cut.h"

#include <numeric>

namespace wholestep::passes {

void MinCut::cost_if_only(int is_true, int is_false, double cost) {
  edges_from_[is_true].push_back(static_cast<int>(edges_.size()));
  edges_.push_back({is_false, cost});
  edges_from_[is_false].push_back(static_cast<int>(edges_.size()));
  edges_.push_back({is_true, 0});
}

std::vector<int> MinCut::distances() const {
  std::vector<int> distance(excess_.size(), sink() + 1);
  distance[sink()] = 0;
  std::vector<int> reached{sink()};
  for (std::size_t i = 0; i < reached.size(); ++i) {
    for (const int e : edges_from_[reached[i]]) {
      const int from = edges_[e].to;
      if (edges_[e ^ 1].room == 0 || distance[from] <= sink()) continue;
      distance[from] = distance[reached[i]] + 1;
      reached.push_back(from);
    }
  }
  return distance;
}

// Each round takes exact distances as its labels, and pushes all the excess that it can downhill, from the top.
ir::Mask MinCut::solve() && {
  std::vector<int> order(sink());
  std::iota(order.begin(), order.end(), 0);
  for (;;) {
    const std::vector<int> distance = distances();
    const auto can_drain = [&](int variable) { return excess_[variable] > 0 && distance[variable] <= sink(); };
    if (std::ranges::none_of(order, can_drain)) {
      return ir::mapped(ir::first(distance, sink()), [&](int steps) { return steps > sink(); });
    }
    std::ranges::sort(order, std::greater(), [&](int variable) { return std::pair{distance[variable], variable}; });
    for (const int variable : order) {
      for (const int e : edges_from_[variable]) {
        Edge& edge = edges_[e];
        if (distance[edge.to] + 1 != distance[variable]) continue;
        const double flow = std::min(excess_[variable], edge.room);
        edge.room -= flow;
        edges_[e ^ 1].room += flow;
        excess_[variable] -= flow;
        excess_[edge.to] += flow;
      }
    }
  }
}

}  // namespace wholestep::passes
