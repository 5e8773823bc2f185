#include "passes/shard/recipes.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "ir/check.h"
#include "passes/shard/runs.h"

namespace wholestep::passes {
namespace {

using namespace ir;

Recipe as_it_is(Need need) {
  return {{std::move(need)}, [](Builder&, const Values& parts) { return parts; }};
}

Recipe zeros(Type type) {
  return {{}, [type = std::move(type)](Builder& builder, const Values&) { return Values{builder.zeros(type)}; }};
}

/// Applies `finish` to the result.
Recipe then(Recipe recipe, std::function<Value(Builder&, Value)> finish) {
  recipe.build = [build = std::move(recipe.build), finish = std::move(finish)](Builder& builder, const Values& parts) {
    return Values{finish(builder, build(builder, parts)[0])};
  };
  return recipe;
}

Recipe concatenated(std::vector<Recipe> recipes, int axis) {
  if (recipes.size() == 1) return std::move(recipes[0]);
  Recipe all;
  for (const Recipe& recipe : recipes) all.needs = joined(std::move(all.needs), recipe.needs);
  all.build = [recipes = std::move(recipes), axis](Builder& builder, Values parts) {
    Values pieces;
    for (const Recipe& recipe : recipes) {
      pieces.push_back(recipe.build(builder, first(parts, recipe.needs.size()))[0]);
      parts = after(parts, recipe.needs.size());
    }
    return Values{builder.add(Op::concatenate, pieces, Along{axis})};
  };
  return all;
}

class Restriction {
 public:
  Restriction(const Graph& graph, const Splits& splits, const Node& node)
      : graph_(graph), splits_(splits), node_(node), shape_(node.type().shape) {}

  [[nodiscard]] Recipe to(const Box& box) const {
    const Target target{{node_.type().dtype, shape_of(box)}};
    switch (access_of(node_.op)) {
      case Access::source:
        if (node_.op == Op::iota) return widened(same_op({}), whole(shape_), box);
        return node_.op == Op::blank ? same_op({}, target) : same_op({});
      case Access::broadcast: return same_op({aligned(0, box)}, target);
      case Access::reshape: return of_reshape(box);
      case Access::permute: return of_permute(box);
      case Access::slice: return of_slice(box, node_.get<Slice>());
      case Access::pad: return of_pad(box, node_.get<Pad>());
      case Access::shift: return of_shift(box, node_.get<Shift>());
      case Access::concatenate: return of_concatenate(box, node_.get<Along>().axis);
      case Access::dynamic_slice: {
        const int axis = node_.get<Slice>().axis;
        return widened(on_lines(box, axis), with_interval(box, axis, {0, shape_[axis]}), box);
      }
      case Access::gather: return same_op({lines(0, box, node_.get<Along>().axis), aligned(1, box)});
      case Access::update: return on_lines(box, node_.get<Along>().axis);
      case Access::segments: return on_lines(box, node_.get<Segments>().axis);
      case Access::recurrence: return on_lines(box, node_.get<Recurrence>().axis);
      case Access::transform: return on_lines(box, node_.get<Fft>().axis);
      case Access::reduction: {
        Reduce reduce = node_.get<Reduce>();
        reduce.whole = operand_shape(0);
        return same_op({lines(0, box, reduce.axis)}, reduce);
      }
      case Access::product: return same_op({factor(0, box, {1}), factor(1, box, {2})});
      case Access::library_product: return same_op({factor(0, box, {1, 2}), factor(1, box, {1, 2})});
      case Access::whole_matrices: return same_op({{node_.operands[0], whole(operand_shape(0))}});
      case Access::elementwise: return same_op(each_operand([&](int i) { return aligned(i, box); }));
      case Access::control: break;
    }
    internal_error("control flow has no recipe");
  }

 private:
  [[nodiscard]] const Shape& operand_shape(int i) const { return graph_.type(node_.operands[i]).shape; }

  [[nodiscard]] std::vector<Need> each_operand(const std::function<Need(int)>& need_of) const {
    std::vector<Need> needs;
    for (int i = 0; i < node_.operands.size(); ++i) needs.push_back(need_of(i));
    return needs;
  }

