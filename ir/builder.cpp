#include "ir/builder.h"

#include <algorithm>
#include <numeric>

#include "ir/verifier.h"

namespace wholestep::ir {

Value Builder::parameter(Type type) {
  const Position position{static_cast<int>(graph_.parameters.size())};
  graph_.parameters.push_back({graph_.size()});
  graph_.nodes.push_back({.op = Op::parameter, .attributes = position, .types = {std::move(type)}});
  return graph_.parameters.back();
}

Values Builder::parameters(const std::vector<Type>& types) {
  return mapped(types, [&](const Type& type) { return parameter(type); });
}

Values Builder::insert(Node node) {
  const std::size_t key = hash(node);
  const auto [first, last] = by_hash_.equal_range(key);
  auto found =
      std::find_if(first, last, [&](const auto& entry) { return equivalent(graph_.nodes[entry.second], node); });
  if (found == last) {
    node.types = infer_types(node, graph_.types(node.operands));
    found = by_hash_.emplace(key, graph_.size());
    graph_.nodes.push_back(std::move(node));
  }
  Values results(graph_.nodes[found->second].types.size());
  for (int i = 0; i < results.size(); ++i) results[i] = {found->second, i};
  return results;
}

Value Builder::add(Op op, Values operands, Attributes attributes) {
  return insert({.op = op, .operands = std::move(operands), .attributes = std::move(attributes), .origin = origin})[0];
}

Value Builder::constant(Array scalar) { return add(Op::constant, {}, Literal{std::move(scalar)}); }

Value Builder::broadcast(Value x, const Shape& shape) {
  return type(x).shape == shape ? x : add(Op::broadcast, {x}, Target{{type(x).dtype, shape}});
}

Value Builder::reshape(Value x, const Shape& shape) {
  return type(x).shape == shape ? x : add(Op::reshape, {x}, Target{{type(x).dtype, shape}});
}

Value Builder::convert(Value x, DType dtype) {
  return type(x).dtype == dtype ? x : add(Op::convert, {x}, Target{{dtype, {}}});
}

Value Builder::slice(Value x, int axis, std::int64_t start, std::int64_t length) {
  return start == 0 && length == type(x).shape[axis] ? x : add(Op::slice, {x}, Slice{axis, start, length});
}

Value Builder::swap_last_axes(Value x) {
  std::vector<int> axes(type(x).rank());
  std::iota(axes.begin(), axes.end(), 0);
  std::iter_swap(axes.end() - 1, axes.end() - 2);
  return add(Op::permute, {x}, Permute{std::move(axes)});
}

Value Builder::sum_to(Value x, const Shape& shape) {
  const int extra = type(x).rank() - static_cast<int>(shape.size());
  for (int axis = type(x).rank(); axis-- > 0;) {
    const std::int64_t wanted = axis < extra ? 1 : shape[axis - extra];
    if (type(x).shape[axis] != wanted) x = add(Op::reduce, {x}, Reduce{axis});
  }
  return reshape(x, shape);
}

std::optional<Array> Builder::uniform_value(Value value) const {
  if (node(value).op == Op::broadcast) value = node(value).operands[0];
  if (node(value).op != Op::constant) return std::nullopt;
  return node(value).get<Literal>().value;
}

Graph Builder::finish(Values results) && {
  graph_.results = std::move(results);
  return std::move(graph_);
}

Graph build(const std::vector<Type>& parameters, const std::function<Values(Builder&, const Values&)>& body,
            const Origin& origin) {
  Builder builder;
  builder.origin = origin;
  Values results = body(builder, builder.parameters(parameters));
  return std::move(builder).finish(std::move(results));
}

}  // namespace wholestep::ir
