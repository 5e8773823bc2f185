#include "codegen/groups/groups.h"

namespace wholestep::codegen {
namespace {

using namespace ir;

LibraryCall product_call(const Graph& graph, const Node& node) {
  const auto [left, right] = node.get<Library>();
  const Shape& shape = node.type().shape;
  const auto is_shared = [&](Value factor) {
    const Shape& own = graph.type(factor).shape;
    return element_count(first(own, own.size() - 2)) == 1;
  };
  return {.routine = LibraryCall::Routine::product,
          .dtype = node.type().dtype,
          .batch = element_count(first(shape, shape.size() - 2)),
          .rows = shape.end()[-2],
          .columns = shape.back(),
          .depth = graph.type(node.operands[0]).shape.end()[left ? -2 : -1],
          .left = {left, is_shared(node.operands[0])},
          .right = {right, is_shared(node.operands[1])}};
}

LibraryCall eigensystem_call(const Node& node) {
  const Type& values = node.type();
  return {.routine = LibraryCall::Routine::eigensystem,
          .dtype = node.op == Op::paired_eigh ? complex_dtype(values.dtype) : values.dtype,
          .batch = node.types[2].size(),
          .rows = values.shape.back(),
          .columns = values.shape.back()};
}

}  // namespace

void describe_library_call(const Group& group, Launch& launch) {
  const Node& node = group.graph.nodes.back();
  launch.call = node.op == Op::gemm ? product_call(group.graph, node) : eigensystem_call(node);
  launch.tiles = launch.call.batch * launch.call.panels();
  const auto buffer_of = [&](Value x) { return group.inputs[group.graph.node(x).get<Position>().index]; };
  launch.buffers = joined(mapped(node.operands, buffer_of), group.outputs);
}

}  // namespace wholestep::codegen
