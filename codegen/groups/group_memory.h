#pragma once

#include <map>
#include <vector>

#include "codegen/groups/evaluator.h"
#include "ir/plan.h"

namespace wholestep::codegen {

/// The entries of one axis that the lanes hold: first, first + 1, and so on, as far as the axis goes.
struct Strip {
  Index first;
  std::int64_t extent = 1;

  /// How many lanes are inside the axis, or none if they all are.
  [[nodiscard]] Id active_lanes(RoutineBuilder& builder) const;
};

/// An array in memory, as one kernel sees it.
class BufferView {
 public:
  /// If it is `banded`, the storage holds only the band of the routine's tile.
  BufferView(ir::Buffer buffer, const Storage& storage, bool banded = false)
      : buffer_(std::move(buffer)), storage_(storage), banded_(banded) {}

  [[nodiscard]] const ir::Buffer& buffer() const { return buffer_; }
  [[nodiscard]] const Storage& storage() const { return storage_; }
  [[nodiscard]] Index offset(RoutineBuilder& builder, const Indices& at) const;

  [[nodiscard]] BufferView reshaped(const Shape& shape) const;

  Id load(RoutineBuilder& builder, const Indices& at, const Strip& strip) const;
  void store(RoutineBuilder& builder, const Indices& at, const Strip& strip, Id value) const;

 private:
  [[nodiscard]] RoutineBuilder::Count count(RoutineBuilder& builder, const Indices& at, const Strip& strip) const;

  ir::Buffer buffer_;
  Storage storage_;
  bool banded_;
};

/// The buffers of one group. A buffer that is both read and written is passed once.
class GroupMemory {
 public:
  GroupMemory(const ir::Plan& plan, const ir::Group& group);
  /// For a part of a kernel of bands, with the scratch memory of the buffers that pass between the parts.
  GroupMemory(const GroupMemory& whole, const ir::Group& part, std::map<int, Storage> bands)
      : plan_(whole.plan_), group_(part), buffers_(whole.buffers_), bands_(std::move(bands)) {}

  /// The plan's buffers, in the order in which the kernel takes them.
  [[nodiscard]] const std::vector<int>& buffers() const { return buffers_; }
  /// Empty unless the value is a parameter of the group, or one with another shape and the same order in memory.
  [[nodiscard]] std::optional<BufferView> input(ir::Value value) const;
  /// Empty unless the value is a result of the group.
  [[nodiscard]] std::optional<BufferView> output(ir::Value value) const;
  /// An element of a value that `input` has.
  std::optional<Id> load(RoutineBuilder& builder, ir::Value value, const Indices& at, const Strip& strip) const;
  /// One that loads the group's parameters, and computes all else.
  [[nodiscard]] Evaluator evaluator(RoutineBuilder& builder, const Strip& strip) const;
  /// One element of each result. All loads come before any store, since an output may share its buffer with an input.
  void store_results(RoutineBuilder& builder, Evaluator evaluate, const Indices& at, const Strip& strip) const;

 private:
  [[nodiscard]] BufferView view(int buffer) const;

  const ir::Plan& plan_;
  const ir::Group& group_;
  std::vector<int> buffers_;
  std::map<int, Storage> bands_;
};

}  // namespace wholestep::codegen
