#include "passes/lowering/lowering.h"

#include <algorithm>
#include <map>

#include "ir/rewrite.h"
#include "passes/analysis/access.h"
#include "passes/simplification/simplification.h"

namespace wholestep::passes {
namespace {

using namespace ir;

constexpr std::int64_t max_components = 32;
/// A longer axis that is only summed over is more likely to be one of space.
constexpr std::int64_t max_summed_components = 4;
constexpr std::int64_t least_component_size = 1024;
/// The most nodes that one axis may turn into.
constexpr std::int64_t max_split_nodes = 3000;

constexpr int unsplit = no_axis;

Shape without_axis(Shape shape, int axis) {
  shape.erase(shape.begin() + axis);
  return shape;
}

bool holds_components(const Type& type, int axis) {
  const std::int64_t extent = type.shape[axis];
  return extent > 1 && extent <= max_components && type.size() >= extent * least_component_size;
}

bool is_stack(const Node& node) {
  return node.op == Op::concatenate && holds_components(node.type(), own_axis(node)) &&
         node.type().shape[own_axis(node)] == std::ssize(node.operands);
}

/// A transform with one channel. The same fields are then met with that axis and without it, and would not fuse.
bool has_idle_axis(const Node& node) {
  return node.op == Op::fft && own_axis(node) > 0 && node.type().shape[0] == 1 &&
         node.type().size() >= least_component_size;
}

/// Whether an op treats each entry of an axis of its result alone, and in the same way.
bool is_transparent(const Node& node, int axis) {
  const Family kind = family(node.op);
  const bool on_lines = kind == Family::array && own_axis(node) != unsplit && node.op != Op::dynamic_update;
  return (kind == Family::elementwise || kind == Family::view || on_lines) && axis != own_axis(node);
}

/// Chooses the axis along which each node is split.
class Survey {
 public:
  explicit Survey(const Graph& graph) : graph_(graph), axes_(graph.nodes.size(), unsplit), users_(graph.nodes.size()) {
    for (int id = 0; id < graph.size(); ++id) {
      for (const Value operand : graph.nodes[id].operands) users_[operand.node].push_back(id);
    }
  }

  std::vector<int> run() && {
    std::map<std::pair<Value, int>, std::int64_t> entries_taken;
    for (int id = 0; id < graph_.size(); ++id) {
      const Node& node = graph_.nodes[id];
      const int axis = own_axis(node);
      if (is_stack(node)) spread(id, axis);
      if (has_idle_axis(node)) spread(id, 0);
      if (node.op != Op::reduce && (node.op != Op::slice || node.get<Slice>().length != 1)) continue;
      const Value x = node.operands[0];
      const std::int64_t extent = graph_.type(x).shape[axis];
      const bool is_taken_apart =
          node.op == Op::reduce ? extent <= max_summed_components : ++entries_taken[{x, axis}] == extent;
      if (is_taken_apart && holds_components(graph_.type(x), axis)) spread(x.node, axis);
    }
    std::ranges::replace(axes_, given_up, unsplit);
    return std::move(axes_);
  }

 private:
  static constexpr int given_up = -2;

  /// To every node that has the same axis.
  void spread(int start, int start_axis) {
    if (axes_[start] != unsplit || graph_.nodes[start].types.size() != 1) return;
    const std::int64_t extent = graph_.nodes[start].type().shape[start_axis];
    std::vector<int> found;
    const auto reach = [&](int id, int axis) {
      const Node& node = graph_.nodes[id];
      if (axis == unsplit || axes_[id] != unsplit || node.types.size() != 1 || node.type().shape[axis] != extent)
        return;
      axes_[id] = axis;
      found.push_back(id);
    };
    reach(start, start_axis);
    for (std::size_t next = 0; next < found.size();) {
      const int id = found[next++];
      const Node& node = graph_.nodes[id];
      for (const Value operand : is_transparent(node, axes_[id]) ? node.operands : Values()) {
        reach(operand.node, source_axis(node, graph_.type(operand).shape, axes_[id]));
      }
      for (const int user : users_[id]) {
        const Node& reader = graph_.nodes[user];
        for (int axis = 0; family(reader.op) != Family::control && axis < reader.type().rank(); ++axis) {
          if (is_transparent(reader, axis) && source_axis(reader, node.type().shape, axis) == axes_[id])
            reach(user, axis);
        }
      }
    }

    if (std::ssize(found) * extent <= max_split_nodes) return;
    for (const int id : found) axes_[id] = given_up;
  }