  [[nodiscard]] Recipe same_op(std::vector<Need> needs, std::optional<Attributes> attributes = std::nullopt) const {
    const auto build = [&node = node_, attributes = std::move(attributes)](Builder& builder, const Values& parts) {
      return builder.insert({.op = node.op,
                             .operands = parts,
                             .attributes = attributes.value_or(node.attributes),
                             .origin = node.origin});
    };
    return {std::move(needs), build};
  }

  /// From a recipe for more than is wanted.
  [[nodiscard]] Recipe widened(Recipe recipe, const Box& made, const Box& wanted) const {
    return then(std::move(recipe), [made, wanted, &shape = shape_](Builder& builder, Value x) {
      return narrowed(builder, x, made, wanted, shape);
    });
  }

  /// What broadcasts to a box of the result.
  [[nodiscard]] Need aligned(int operand, const Box& box) const {
    const Shape& shape = operand_shape(operand);
    Box part = after(box, box.size() - shape.size());
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      if (shape[axis] == 1) part[axis] = {0, 1};
    }
    return {node_.operands[operand], part};
  }

  [[nodiscard]] Need along(int operand, const Box& box, int axis, Interval interval) const {
    Need need = aligned(operand, box);
    if (!need.box.empty()) need.box[axis] = interval;
    return need;
  }

  [[nodiscard]] Need lines(int operand, const Box& box, int axis) const {
    const Shape& shape = operand_shape(operand);
    return along(operand, box, axis, {0, shape.empty() ? 0 : shape[axis]});
  }

  [[nodiscard]] Recipe on_lines(const Box& box, int axis) const {
    return same_op(each_operand([&](int i) { return lines(i, box, axis); }));
  }

  /// It is whole along some axes, which are counted from the end.
  [[nodiscard]] Need factor(int operand, const Box& box, std::initializer_list<int> whole_axes) const {
    Need need = aligned(operand, box);
    for (const int axis : whole_axes) need.box.end()[-axis] = {0, operand_shape(operand).end()[-axis]};
    return need;
  }

  /// For a view along one axis, given its recipe for any interval that does not wrap.
  [[nodiscard]] Recipe piecewise(const Box& box, int axis, const std::function<Recipe(Interval)>& recipe_of) const {
    return concatenated(mapped(unwrapped(box[axis], shape_[axis]), recipe_of), axis);
  }

  [[nodiscard]] bool is_whole(const Box& box, int axis) const { return box[axis].length == shape_[axis]; }

  [[nodiscard]] Recipe of_permute(const Box& box) const {
    Box part(box.size());
    for (std::size_t axis = 0; axis < box.size(); ++axis) part[node_.get<Permute>().axes[axis]] = box[axis];
    return same_op({{node_.operands[0], part}});
  }

  // Along an axis that is not cut, the slice stays as it is, so that its operand is computed once for all its slices.
  [[nodiscard]] Recipe of_slice(const Box& box, const Slice& slice) const {
    const int axis = slice.axis;
    if (is_whole(box, axis) && !cuts(splits_[node_.operands[0]].split, axis)) return on_lines(box, axis);
    return piecewise(box, axis, [&](Interval wanted) {
      const std::int64_t from = slice.start + wanted.start * slice.step;
      const std::int64_t span = (wanted.length - 1) * slice.step;
      const Interval read{std::min(from, from + span), std::abs(span) + 1};
      if (slice.step == 1) return as_it_is(along(0, box, axis, read));
      return same_op({along(0, box, axis, read)}, Slice{axis, from - read.start, wanted.length, slice.step});
    });
  }

  /// Entry i is entry i + offset of the operand, or zero if there is none.
  [[nodiscard]] Recipe among_zeros(const Box& box, int axis, std::int64_t offset) const {
    if (is_whole(box, axis)) return on_lines(box, axis);
    return piecewise(box, axis, [&](Interval wanted) {
      const Interval moved{wanted.start + offset, wanted.length};
      const Interval read = intersection(moved, {0, operand_shape(0)[axis]});
      if (read.length == 0) return zeros({node_.type().dtype, shape_of(with_interval(box, axis, wanted))});
      const Pad pad{axis, read.start - moved.start, moved.end() - read.end()};
      return then(as_it_is(along(0, box, axis, read)), [pad, inside = read == moved](Builder& builder, Value x) {
        return inside ? x : builder.add(Op::pad, {x}, pad);
      });
    });
  }

