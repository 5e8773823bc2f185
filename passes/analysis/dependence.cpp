#include "passes/analysis/dependence.h"

#include <optional>

#include "ir/rules.h"

namespace wholestep::passes {
namespace {

using namespace ir;

Mask dependent_results(const Graph& graph, const Mask& parameters, Through through) {
  return Dependence(graph, parameters, through).of(graph.results);
}

Mask dependent_results(const Node& node, const Mask& operands, Through through) {
  if (!any(operands)) return Mask(node.types.size());
  if (node.is_control_flow()) return spread_in(node, operands, through).results;
  if (through == Through::everything) return Mask(node.types.size(), true);
  const bool flat = rules(node.op).derivatives.slope == Slope::flat;
  return mapped(node.types, [&](const Type& type) { return !flat && is_inexact(type.dtype); });
}

}  // namespace

Dependence::Dependence(const Graph& graph, const Mask& parameters, Through through) {
  results_.reserve(graph.nodes.size());
  for (const Node& node : graph.nodes) {
    results_.push_back(node.op == Op::parameter ? Mask{parameters[node.get<Position>().index]}
                                                : dependent_results(node, of(node.operands), through));
  }
}

Mask Dependence::of(const Values& values) const {
  return mapped(values, [&](Value value) { return (*this)[value]; });
}

Spread spread_in(const Node& node, const Mask& operands, Through through) {
  Spread spread{.parameters = after(operands, node.first_region_operand()),
                .results = Mask(node.types.size()),
                .control = node.first_region_operand() == 1 && operands[0]};
  // State that takes on a dependence passes it to the next iteration, so a loop needs a fixed point.
  for (std::optional<Mask> before; before != spread.parameters;) {
    before = spread.parameters;
    for (std::size_t r = 0; r < node.regions.size(); ++r) {
      const Mask results = dependent_results(*node.regions[r], spread.parameters, through);
      const bool is_test = node.op == Op::while_loop && r == 0;
      if (is_test) spread.control = results[0];
      for (std::size_t i = 0; i < results.size() && !is_test; ++i) {
        if (results[i] || spread.control) spread.results[i] = true;
      }
    }
    for (int i = 0; i < node.state_size(); ++i) {
      spread.parameters[i] = spread.results[i] = spread.parameters[i] || spread.results[i];
    }
  }
  return spread;
}

}  // namespace wholestep::passes
