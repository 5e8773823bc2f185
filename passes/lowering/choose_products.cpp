#include "passes/lowering/lowering.h"

#include <limits>

#include "ir/rewrite.h"

namespace wholestep::passes {
namespace {

using namespace ir;

constexpr std::int64_t least_library_extent = 128;
constexpr std::int64_t least_gpu_library_terms = 1 << 20;
constexpr std::int64_t least_gpu_tiled_extent = 12;
/// The factors of a tile then fit in the 48 KiB of shared memory that every card has.
constexpr std::int64_t most_gpu_tiled_depth = 160;
constexpr std::int64_t least_panel_columns = 256;
constexpr std::int64_t block_depth = 256;
constexpr std::int64_t least_blocks = 8;
constexpr std::int64_t max_summed_depth = 4;
/// A few combinations of so many long rows are better fused with the work that makes and uses them.
constexpr std::int64_t max_fields = 32;
constexpr std::int64_t least_field_size = 1024;
constexpr std::int64_t max_summed_columns = 3;

/// A factor as a library takes it, and whether the library is to transpose it.
std::pair<Value, bool> library_factor(Builder& builder, Value x, const Shape& product) {
  const Shape shape = builder.type(x).shape;
  const Shape batch = first(product, product.size() - 2);
  const std::int64_t members = element_count(first(shape, shape.size() - 2));
  if (members != 1 && members != element_count(batch)) {
    return {builder.broadcast(x, joined(batch, after(shape, shape.size() - 2))), false};
  }
  if (builder.node(x).op != Op::permute) return {x, false};
  const Value source = builder.node(x).operands[0];
  return builder.swap_last_axes(source) == x ? std::pair{source, true} : std::pair{x, false};
}

Value by_library(Builder& builder, const Node& node) {
  const auto [left, transposes_left] = library_factor(builder, node.operands[0], node.type().shape);
  const auto [right, transposes_right] = library_factor(builder, node.operands[1], node.type().shape);
  return builder.add(Op::gemm, {left, right}, Library{transposes_left, transposes_right});
}

/// A matrix times many vectors, as a batch of products with some of them each. A library's rounding depends on the
/// sizes that it is given, so this is what lets ranks share the vectors.
Value by_panels(Builder& builder, const Node& node) {
  const Shape& shape = node.type().shape;
  const std::int64_t panels = shape[1] / least_panel_columns;
  const std::int64_t width = ceil_div(shape[1], panels);
  const auto swapped = [&](Value x) { return builder.add(Op::permute, {x}, Permute{{1, 0, 2}}); };
  Value vectors = node.operands[1];
  if (panels * width > shape[1]) vectors = builder.add(Op::pad, {vectors}, Pad{1, 0, panels * width - shape[1]});
  vectors = swapped(builder.reshape(vectors, {builder.type(vectors).shape[0], panels, width}));
  const auto [matrix, transposed] = library_factor(builder, node.operands[0], shape);
  const Value products = builder.add(Op::gemm, {matrix, vectors}, Library{transposed});
  return builder.slice(builder.reshape(swapped(products), {shape[0], panels * width}), 1, 0, shape[1]);
}

Value with_new_axis(Builder& builder, Value x, int axes_after) {
  Shape shape = builder.type(x).shape;
  shape.insert(shape.end() - axes_after, 1);
  return builder.reshape(x, shape);
}

/// The terms are laid out so that their last axis, along which the lanes go, is a long one.
Value by_sum(Builder& builder, const Node& node, bool narrow) {
  const Value left = with_new_axis(builder, node.operands[0], narrow ? 1 : 0);
  const Value right = with_new_axis(builder, narrow ? builder.swap_last_axes(node.operands[1]) : node.operands[1], 2);
  const Reduce over_depth{node.type().rank() - (narrow ? 0 : 1)};
  return builder.reshape(builder.add(Op::reduce, {builder.add(Op::multiply, {left, right})}, over_depth),
                         node.type().shape);
}

/// A part of the last axis of a left factor, or of the last but one of a right factor, as a batch of equal blocks.
Value in_blocks(Builder& builder, Value x, bool is_left, std::int64_t blocks) {
  if (builder.node(x).op == Op::permute)
    return builder.swap_last_axes(in_blocks(builder, builder.node(x).operands[0], !is_left, blocks));
  const Shape shape = builder.type(x).shape;
  const Value covered = builder.slice(x, is_left ? 1 : 0, 0, blocks * block_depth);
  if (!is_left) return builder.reshape(covered, {blocks, block_depth, shape[1]});
  return builder.add(Op::permute, {builder.reshape(covered, {shape[0], blocks, block_depth})}, Permute{{1, 0, 2}});
}

/// A small result of a long sum, as the gradient by a layer's weights is. Each block of the sum stays in the cache, and
/// threads share the blocks.
Value by_blocks(Builder& builder, const Node& node, std::int64_t depth) {
  const Value left = node.operands[0];
  const Value right = node.operands[1];
  const std::int64_t blocks = depth / block_depth;
  const Value products =
      builder.add(Op::matmul, {in_blocks(builder, left, true, blocks), in_blocks(builder, right, false, blocks)});
  const Value most = builder.sum_to(products, node.type().shape);
  const std::int64_t rest = depth % block_depth;
  if (rest == 0) return most;
  const Value last = builder.add(
      Op::matmul, {builder.slice(left, 1, depth - rest, rest), builder.slice(right, 0, depth - rest, rest)});
  return builder.add(Op::add, {most, last});
}

std::optional<Values> choose_method(Builder& builder, const Node& node, const Machine& machine) {
  const Shape& shape = node.type().shape;
  const std::int64_t rows = shape.end()[-2];
  const std::int64_t columns = shape.back();
  const std::int64_t depth = builder.type(node.operands[0]).shape.back();
  const bool narrow = columns <= max_summed_columns;
  const bool thin = narrow || depth <= max_summed_depth;
  const bool large = machine.gpu ? !thin && node.type().size() >= least_gpu_library_terms / depth
                                 : std::min({rows, columns, depth}) >= least_library_extent;
  const bool countable =
      std::max({rows, columns, depth, node.type().size() / rows / columns}) <= std::numeric_limits<std::int32_t>::max();
  if (large && countable && !machine.gpu && shape.size() == 2 && columns >= 2 * least_panel_columns)
    return Values{by_panels(builder, node)};
  if ((large && countable) || shape.size() == max_rank) return Values{by_library(builder, node)};
  const bool mixes_fields = rows <= max_summed_depth && depth <= max_fields && columns >= least_field_size;
  const bool fills_gpu_tiles =
      std::min({rows, columns, depth}) >= least_gpu_tiled_extent && depth <= most_gpu_tiled_depth;
  if (thin || mixes_fields || (machine.gpu && !fills_gpu_tiles)) return Values{by_sum(builder, node, narrow)};
  if (shape.size() == 2 && depth >= least_blocks * block_depth && std::max(rows, columns) <= block_depth)
    return Values{by_blocks(builder, node, depth)};
  return std::nullopt;
}

}  // namespace

Graph choose_products(const Graph& graph, const Machine& machine) {
  const auto choose = [&](Builder& builder, const Node& node, int) {
    return node.op == Op::matmul ? choose_method(builder, node, machine) : std::nullopt;
  };
  return inside_out(graph, [&](const Graph& region) { return rewrite(region, choose); });
}

}  // namespace wholestep::passes
