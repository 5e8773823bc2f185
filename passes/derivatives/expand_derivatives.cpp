#include "passes/derivatives/derivatives.h"

#include "ir/rewrite.h"
#include "passes/derivatives/cotangent_sum.h"
#include "passes/derivatives/transpose.h"
#include "passes/simplification/simplification.h"

namespace wholestep::passes {
namespace {

using namespace ir;

/// Expands only the outermost transposes. Those inside may cancel against them, and need not be possible alone.
std::optional<Values> expand_outermost(Builder& builder, const Node& node, int /*id*/) {
  if (node.op == Op::transposed) {
    const Graph& body = *node.regions[0];
    const Mask& linear = node.get<Linear>().parameters;
    const Values arguments = region_arguments(node, or_zeros(builder, Tangents(node.types.size()), node.types));
    const Tangents cotangents(node.operands.end() - std::ssize(body.results), node.operands.end());
    return sum_each(builder, selected(transpose(builder, body, linear, arguments, cotangents), linear), node.types);
  }
  if (node.op == Op::stop_gradient) return node.operands;
  if (node.op == Op::probe) return Values{builder.zeros(node.type())};
  if (node.op == Op::checkpoint || node.op == Op::custom || node.op == Op::probed) {
    return inline_graph(builder, *node.regions[0], node.operands);
  }
  if (node.op == Op::solve) return inline_graph(builder, *node.regions[1], node.operands);
  Node copy = node;
  for (Region& region : copy.regions) region = make_region(rewrite(*region, expand_outermost));
  return builder.insert(std::move(copy));
}

bool directs_derivatives(const Node& node) {
  return node.op == Op::transposed || node.op == Op::stop_gradient || node.op == Op::checkpoint ||
         node.op == Op::custom || node.op == Op::solve || node.op == Op::probe || node.op == Op::probed;
}

}  // namespace

Graph expand_derivatives(const Graph& graph) {
  Graph expanded = graph;
  while (contains(expanded, directs_derivatives)) expanded = remove_dead_code(rewrite(expanded, expand_outermost));
  return expanded;
}

}  // namespace wholestep::passes
