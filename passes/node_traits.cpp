#include "passes/node_traits.h"

#include <algorithm>

#include "passes/access.h"
#include "passes/small_stencils.h"

namespace wholestep::passes {
namespace {

using namespace ir;

constexpr int greatest_private_cost = 1000;

bool is_fusible(const Node& node) { return family(node.op) == Family::elementwise || family(node.op) == Family::view; }

int own_cost(const Node& node) {
  if (family(node.op) == Family::view || node.op == Op::negate) return 0;
  return is_elementary_function(node.op) ? elementary_function_cost : 1;
}

/// The operands that pass into a sum with their own sign and size.
Values addends_of(const Node& node) {
  if (node.op == Op::add) return node.operands;
  if (node.op == Op::subtract) return first(node.operands, 1);
  return node.op == Op::fma ? after(node.operands, 2) : Values();
}

bool moves_rows(const Graph& graph, const Node& node) {
  const bool is_stencil =
      node.op == Op::shift || node.op == Op::slice || node.op == Op::pad || node.op == Op::concatenate;
  return is_stencil && (moved_axes(graph, node, 0) & ~last_axis) != 0 && node.type().shape.back() > 1;
}

}  // namespace

std::vector<NodeTraits> survey_nodes(const Graph& graph, int state_size) {
  const std::vector<int> users = use_counts(graph);
  const std::vector<int> stencil_costs = small_stencil_costs(graph);
  std::vector<NodeTraits> all(graph.nodes.size());
  for (int id = 0; id < graph.size(); ++id) {
    const Node& node = graph.nodes[id];
    NodeTraits& traits = all[id];
    if (!is_fusible(node)) {
      for (const Type& type : node.types) traits.source_size = std::max(traits.source_size, type.size());
      traits.is_running_total = node.op == Op::parameter && node.get<Position>().index < state_size;
      continue;
    }
    traits = {
        .private_cost = own_cost(node), .stencil_cost = stencil_costs[id], .reads_other_rows = moves_rows(graph, node)};
    for (const Value operand : node.operands) {
      const int inherited = users[operand.node] == 1 ? all[operand.node].private_cost : 0;
      traits.private_cost = std::min(traits.private_cost + inherited, greatest_private_cost);
      traits.source_size = std::max(traits.source_size, all[operand.node].source_size);
      const bool is_inside = users[operand.node] == 1 || family(graph.node(operand).op) == Family::view;
      traits.reads_other_rows |= is_inside && all[operand.node].reads_other_rows;
    }
    const auto continues = [&](Value x) { return all[x.node].is_running_total && users[x.node] == 1; };
    traits.is_running_total = std::ranges::any_of(addends_of(node), continues);
  }
  return all;
}

}  // namespace wholestep::passes
