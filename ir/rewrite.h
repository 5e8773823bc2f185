#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "ir/builder.h"

namespace wholestep::ir {

/// Takes the values of one graph to those of another.
class ValueMap {
 public:
  explicit ValueMap(const Graph& from) : images_(from.nodes.size()) {}

  void set(int node, Values images) { images_[node] = std::move(images); }
  /// For one result alone.
  void set(Value value, Value image);
  [[nodiscard]] bool contains(Value value) const { return !images_[value.node].empty(); }
  [[nodiscard]] Value operator()(Value value) const { return images_[value.node].at(value.result); }
  [[nodiscard]] Values operator()(const Values& values) const;
  /// A copy of `node` that refers to the other graph.
  [[nodiscard]] Node operator()(Node node) const;

 private:
  std::vector<Values> images_;
};

/// Given a node whose operands are already in the builder, and its id in the old graph, returns values of the same
/// types to stand for its results. Returning nothing keeps the node.
using Rule = std::function<std::optional<Values>(Builder& builder, const Node& node, int id)>;

/// Copies `graph` through `rule`, node by node. Regions are not entered.
[[nodiscard]] Graph rewrite(const Graph& graph, const Rule& rule);

/// Applies `transform` to every region, innermost first, and last to the graph itself.
[[nodiscard]] Graph inside_out(const Graph& graph, const std::function<Graph(const Graph&)>& transform);

/// Adds the nodes of `graph` to `builder`, through `rule` if given, with `arguments` for its parameters, and returns
/// its results.
Values inline_graph(Builder& builder, const Graph& graph, const Values& arguments, const Rule& rule = nullptr);
/// The same, but returns what every value has become.
[[nodiscard]] ValueMap inline_nodes(Builder& builder, const Graph& graph, const Values& arguments,
                                    const Rule& rule = nullptr);

}  // namespace wholestep::ir
