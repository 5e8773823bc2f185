#pragma once

#include <map>

#include "codegen/groups/groups.h"

namespace wholestep::codegen {

/// The lines that one tile of a kernel works on, and where their values are kept.
///
/// Columns are read and written where they lie, since their lanes are neighbours in memory. Rows are not, so they are
/// transposed into scratch memory on first use, and back out when complete. A GPU has no need of that: its workers
/// read neighbours along a row.
class LineTile {
 public:
  LineTile(const GroupContext& context, KernelBuilder& kernel, int lane_axis)
      : group_(context.group), memory_(context.memory), kernel_(kernel), lane_axis_(lane_axis) {}

  /// The indices of entry `i` of the tile's lines.
  [[nodiscard]] Indices at(RoutineBuilder& builder, const Index& i) const;

  /// An element of a parameter or of a finished value; nothing for any other value.
  std::optional<Id> read(RoutineBuilder& builder, ir::Value value, const Indices& where);
  void write(RoutineBuilder& builder, ir::Value value, const Index& i, Id element);
  /// Declares that all of a value has been written.
  void finish(ir::Value value);
  /// Asks ahead for the tile's part of the arrays that other threads have had.
  void prefetch();

 private:
  enum class Direction : std::uint8_t { in, out };

  [[nodiscard]] bool holds_rows() const;
  [[nodiscard]] Strip strip(RoutineBuilder& builder) const;
  /// The buffer that a value is written straight to, if any.
  [[nodiscard]] std::optional<BufferView> direct_output(ir::Value value) const;
  /// The buffer whose rows are the tile's columns of a value, if any.
  [[nodiscard]] std::optional<BufferView> transposed_input(ir::Value value) const;
  Storage scratch_for(ir::Value value);
  void prefetch(const BufferView& buffer, bool to_write);
  void transpose_rows(const BufferView& buffer, const Storage& scratch, Direction direction);

  const ir::Group& group_;
  const GroupMemory& memory_;
  KernelBuilder& kernel_;
  int lane_axis_;
  std::map<ir::Value, Storage> scratch_;
  std::set<ir::Value> finished_;
};

}  // namespace wholestep::codegen
