#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

namespace wholestep::stand_in {

struct Graph;

/// What a kernel sets for a conditional node. Its handle is its address.
struct Condition {
  const Graph* owner = nullptr;
  bool has_node = false;
  /// Empty until it is set, and again once its node has read it, so that a stale value is never trusted.
  std::optional<bool> value;
};

/// Some work, or else a conditional node.
struct Node {
  std::function<void()> work;
  std::shared_ptr<Condition> condition;
  std::shared_ptr<Graph> body;
  bool repeats = false;
};

/// A chain of nodes, which is all that one stream can capture.
struct Graph {
  std::vector<Node> nodes;
};

}  // namespace wholestep::stand_in
