#include "ir/verifier.h"

#include <algorithm>

#include "ir/check.h"
#include "ir/rules.h"

namespace wholestep::ir {
namespace {

void expect_defined(const Graph& graph, const Values& values, int before) {
  for (const Value value : values) {
    check(value.node >= 0 && value.node < before, "a value is used before it is defined");
    check(value.result >= 0 && value.result < graph.node(value).types.size(), "a node has no such result");
  }
}

void verify_parameters(const Graph& graph) {
  expect_defined(graph, graph.parameters, graph.size());
  check(std::ranges::count(graph.nodes, Op::parameter, &Node::op) == graph.parameters.size(),
        "a parameter is not listed");
  for (std::size_t i = 0; i < graph.parameters.size(); ++i) {
    const Node& node = graph.node(graph.parameters[i]);
    check(node.op == Op::parameter && node.get<Position>().index == i, "the parameters are out of order");
  }
}

}  // namespace

std::vector<Type> infer_types(const Node& node, const std::vector<Type>& operands) {
  Types types = rules(node.op).infer(node, operands);
  for (const Type& type : types) {
    if (!within_limits(type.shape)) {
      reject(node, "no tensor can have the shape {}: the limits are {} axes and 2^48 elements", to_string(type.shape),
             max_rank);
    }
  }
  return types;
}

void verify(const Graph& graph) {
  verify_parameters(graph);
  for (int id = 0; id < graph.size(); ++id) {
    const Node& node = graph.nodes[id];
    expect_defined(graph, node.operands, id);
    for (const Region& region : node.regions) verify(*region);
    check(infer_types(node, graph.types(node.operands)) == node.types, "a node's type is not the inferred one");
  }
  expect_defined(graph, graph.results, graph.size());
}

}  // namespace wholestep::ir