  const Graph& graph_;
  std::vector<int> axes_;
  std::vector<std::vector<int>> users_;
};

Value reshaped(Builder& b, Value x, const Shape& shape) {
  return b.reshape(b.node(x).op == Op::reshape ? b.node(x).operands[0] : x, shape);
}

/// Entry i of an axis, which it lacks. An axis of one entry serves every i.
Value component(Builder& b, Value x, int axis, std::int64_t i) {
  const Shape shape = b.type(x).shape;
  const Node node = b.node(x);
  const bool is_joined_here = node.op == Op::concatenate && own_axis(node) == axis;
  for (const Value part : is_joined_here ? node.operands : Values()) {
    if (i < b.type(part).shape[axis]) return component(b, part, axis, i);
    i -= b.type(part).shape[axis];
  }
  return reshaped(b, shape[axis] == 1 ? x : b.slice(x, axis, i, 1), without_axis(shape, axis));
}

Values components(Builder& b, Value x, int axis) {
  Values parts(b.type(x).shape[axis]);
  for (int i = 0; i < parts.size(); ++i) parts[i] = component(b, x, axis, i);
  return parts;
}

Value stacked(Builder& b, Values parts, const Shape& shape, int axis) {
  for (Value& part : parts) part = reshaped(b, part, with_extent(shape, axis, 1));
  return parts.size() == 1 ? parts[0] : b.add(Op::concatenate, std::move(parts), Along{axis});
}

Attributes attributes_without(const Node& node, int axis) {
  Attributes attributes = node.attributes;
  if (auto* target = std::get_if<Target>(&attributes); target != nullptr && node.op != Op::convert) {
    target->type.shape = without_axis(target->type.shape, axis);
  } else if (auto* permute = std::get_if<Permute>(&attributes)) {
    const int gone = permute->axes[axis];
    std::erase(permute->axes, gone);
    for (int& source : permute->axes) source -= source > gone ? 1 : 0;
  }
  const auto renumber = [&](auto& along) {
    if constexpr (requires { along.axis; }) along.axis -= along.axis > axis ? 1 : 0;
  };
  std::visit(renumber, attributes);
  return attributes;
}

/// Each split value is replaced by a stack of its components, which its split users see through.
class ComponentSplitter {
 public:
  ComponentSplitter(const Graph& graph, std::vector<int> axes) : graph_(graph), axes_(std::move(axes)) {}

  std::optional<Values> operator()(Builder& b, const Node& node, int id) {
    if (family(node.op) == Family::control || family(node.op) == Family::source) return std::nullopt;
    const Values& operands = graph_.nodes[id].operands;
    const Shape& shape = node.type().shape;
    const int own = own_axis(node);
    const bool joins = node.op == Op::reduce || (node.op == Op::slice && shape[own] == 1);
    if (joins && axes_[operands[0].node] == own) {
      axes_[id] = own;
      return Values{stacked(b, {from_components(b, node, own)}, shape, own)};
    }
    // What is left of a split axis, with one entry, is dropped too. The arrays then have the components' shape.
    for (int axis = 0; axis < shape.size() && axes_[id] == unsplit; ++axis) {
      const auto is_split_here = [&](Value x) {
        return axes_[x.node] != unsplit && axes_[x.node] == source_axis(node, graph_.type(x).shape, axis);
      };
      if (shape[axis] == 1 && is_transparent(node, axis) && std::ranges::any_of(operands, is_split_here))
        axes_[id] = axis;
    }
    const int axis = axes_[id];
    if (axis == unsplit || !is_transparent(node, axis)) return std::nullopt;
    if (node.op == Op::reshape && source_axis(node, b.type(node.operands[0]).shape, axis) == unsplit)
      return std::nullopt;
    Values parts(shape[axis]);
    for (int i = 0; i < parts.size(); ++i) {
      const Values inputs = mapped(node.operands, [&](Value x) {
        const int source = source_axis(node, b.type(x).shape, axis);
        return source == unsplit ? x : component(b, x, source, i);
      });
      parts[i] = b.add(node.op, inputs, attributes_without(node, axis));
    }
    return Values{stacked(b, parts, shape, axis)};
  }

