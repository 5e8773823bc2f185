#include <algorithm>

#include "ir/rewrite.h"
#include "ir/rules.h"
#include "passes/simplification/simplification.h"

namespace wholestep::passes {
namespace {

using namespace ir;

bool commutes(Op op) { return rules(op).arithmetic == Arithmetic::commutative; }

/// `region`, reading each parameter that does not change from the first one that has the same operand.
Graph with_shared_inputs(const Graph& region, const Node& owner) {
  const auto operands = owner.operands.begin() + owner.first_region_operand();
  Builder builder;
  Values arguments;
  for (int i = 0; i < region.parameters.size(); ++i) {
    arguments.push_back(builder.parameter(region.type(region.parameters[i])));
    if (i < owner.state_size()) continue;
    arguments[i] = arguments[std::find(operands + owner.state_size(), operands + i, operands[i]) - operands];
  }
  Values results = inline_graph(builder, region, arguments);
  return std::move(builder).finish(std::move(results));
}

}  // namespace

// Each node is put in a canonical form, and the builder does the merging.
Graph merge_common_subexpressions(const Graph& graph) {
  return rewrite(graph, [](Builder& builder, const Node& node, int) {
    Node canonical = node;
    if (commutes(node.op)) std::ranges::sort(canonical.operands);
    for (Region& region : canonical.regions) {
      region = make_region(merge_common_subexpressions(with_shared_inputs(*region, node)));
    }
    return builder.insert(std::move(canonical));
  });
}

}  // namespace wholestep::passes
