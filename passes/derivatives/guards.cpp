#include "passes/derivatives/guards.h"

#include "ir/rules.h"

namespace wholestep::passes {
namespace {

using namespace ir;

std::vector<Mask> find_exposed(const Graph& graph, const Mask& results);

/// The state of a loop is exposed after any step if it is so after the last, and each step passes its faults on.
Mask exposed_state(const Node& loop, Mask state) {
  const Graph& body = *loop.regions.back();
  for (Mask before; before != state;) {
    before = state;
    const std::vector<Mask> inside = find_exposed(body, state);
    for (std::size_t i = 0; i < state.size(); ++i) state[i] = state[i] && inside[body.parameters[i].node][0];
  }
  return state;
}

Values exposed_operands(const Node& node, const Mask& results) {
  // A loop of no steps reads only its state.
  if (node.is_loop()) return selected(after(node.operands, node.first_region_operand()), exposed_state(node, results));
  if (node.op == Op::divide || (node.op == Op::solve && results[0])) return first(node.operands, 1);
  return rules(node.op).derivatives.shows_faults(node) ? node.operands : Values();
}

std::vector<Mask> find_exposed(const Graph& graph, const Mask& results) {
  std::vector<Mask> exposed = mapped(graph.nodes, [](const Node& node) { return Mask(node.types.size()); });
  const auto mark = [&](const Values& values) {
    for (const Value value : values) exposed[value.node][value.result] = true;
  };
  mark(selected(graph.results, results));
  for (int id = graph.size(); id-- > 0;) {
    if (any(exposed[id])) mark(exposed_operands(graph.nodes[id], exposed[id]));
  }
  return exposed;
}

/// Whether a derivative by an active operand can be infinite where the result is not.
bool is_steep(const Node& node, const Mask& active) {
  if (!any(active)) return false;
  if (node.is_control_flow() || node.op == Op::solve) {
    const bool is_solve = node.op == Op::solve;
    const Mask parameters = is_solve ? active : spread_in(node, active, Through::derivatives).parameters;
    return std::ranges::any_of(is_solve ? first(node.regions, 1) : node.regions, [&](const Region& region) {
      const Dependence inside(*region, parameters, Through::derivatives);
      return std::ranges::any_of(region->nodes,
                                 [&](const Node& each) { return is_steep(each, inside.of(each.operands)); });
    });
  }
  if (node.op == Op::transposed) {
    return contains(*node.regions[0], [](const Node& each) { return each.op == Op::scale || each.op == Op::custom; });
  }
  const Slope slope = rules(node.op).derivatives.slope;
  return slope == Slope::steep || (slope == Slope::steep_in_last && active.back());
}

}  // namespace

std::vector<Surroundings> survey_surroundings(const Graph& graph, const Dependence& active,
                                              const Surroundings& outside) {
  Mask from_before = mapped(graph.nodes, [&](const Node& node) { return is_steep(node, active.of(node.operands)); });
  Mask from_after = from_before;
  for (int id = 0; id < graph.size(); ++id) {
    for (const Value operand : graph.nodes[id].operands) from_before[id] = from_before[id] || from_before[operand.node];
  }
  const std::vector<Mask> exposed = find_exposed(graph, outside.exposed);
  std::vector<Surroundings> all(graph.nodes.size());
  for (int id = graph.size(); id-- > 0;) {
    for (const Value operand : graph.nodes[id].operands) {
      from_after[operand.node] = from_after[operand.node] || from_after[id];
    }
    all[id] = {exposed[id], outside.steep || from_before[id] || from_after[id]};
  }
  return all;
}

Surroundings inside_of(const Node& node, const Surroundings& surroundings) {
  const auto& [exposed, steep] = surroundings;
  if (node.op == Op::solve) return {first(exposed, 1), steep};
  if (node.op == Op::transposed) return {Mask(node.regions[0]->results.size(), !any(inverted(exposed))), steep};
  return {node.is_loop() ? exposed_state(node, exposed) : exposed, steep};
}

bool needs_guard(const Node& node, const Surroundings& surroundings) {
  return surroundings.steep || !surroundings.exposed[0] || exposed_operands(node, surroundings.exposed).empty();
}

}  // namespace wholestep::passes
