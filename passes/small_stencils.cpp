#include "passes/small_stencils.h"

#include <optional>

namespace wholestep::passes {
namespace {

using namespace ir;

constexpr int max_cost = 6;

/// How an element of a value comes from one array.
struct Formula {
  Value array;
  int cost = 0;
  bool reads_neighbours = false;
};

bool is_cheap(Op op) { return op == Op::add || op == Op::subtract || op == Op::multiply || op == Op::fma; }
bool moves_along_axis(Op op) { return op == Op::slice || op == Op::shift || op == Op::pad || op == Op::concatenate; }

}  // namespace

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
    return whole && whole->cost <= max_cost ? whole : std::nullopt;
  };
  for (int id = 0; id < graph.size(); ++id) formulas[id] = formula_for(graph.nodes[id]);
  return mapped(formulas, [](const auto& formula) { return formula && formula->reads_neighbours ? formula->cost : 0; });
}

}  // namespace wholestep::passes