 private:
  static Value from_components(Builder& b, const Node& node, int axis) {
    if (node.op == Op::slice) return component(b, node.operands[0], axis, node.get<Slice>().start);
    const Values terms = components(b, node.operands[0], axis);
    Value total = terms[0];
    for (const Value term : after(terms, 1)) total = b.add(node.get<Reduce>().combine, {total, term});
    return total;
  }

  const Graph& graph_;
  std::vector<int> axes_;
};

Graph split_within(const Graph& graph) {
  std::vector<int> axes = Survey(graph).run();
  if (std::ranges::count(axes, unsplit) == std::ssize(axes)) return graph;
  return remove_dead_code(rewrite(graph, ComponentSplitter(graph, std::move(axes))));
}

/// A variable of a loop that a step leaves as a stack becomes one for each component.
class StateSplitter {
 public:
  explicit StateSplitter(const Node& loop) : loop_(loop), axes_(loop.state_size(), unsplit) {
    for (const Region& region : after(loop.regions, loop.op == Op::while_loop ? 1 : 0)) {
      for (std::size_t i = 0; i < axes_.size(); ++i) {
        const Node& result = region->node(region->results[i]);
        if (is_stack(result)) axes_[i] = own_axis(result);
        const bool regains_axis = result.op == Op::reshape && result.type().size() >= least_component_size &&
                                  result.type().shape == joined(Shape{1}, region->type(result.operands[0]).shape);
        if (regains_axis) axes_[i] = 0;
      }
    }
  }

  std::optional<Values> run(Builder& outer) const {
    if (std::ranges::count(axes_, unsplit) == std::ssize(axes_)) return std::nullopt;
    const int skipped = loop_.first_region_operand();
    const Values inputs = taken_apart(outer, after(loop_.operands, skipped));
    Node split{.op = loop_.op, .operands = joined(first(loop_.operands, skipped), inputs), .origin = loop_.origin};
    if (loop_.op == Op::reverse_scan) {
      Roles roles;
      for (std::size_t i = 0; i < axes_.size(); ++i)
        roles.roles.insert(roles.roles.end(), count(i), loop_.get<Roles>().roles[i]);
      split.attributes = roles;
    }
    for (const Region& region : loop_.regions) {
      const bool is_test = loop_.op == Op::while_loop && split.regions.empty();
      const auto body = [&](Builder& b, const Values& in) {
        const Values results = inline_graph(b, *region, put_together(b, in));
        return is_test ? results : taken_apart(b, results);
      };
      split.regions.push_back(make_region(split_within(build(outer.types(inputs), body, loop_.origin))));
    }
    const Values results = outer.insert(std::move(split));
    // A variable that only meets the components of another is found now.
    const Node again = outer.node(results[0]);
    return put_together(outer, StateSplitter(again).run(outer).value_or(results));
  }

 private:
  [[nodiscard]] std::int64_t count(std::size_t i) const {
    return axes_[i] == unsplit ? 1 : loop_.types[i].shape[axes_[i]];
  }

  // Each list starts with the state.

  Values taken_apart(Builder& b, const Values& values) const {
    Values parts;
    for (std::size_t i = 0; i < axes_.size(); ++i) {
      parts = joined(std::move(parts), axes_[i] == unsplit ? Values{values[i]} : components(b, values[i], axes_[i]));
    }
    return joined(parts, after(values, axes_.size()));
  }

  Values put_together(Builder& b, Values parts) const {
    Values values;
    for (std::size_t i = 0; i < axes_.size(); parts = after(parts, count(i++))) {
      values.push_back(axes_[i] == unsplit ? parts[0]
                                           : stacked(b, first(parts, count(i)), loop_.types[i].shape, axes_[i]));
    }
    return joined(values, parts);
  }

  const Node& loop_;
  std::vector<int> axes_;
};

}  // namespace

Graph split_components(const Graph& graph) {
  const auto split_state = [](Builder& builder, const Node& node, int) {
    return node.is_loop() ? StateSplitter(node).run(builder) : std::nullopt;
  };
  // A value has one split axis at a time, and a product of two short ones needs both.
  return inside_out(graph,
                    [&](const Graph& region) { return split_within(split_within(rewrite(region, split_state))); });
}

}  // namespace wholestep::passes
