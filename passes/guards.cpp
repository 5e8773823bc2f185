#include "passes/guards.h"

namespace wholestep::passes {
namespace {

using namespace ir;

/// Whether any element of an operand that is not finite shows in the result.
bool passes_on_faults(const Node& node) {
  switch (node.op) {
    case Op::add:
    case Op::subtract:
    case Op::multiply:
    case Op::negate:
    case Op::complex:
    case Op::conjugate:
    case Op::sin:
    case Op::cos:
    case Op::broadcast:
    case Op::reshape:
    case Op::permute:
    case Op::pad:
    case Op::concatenate:
    case Op::fft: return true;
    case Op::convert: return is_inexact(node.type().dtype);
    case Op::shift: return node.get<Shift>().wrap;
    case Op::reduce: return node.get<Reduce>().combine == Op::add;
    default: return false;
  }
}

Mask find_exposed(const Graph& graph);

Mask exposed_operands(const Node& node) {
  Mask exposed(node.operands.size(), passes_on_faults(node));
  if (node.op == Op::divide) exposed[0] = true;
  if (node.op == Op::scan) {
    // A loop of no steps reads only its state.
    const Graph& body = *node.regions[0];
    const Mask inside = find_exposed(body);
    for (int i = 0; i < node.state_size(); ++i) exposed[i + 1] = inside[body.parameters[i].node];
  }
  return exposed;
}

/// The results of one node count together.
Mask find_exposed(const Graph& graph) {
  Mask exposed(graph.nodes.size());
  for (const Value result : graph.results) exposed[result.node] = true;
  for (int id = graph.size(); id-- > 0;) {
    if (!exposed[id]) continue;
    const Node& node = graph.nodes[id];
    for (const Value operand : selected(node.operands, exposed_operands(node))) exposed[operand.node] = true;
  }
  return exposed;
}

/// Whether a derivative by an active operand can be infinite where the result is not.
bool is_steep(const Node& node, const Mask& active) {
  if (!any(active)) return false;
  if (node.is_control_flow()) {
    const Mask parameters = spread_in(node, active, Through::derivatives).parameters;
    return std::ranges::any_of(node.regions, [&](const Region& region) {
      const Dependence inside(*region, parameters, Through::derivatives);
      return std::ranges::any_of(region->nodes,
                                 [&](const Node& each) { return is_steep(each, inside.of(each.operands)); });
    });
  }
  if (node.op == Op::transposed) {
    return contains(*node.regions[0], [](const Node& each) { return each.op == Op::scale || each.op == Op::custom; });
  }
  if (node.op == Op::divide) return active[1];
  return node.op == Op::sqrt || node.op == Op::log || node.op == Op::pow || node.op == Op::scale ||
         node.op == Op::custom;
}

}  // namespace

std::vector<Surroundings> survey_surroundings(const Graph& graph, const Dependence& active, Surroundings outside) {
  Mask from_before = mapped(graph.nodes, [&](const Node& node) { return is_steep(node, active.of(node.operands)); });
  Mask from_after = from_before;
  for (int id = 0; id < graph.size(); ++id) {
    for (const Value operand : graph.nodes[id].operands) from_before[id] = from_before[id] || from_before[operand.node];
  }
  const Mask exposed = find_exposed(graph);
  std::vector<Surroundings> all(graph.nodes.size());
  for (int id = graph.size(); id-- > 0;) {
    for (const Value operand : graph.nodes[id].operands) {
      from_after[operand.node] = from_after[operand.node] || from_after[id];
    }
    all[id] = {outside.exposed && exposed[id], outside.steep || from_before[id] || from_after[id]};
  }
  return all;
}

bool needs_guard(const Node& node, Surroundings surroundings) {
  return surroundings.steep || !surroundings.exposed || !exposed_operands(node)[0];
}

}  // namespace wholestep::passes