  [[nodiscard]] Recipe of_pad(const Box& box, const Pad& pad) const { return among_zeros(box, pad.axis, -pad.before); }

  [[nodiscard]] Recipe of_shift(const Box& box, const Shift& shift) const {
    const int axis = shift.axis;
    if (!shift.wrap || is_whole(box, axis)) return among_zeros(box, axis, shift.offset);
    return as_it_is(along(0, box, axis, {floor_mod(box[axis].start + shift.offset, shape_[axis]), box[axis].length}));
  }

  [[nodiscard]] Recipe of_concatenate(const Box& box, int axis) const {
    std::vector<Recipe> pieces;
    for (const Interval wanted : unwrapped(box[axis], shape_[axis])) {
      std::int64_t start = 0;
      for (int i = 0; i < node_.operands.size(); start += operand_shape(i++)[axis]) {
        const Interval read = intersection({wanted.start - start, wanted.length}, {0, operand_shape(i)[axis]});
        if (read.length > 0) pieces.push_back(as_it_is(along(i, box, axis, read)));
      }
    }
    return concatenated(std::move(pieces), axis);
  }

  // In a run of several axes, only the first on either side is taken in part. The others are whole, so the elements are
  // one stretch of the run.
  [[nodiscard]] Recipe of_reshape(const Box& box) const {
    const Shape& from = operand_shape(0);
    Box read = whole(from);
    Box made = whole(shape_);
    // With an axis for each run: what is read, and where in that lies what is made.
    Shape flat;
    Box stretch;
    for (const Run& run : runs_of_reshape(from, shape_)) {
      const int source = run.from.front();
      const int target = run.to.front();
      const auto stride = [](const Shape& shape, const std::vector<int>& axes) {
        return element_count(mapped(after(axes, 1), [&](int axis) { return shape[axis]; }));
      };
      const std::int64_t source_stride = stride(from, run.from);
      const std::int64_t target_stride = stride(shape_, run.to);
      const std::int64_t start = box[target].start * target_stride;
      const std::int64_t length = box[target].length * target_stride;
      read[source] = {start / source_stride, ceil_div(start + length, source_stride) - start / source_stride};
      made[target] = box[target];
      if (read[source].length >= from[source]) {
        read[source] = {0, from[source]};
        made[target] = {0, shape_[target]};
      }
      flat.push_back(read[source].length * source_stride);
      stretch.push_back({made[target].start * target_stride - read[source].start * source_stride,
                         made[target].length * target_stride});
    }
    const auto reshape = [flat, stretch, made](Builder& builder, Value x) {
      if (stretch != whole(flat)) x = narrowed(builder, builder.reshape(x, flat), whole(flat), stretch, flat);
      return builder.reshape(x, shape_of(made));
    };
    return widened(then(as_it_is({node_.operands[0], read}), reshape), made, box);
  }

  const Graph& graph_;
  const Splits& splits_;
  const Node& node_;
  const Shape& shape_;
};

}  // namespace

Recipe recipe_for(const Graph& graph, const Splits& splits, const Node& node, const Box& box) {
  return Restriction(graph, splits, node).to(box);
}

Value narrowed(Builder& builder, Value x, const Box& outer, const Box& inner, const Shape& shape) {
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (inner[axis] == outer[axis]) continue;
    std::int64_t start = floor_mod(inner[axis].start - outer[axis].start, shape[axis]);
    if (start + inner[axis].length > outer[axis].length)
      x = builder.add(Op::shift, {x}, Shift{axis, std::exchange(start, 0), true});
    x = builder.slice(x, axis, start, inner[axis].length);
  }
  return x;
}

}  // namespace wholestep::passes
