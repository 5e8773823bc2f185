#include "passes/fusion/node_traits.h"

#include <algorithm>
#include <optional>

#include "passes/analysis/access.h"

namespace wholestep::passes {
namespace {

using namespace ir;

constexpr int greatest_stencil_cost = 6;

/// How an element of a value comes from one array.
struct Formula {
  Value array;
  int cost = 0;
  bool reads_neighbours = false;
};

bool is_cheap(Op op) { return op == Op::add || op == Op::subtract || op == Op::multiply || op == Op::fma; }
bool moves_along_axis(Op op) { return op == Op::slice || op == Op::shift || op == Op::pad || op == Op::concatenate; }

/// For each node that is a few operations on neighbouring elements of one array, such as a difference, how many; and 0
/// for any other. To compute one again where it is needed reads nothing that was not to be read anyway.
std::vector<int> small_stencil_costs(const Graph& graph) {
  std::vector<std::optional<Formula>> formulas(graph.nodes.size());
  const auto formula_for = [&](const Node& node) -> std::optional<Formula> {
    if (!is_cheap(node.op) && !moves_along_axis(node.op) && node.op != Op::negate) return std::nullopt;
    std::optional<Formula> whole;
    for (const Value operand : node.operands) {
      // The thin parts of a concatenation are boundaries, which few elements read.
      const std::int64_t size = graph.type(operand).size();
      if (size == 1 || (node.op == Op::concatenate && 4 * size < node.type().size())) continue;
      const Formula part = formulas[operand.node].value_or(Formula{operand});
      if (whole && whole->array != part.array) return std::nullopt;
      const Formula before = whole.value_or(Formula{.cost = is_cheap(node.op) ? 1 : 0});
      whole = {part.array, before.cost + part.cost,
               before.reads_neighbours || part.reads_neighbours || moves_along_axis(node.op)};
    }
    return whole && whole->cost <= greatest_stencil_cost ? whole : std::nullopt;
  };
  for (int id = 0; id < graph.size(); ++id) formulas[id] = formula_for(graph.nodes[id]);
  return mapped(formulas, [](const auto& formula) { return formula && formula->reads_neighbours ? formula->cost : 0; });
}

constexpr int greatest_pointwise_cost = 8;

bool is_quick(const Node& node) {
  const bool divides =
      node.op == Op::divide || node.op == Op::sqrt || node.op == Op::modulo || node.op == Op::floor_divide;
  return family(node.op) == Family::elementwise && !is_elementary_function(node.op) && !divides;
}

std::vector<int> pointwise_costs(const Graph& graph) {
  std::vector<std::optional<Formula>> formulas(graph.nodes.size());
  const auto formula_for = [&](const Node& node) -> std::optional<Formula> {
    std::optional<Formula> whole;
    for (const Value operand : node.operands) {
      if (graph.type(operand).size() == 1) continue;
      const std::optional<Formula> part =
          graph.node(operand).op == Op::parameter ? Formula{operand} : formulas[operand.node];
      if (!part || (whole && whole->array != part->array)) return std::nullopt;
      whole = {part->array, (whole ? whole->cost : 1) + part->cost};
    }
    return whole && whole->cost <= greatest_pointwise_cost ? whole : std::nullopt;
  };
  for (int id = 0; id < graph.size(); ++id) {
    if (is_quick(graph.nodes[id])) formulas[id] = formula_for(graph.nodes[id]);
  }
  return mapped(formulas, [](const auto& formula) { return formula ? formula->cost : 0; });
}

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
  return moves_along_axis(node.op) && (moved_axes(graph, node, 0) & ~last_axis) != 0 && node.type().shape.back() > 1;
}

}  // namespace

std::vector<NodeTraits> survey_nodes(const Graph& graph, int state_size) {
  const std::vector<int> users = use_counts(graph);
  const std::vector<int> stencil_costs = small_stencil_costs(graph);
  const std::vector<int> pointwise = pointwise_costs(graph);
  std::vector<NodeTraits> all(graph.nodes.size());
  for (int id = 0; id < graph.size(); ++id) {
    const Node& node = graph.nodes[id];
    NodeTraits& traits = all[id];
    if (!is_fusible(node)) {
      for (const Type& type : node.types) traits.source_size = std::max(traits.source_size, type.size());
      traits.is_running_total = node.op == Op::parameter && node.get<Position>().index < state_size;
      continue;
    }
    traits = {.private_cost = own_cost(node),
              .stencil_cost = stencil_costs[id],
              .pointwise_cost = pointwise[id],
              .reads_other_rows = moves_rows(graph, node)};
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
