#pragma once

#include <optional>
#include <unordered_map>

#include "ir/graph.h"

namespace wholestep::ir {

/// Builds a graph, checking each node as it arrives. Adding an equivalent node again returns the first one's values.
class Builder {
 public:
  /// Given to the nodes that are added from now on, except by `insert`.
  Origin origin;

  Value parameter(Type type);
  Values parameters(const std::vector<Type>& types);
  /// Adds a node as it stands, and returns its results.
  Values insert(Node node);
  /// Adds a node that has one result.
  Value add(Op op, Values operands, Attributes attributes = {});

  Value constant(Array scalar);
  Value constant(double value, DType dtype) { return constant(Array::scalar(value).astype(dtype)); }
  Value zeros(const Type& type) { return broadcast(constant(0, type.dtype), type.shape); }
  // These add nothing if x is already as asked.
  Value broadcast(Value x, const Shape& shape);
  Value reshape(Value x, const Shape& shape);
  Value convert(Value x, DType dtype);
  Value slice(Value x, int axis, std::int64_t start, std::int64_t length);
  Value swap_last_axes(Value x);
  /// Sums over the axes along which `shape` would be stretched to make x.
  Value sum_to(Value x, const Shape& shape);

  /// References last until the next node is added.
  [[nodiscard]] const Node& node(Value value) const { return graph_.node(value); }
  [[nodiscard]] const Type& type(Value value) const { return graph_.type(value); }
  [[nodiscard]] std::vector<Type> types(const Values& values) const { return graph_.types(values); }
  /// The scalar that every element of `value` equals, if it is a constant or a broadcast one.
  [[nodiscard]] std::optional<Array> uniform_value(Value value) const;

  [[nodiscard]] Graph finish(Values results) &&;

 private:
  Graph graph_;
  std::unordered_multimap<std::size_t, int> by_hash_;
};

/// The graph that `body` builds from parameters of these types, and whose results it returns.
[[nodiscard]] Graph build(const std::vector<Type>& parameters,
                          const std::function<Values(Builder&, const Values&)>& body, const Origin& origin = {});

}  // namespace wholestep::ir
