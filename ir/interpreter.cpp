#include "ir/interpreter.h"

#include "ir/check.h"
#include "ir/rules.h"
#include "ir/verifier.h"

namespace wholestep::ir {

std::vector<Array> interpret(const Graph& graph, const Inputs& arguments) {
  check(arguments.size() == graph.parameters.size(), "the wrong number of arguments");
  std::vector<std::vector<Array>> computed(graph.nodes.size());
  const auto lookup = [&](Value value) {
    const Node& node = graph.node(value);
    return node.op == Op::parameter ? arguments[node.get<Position>().index] : &computed[value.node][value.result];
  };

  std::vector<int> uses_left = use_counts(graph);
  for (int id = 0; id < graph.size(); ++id) {
    const Node& node = graph.nodes[id];
    if (node.op == Op::parameter) {
      check(type_of(*lookup({id})) == node.type(), "an argument has the wrong type");
      continue;
    }
    Inputs operands;
    for (const Value operand : node.operands) operands.push_back(lookup(operand));
    computed[id] = rules(node.op).evaluate(node, operands);
    for (const Value operand : node.operands) {
      if (--uses_left[operand.node] == 0) computed[operand.node].clear();
    }
  }

  std::vector<Array> results;
  results.reserve(graph.results.size());
  for (const Value result : graph.results) results.push_back(*lookup(result));
  return results;
}

std::vector<Array> evaluate(Node node, const Inputs& operands) {
  Types types;
  for (const Array* operand : operands) types.push_back(type_of(*operand));
  node.operands.resize(operands.size());
  node.types = infer_types(node, types);
  return rules(node.op).evaluate(node, operands);
}

}  // namespace wholestep::ir
