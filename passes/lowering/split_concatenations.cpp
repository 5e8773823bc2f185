#include "passes/lowering/lowering.h"

#include <iterator>
#include <utility>

#include "ir/rewrite.h"

namespace wholestep::passes {
namespace {

using namespace ir;

constexpr std::size_t max_parts = 32;
constexpr std::size_t parts_in_update = 16;

std::optional<Values> by_updates(Builder& builder, const Node& node, int /*id*/) {
  if (node.op != Op::concatenate || node.operands.size() <= max_parts) return std::nullopt;
  Value whole = builder.zeros(node.type());
  std::int64_t start = 0;
  for (auto part = node.operands.begin(); part != node.operands.end();) {
    const auto next = std::ranges::next(part, parts_in_update, node.operands.end());
    const Value run = builder.add(Op::concatenate, Values(std::exchange(part, next), next), node.attributes);
    whole = builder.add(Op::dynamic_update, {whole, builder.constant(Array::scalar(start)), run}, node.attributes);
    start += builder.type(run).shape[node.get<Along>().axis];
  }
  return Values{whole};
}

}  // namespace

Graph split_concatenations(const Graph& graph) {
  return inside_out(graph, [](const Graph& region) { return rewrite(region, by_updates); });
}

}  // namespace wholestep::passes
