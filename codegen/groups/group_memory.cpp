#include "codegen/groups/group_memory.h"

#include <algorithm>

namespace wholestep::codegen {

Id Strip::active_lanes(RoutineBuilder& builder) const {
  if (builder.decide_below(first + (builder.lanes() - 1), extent) == true) return none;
  return builder.value(clamped(builder, Index(extent) - first, {0, builder.lanes()}));
}

Index BufferView::offset(RoutineBuilder& builder, const Indices& at) const {
  const Shape strides = buffer_.layout.strides(buffer_.type.shape);
  const int block = buffer_.layout.block;
  Index total = banded_ ? builder.tile(0) * -storage_.elements : Index();
  for (std::size_t axis = 0; axis < at.size(); ++axis) {
    if (block != 0 && axis + 1 == at.size()) {
      total = total + quotient(builder, at[axis], block) * strides[axis] + remainder(builder, at[axis], block);
    } else {
      total = total + at[axis] * strides[axis];
    }
  }
  return total;
}

BufferView BufferView::reshaped(const Shape& shape) const {
  BufferView view = *this;
  view.buffer_.type.shape = shape;
  return view;
}

// Lanes that cover exactly one block need no mask: those beyond the axis fall in the padding.
RoutineBuilder::Count BufferView::count(RoutineBuilder& builder, const Indices& at, const Strip& strip) const {
  const bool one_block = buffer_.layout.block == builder.lanes() && at.back() == strip.first + builder.lane() &&
                         strip.extent == buffer_.type.shape.back() &&
                         std::none_of(at.begin(), at.end() - 1, [&](const Index& i) { return builder.is_varying(i); });
  if (one_block) return nullptr;
  return [&] { return strip.active_lanes(builder); };
}

Id BufferView::load(RoutineBuilder& builder, const Indices& at, const Strip& strip) const {
  return builder.load(storage_, offset(builder, at), count(builder, at, strip));
}

void BufferView::store(RoutineBuilder& builder, const Indices& at, const Strip& strip, Id value) const {
  builder.store(storage_, offset(builder, at), value, count(builder, at, strip));
}

GroupMemory::GroupMemory(const ir::Plan& plan, const ir::Group& group) : plan_(plan), group_(group) {
  for (const std::vector<int>* list : {&group.inputs, &group.outputs}) {
    for (const int buffer : *list) {
      if (std::ranges::find(buffers_, buffer) == buffers_.end()) buffers_.push_back(buffer);
    }
  }
}

BufferView GroupMemory::view(int buffer) const {
  const ir::Buffer& found = plan_.buffers[buffer];
  if (bands_.contains(buffer)) return {found, bands_.at(buffer), true};
  return {found,
          {Storage::Kind::buffer, std::ranges::find(buffers_, buffer) - buffers_.begin(), found.type.dtype,
           found.layout.elements(found.type.shape)}};
}

std::optional<BufferView> GroupMemory::input(ir::Value value) const {
  const ir::Node& node = group_.graph.node(value);
  if (node.op == ir::Op::reshape) {
    const std::optional<BufferView> whole = input(node.operands[0]);
    if (whole && whole->buffer().layout.is_dense()) return whole->reshaped(node.type().shape);
  }
  if (node.op != ir::Op::parameter) return std::nullopt;
  return view(group_.inputs[node.get<ir::Position>().index]);
}

std::optional<BufferView> GroupMemory::output(ir::Value value) const {
  const auto found = std::ranges::find(group_.graph.results, value);
  if (found == group_.graph.results.end()) return std::nullopt;
  return view(group_.outputs[found - group_.graph.results.begin()]);
}

std::optional<Id> GroupMemory::load(RoutineBuilder& builder, ir::Value value, const Indices& at,
                                    const Strip& strip) const {
  const std::optional<BufferView> buffer = input(value);
  return buffer ? std::optional(buffer->load(builder, at, strip)) : std::nullopt;
}

Evaluator GroupMemory::evaluator(RoutineBuilder& builder, const Strip& strip) const {
  return {builder, group_.graph, [this, strip](RoutineBuilder& inner, ir::Value value, const Indices& at) {
            return load(inner, value, at, strip);
          }};
}

void GroupMemory::store_results(RoutineBuilder& builder, Evaluator evaluate, const Indices& at,
                                const Strip& strip) const {
  const ir::Values& results = group_.graph.results;
  const std::vector<Id> values = ir::mapped(results, [&](ir::Value result) { return evaluate(result, at); });
  for (std::size_t i = 0; i < results.size(); ++i) output(results[i])->store(builder, at, strip, values[i]);
}

}  // namespace wholestep::codegen
