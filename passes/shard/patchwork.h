#pragma once

#include "ir/builder.h"
#include "passes/shard/demands.h"

namespace wholestep::passes {

/// A box of an owned value, in the cells that different ranks own. Its sender and its receiver both list them so.
class Patchwork {
 public:
  struct Cell {
    Box box;
    int owner = 0;
  };

  Patchwork(const SplitGraph& whole, ir::Value value, const Box& box, int reader);

  /// In row-major order.
  [[nodiscard]] const std::vector<Cell>& cells() const { return cells_; }
  /// The box, from a value for each cell.
  [[nodiscard]] ir::Value join(ir::Builder& builder, ir::Values cells) const;

 private:
  std::vector<Cell> cells_;
  /// The cells along each axis.
  std::vector<std::size_t> counts_;
};

}  // namespace wholestep::passes
