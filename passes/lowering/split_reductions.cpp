#include "passes/lowering/lowering.h"

#include "ir/rewrite.h"

namespace wholestep::passes {
namespace {

using namespace ir;

constexpr std::int64_t max_written_out = 4;

Value written_out(Builder& builder, Value x, const Reduce& reduce, std::int64_t extent) {
  Value total = builder.slice(x, reduce.axis, 0, 1);
  for (std::int64_t i = 1; i < extent; ++i)
    total = builder.add(reduce.combine, {total, builder.slice(x, reduce.axis, i, 1)});
  return total;
}

Value reduce_by_tree(Builder& builder, Value x, const Reduce& reduce, std::int64_t branch_length) {
  const int axis = reduce.axis;
  const Shape shape = builder.type(x).shape;
  if (shape[axis] > 0 && shape[axis] <= max_written_out) return written_out(builder, x, reduce, shape[axis]);
  if (shape[axis] < 2 * branch_length || shape.size() == max_rank) return builder.add(Op::reduce, {x}, reduce);

  const std::int64_t branches = shape[axis] / branch_length;
  const std::int64_t covered = branches * branch_length;
  Shape folded = with_extent(shape, axis, branch_length);
  folded.insert(folded.begin() + axis, branches);
  const Value rows = builder.reshape(builder.slice(x, axis, 0, covered), folded);
  const Value partial = builder.add(Op::reduce, {rows}, Reduce{axis + 1, reduce.combine});
  const Value most =
      reduce_by_tree(builder, builder.reshape(partial, with_extent(shape, axis, branches)), reduce, branch_length);
  if (covered == shape[axis]) return most;
  const Value rest = builder.add(Op::reduce, {builder.slice(x, axis, covered, shape[axis] - covered)}, reduce);
  return builder.add(reduce.combine, {most, rest});
}

}  // namespace

Graph split_reductions(const Graph& graph, const Machine& machine) {
  const auto split = [&](Builder& builder, const Node& node, int) -> std::optional<Values> {
    if (node.op != Op::reduce) return std::nullopt;
    // A warp shares a branch along the last axis. Along any other, each thread of a GPU has a whole one to itself.
    const auto& reduce = node.get<Reduce>();
    const bool by_one_thread = machine.gpu && element_count(after(node.type().shape, reduce.axis + 1)) > 1;
    return Values{reduce_by_tree(builder, node.operands[0], reduce, by_one_thread ? 32 : 512)};
  };
  return inside_out(graph, [&](const Graph& region) { return rewrite(region, split); });
}

}  // namespace wholestep::passes
