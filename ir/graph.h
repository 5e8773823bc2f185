#pragma once

#include <compare>
#include <functional>
#include <memory>
#include <string_view>
#include <vector>

#include "ir/op.h"

namespace wholestep::ir {

/// One result of one node of a graph.
struct Value {
  int node = -1;
  int result = 0;
  friend auto operator<=>(const Value&, const Value&) = default;
};
using Values = std::vector<Value>;

/// Where a node came from. It has no effect on what the node means. Both strings last as long as the process.
struct Origin {
  std::string_view file;
  int line = 0;
  std::string_view label;
};

/// A copy of `text` that lasts as long as the process.
[[nodiscard]] std::string_view intern(std::string_view text);

struct Graph;
using Region = std::shared_ptr<const Graph>;

/// Regions are closed: they see only their parameters.
///
///   scan(count, state..., invariants...)    body(state..., invariants...) -> state
///   while_loop(state..., invariants...)     test(the same) -> bool,  body(the same) -> state
///   cond(predicate, inputs...)              if_true(inputs...),  if_false(inputs...)
///   isolated(inputs...)                     body(inputs...), which shares no work with the graph around it
///   exchange(sent..., inputs...)            perhaps meanwhile(inputs...), whose results follow what is received
///   checkpoint(inputs...)                   body(inputs...), whose transpose is isolated
///   custom(inputs...)                       body(inputs...),  rule(inputs..., results..., tangents...) -> tangents
///   solve(b, guess, inputs...)              matrix, inverse and transposed inverse, each (the same)
///   transposed(fixed..., cotangents...)     the adjoint of body(fixed and linear parameters), at those cotangents
///   reverse_scan(count, state..., invariants...)    advance, turn and retreat, each (the same) -> state
///
/// A reverse_scan applies `advance` count times, then `turn`, and then `retreat` for each step from the last to the
/// first. `advance` sets the forward and residual variables, and the other two the backward ones; each passes the rest
/// through. `retreat` sees the forward variables as they were before its step, and the residuals that the step set.
/// Only the backward variables come out changed. Back ends may run `advance` again for a step, with any values in
/// the variables that `retreat` does not depend on.
///
/// The matrix of a solve is linear in its first parameter. The other two regions return the solution, of its system and
/// of the transposed one, and then any results that have no derivative. Only the matrix is ever differentiated.
struct Node {
  Op op = Op::parameter;
  Values operands;
  Attributes attributes;
  std::vector<Region> regions;
  Origin origin;
  /// Of the results. The builder fills it in.
  std::vector<Type> types;

  template <class A>
  [[nodiscard]] const A& get() const {
    return std::get<A>(attributes);
  }
  [[nodiscard]] const Type& type() const { return types.front(); }
  [[nodiscard]] bool is_loop() const { return op == Op::scan || op == Op::while_loop || op == Op::reverse_scan; }
  /// Whether it has regions, and they all take its operands from `first_region_operand` on.
  [[nodiscard]] bool is_control_flow() const {
    return !regions.empty() && op != Op::custom && op != Op::solve && op != Op::transposed;
  }
  [[nodiscard]] int first_region_operand() const {
    if (op == Op::exchange) return static_cast<int>(get<Messages>().destinations.size());
    return op == Op::scan || op == Op::reverse_scan || op == Op::cond ? 1 : 0;
  }
  /// How many of the regions' parameters change from one iteration to the next.
  [[nodiscard]] int state_size() const;
};

/// A function in static single assignment form. Operands precede their users, so no walk needs recursion.
struct Graph {
  std::vector<Node> nodes;
  Values parameters;
  Values results;

  [[nodiscard]] int size() const { return static_cast<int>(nodes.size()); }
  [[nodiscard]] const Node& node(Value value) const { return nodes[value.node]; }
  [[nodiscard]] const Type& type(Value value) const { return node(value).types[value.result]; }
  [[nodiscard]] std::vector<Type> types(const Values& values) const;
};

[[nodiscard]] inline Region make_region(Graph graph) { return std::make_shared<const Graph>(std::move(graph)); }

/// Whether two nodes of one graph compute the same thing, and a hash that agrees with it. Origins do not count.
[[nodiscard]] bool equivalent(const Node& a, const Node& b);
[[nodiscard]] std::size_t hash(const Node& node);

/// Whether a node passes the test, in the graph or in its regions at any depth.
[[nodiscard]] bool contains(const Graph& graph, const std::function<bool(const Node&)>& test);

/// For each node, how many operands and graph results refer to it.
[[nodiscard]] std::vector<int> use_counts(const Graph& graph);

}  // namespace wholestep::ir
